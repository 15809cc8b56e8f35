"""Replies in the forms of Anthropic, Gemini and OpenAI's Responses API, for `ScriptedServer`."""

import json

from scripted_server import INPUT_TOKENS, OUTPUT_TOKENS, SERVED_MODEL, Response

CLAUDE, GEMINI, GPT = "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash", "openai/gpt-5"
NOVA, OLLAMA, VLLM = "bedrock/amazon.nova-pro-v1:0", "ollama/small", "vllm/small"


def text(words):
    return {"type": "text", "text": words}


def tool_use(name, arguments, number=1):
    return {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": arguments}


def claude(*blocks, stop_reason="end_turn", events_lost=0, **usage):
    """A stream. A tool's input is sent in two pieces, and as it is if it is text."""
    counts = {"input_tokens": INPUT_TOKENS, "output_tokens": 1, **usage}
    message = {"id": "m", "type": "message", "role": "assistant", "model": SERVED_MODEL}
    events = [{"type": "message_start", "message": {**message, "content": [], "usage": counts}}]
    for index, block in enumerate(blocks):
        pieces = []
        if block["type"] == "tool_use":
            whole = given if isinstance(given := block["input"], str) else json.dumps(given)
            block, pieces = {**block, "input": {}}, [whole[:20], whole[20:]]
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        for piece in pieces:
            delta = {"type": "input_json_delta", "partial_json": piece}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    end = {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    events += [{"type": "message_delta", **end}, {"type": "message_stop"}]
    return Response(200, events[: len(events) - events_lost])


def claude_error(status, message, kind="invalid_request_error"):
    return Response(status, {"type": "error", "error": {"type": kind, "message": message}})


def gemini(words=None, finish_reason="STOP", **more):
    """With no words there is no candidate."""
    usage = {"promptTokenCount": INPUT_TOKENS, "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS}
    body = {"modelVersion": SERVED_MODEL, "usageMetadata": usage, **more}
    if words is not None:
        content = {"role": "model", "parts": [{"text": words}] if words else []}
        body["candidates"] = [{"content": content, "finishReason": finish_reason}]
    return Response(200, body)


def gemini_error(status, message):
    name = "RESOURCE_EXHAUSTED" if status == 429 else "INVALID_ARGUMENT"
    return Response(status, {"error": {"code": status, "message": message, "status": name}})


def bedrock(words, stop_reason="end_turn"):
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
    usage["totalTokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    output = {"message": {"role": "assistant", "content": [{"text": words}]}}
    body = {"output": output, "stopReason": stop_reason, "metrics": {"latencyMs": 1}}
    return Response(200, {**body, "usage": usage})


def bedrock_error(status, kind, message):
    return Response(status, {"__type": f"{kind}Exception", "message": message})


def gpt(words="", status="completed", reason=None, arguments=None):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    item = {"type": "message", "id": "m", "role": "assistant", "content": content}
    if arguments is not None:
        item = {"type": "function_call", "id": "f", "call_id": "c", "name": "measure"}
        item["arguments"] = arguments
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    body = {"id": "r", "object": "response", "model": SERVED_MODEL, "output": [item], "tools": []}
    details = {"reason": reason} if reason else None
    return Response(200, {**body, "status": status, "incomplete_details": details, "usage": usage})
