"""Serve a small vision model on loopback, through OpenAI's chat completions interface.

    python -m venv vlm && vlm/bin/pip install torch==2.13.0 'transformers<5' pillow num2words
    vlm/bin/python benchmarks/vision_server.py [--model NAME] --port 8765 &
    LOCAL_API_KEY=none rxneval run sfqa --model openai-api/local/SmolVLM-256M-Instruct \\
        --base-url http://127.0.0.1:8765/v1 --data generated --limit 20 --connections 1

It runs on one thread and shows the model each picture as one tile, so it tests the path from a
question to a score and is not a fair measure of the model.
"""

import argparse
import base64
import io
import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor


def complete(request, processor, model, max_new_tokens):
    messages, images = [], []
    for message in request["messages"]:
        content = message["content"]
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for part in parts:
            if part["type"] == "image_url":
                encoded = part.pop("image_url")["url"].split(",", 1)[1]
                images.append(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))
                part["type"] = "image"
        messages.append({"role": message["role"], "content": parts})
    prompt = processor.apply_chat_template(messages, add_generation_prompt=True)
    inputs = processor(text=prompt, images=images or None, return_tensors="pt")
    prompt_tokens = inputs["input_ids"].shape[1]
    tokens = model.generate(**inputs, max_new_tokens=max_new_tokens, do_sample=False)[
        0, prompt_tokens:
    ]
    reply = {"role": "assistant", "content": processor.decode(tokens, skip_special_tokens=True)}
    finish_reason = "length" if len(tokens) == max_new_tokens else "stop"
    return {
        "id": f"chatcmpl-{time.time_ns()}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "choices": [{"index": 0, "message": reply, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": len(tokens),
            "total_tokens": prompt_tokens + len(tokens),
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--max-new-tokens", type=int, default=48)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    processor = AutoProcessor.from_pretrained(arguments.model, do_image_splitting=False)
    model = AutoModelForImageTextToText.from_pretrained(arguments.model, dtype=torch.float32)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = complete(request, processor, model, arguments.max_new_tokens)
            body = json.dumps(reply).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    print(f"Serving {arguments.model} at http://127.0.0.1:{arguments.port}/v1", flush=True)
    HTTPServer(("127.0.0.1", arguments.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
