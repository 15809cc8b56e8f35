"""An OpenAI-compatible server on loopback, whose replies a test writes.

with ScriptedServer(lambda request: say("B")) as server:
    rxneval("run", ..., "--model", MODEL, env=server.environment(tmp_path))
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from rxneval.qa.marking.marker import KNOWN_REPLIES

MODEL = "openai-api/local/scripted"
SERVED_MODEL = "scripted-2026-01"
API_KEY = "sk-test-0123456789abcdef"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10

_call_numbers = count(1)


@dataclass(frozen=True)
class Response:
    status: int
    body: dict | list  # a list is sent as a stream of events


def say(text, finish_reason="stop", **more):
    return _completion({"content": text, **more}, finish_reason)


def call(*calls):
    """Reply with tool calls, each a (name, arguments). Text is sent as it is, valid or not."""
    tool_calls = [
        {
            "id": f"call_{next(_call_numbers)}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for name, a in calls
    ]
    return _completion({"content": None, "tool_calls": tool_calls}, "tool_calls")


def fail(status, message, code=None):
    return Response(status, {"error": {"message": message, "type": "error", "code": code}})


def in_turn(*responses):
    """Return a script that gives these responses in order, and then repeats the last."""
    turns = count()
    return lambda request: responses[min(next(turns), len(responses) - 1)]


def tool_names(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def text_of(request):
    """Return the text of the last message."""
    last = next(request[key] for key in ("messages", "input", "contents") if key in request)[-1]
    content = last.get("content") or last.get("parts") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def is_check(request):
    openings = "Reply with the one word OK", "What colour is this image", "Call the tool named"
    is_recount = "water table paper" in json.dumps(request)  # a real request, with words added
    return is_recount or text_of(request).startswith(openings) or bool(known_verdict(request))


def known_verdict(request):
    """Return what a good judge says, if this request tests the judge."""
    known = (each for replies in KNOWN_REPLIES.values() for each in replies)
    return next((a or "NO ANSWER" for reply, a in known if reply in text_of(request)), None)


def pass_checks(request):
    if tool_names(request):
        return call(("ready", {"word": "OK"}))
    return say(known_verdict(request) or "Green")


def _completion(message, finish_reason):
    message = {"role": "assistant", **message}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    body = {
        "id": "reply",
        "object": "chat.completion",
        "created": 0,
        "model": SERVED_MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {**usage, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS},
    }
    return Response(200, body)


def _encoded(body):
    if isinstance(body, dict):
        return "application/json", json.dumps(body).encode()
    events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in body)
    return "text/event-stream", "".join(events).encode()


class ScriptedServer:
    """`script` takes a request's JSON and returns a `Response`, or None to hang until the end.

    Trial requests and probes go to `checks`, and are kept apart in `check_requests`.
    """

    def __init__(self, script, checks=pass_checks, port=0):
        self.script, self.checks = script, checks
        self.requests, self.check_requests = [], []
        self.hanging = threading.Event()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def environment(self, folder):
        """Return the variables that point each provider here, and Inspect's files at `folder`."""
        return {
            "LOCAL_BASE_URL": self.url,
            "LOCAL_API_KEY": API_KEY,
            "OPENAI_BASE_URL": self.url,
            **dict.fromkeys(
                ("ANTHROPIC_BASE_URL", "GOOGLE_BASE_URL"), self.url.removesuffix("/v1")
            ),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), API_KEY),
            **dict.fromkeys(("OLLAMA_BASE_URL", "VLLM_BASE_URL"), self.url),
            "BEDROCK_BASE_URL": self.url.removesuffix("/v1"),
            **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy-credential"),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "XDG_DATA_HOME": str(folder / "inspect-data"),
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, request):
        trial = is_check(request)
        (self.check_requests if trial else self.requests).append(request)
        response = (self.checks if trial else self.script)(request)
        if response is None:
            self.hanging.set()
            self._closing.wait()
        return response or fail(503, "The server is closing.")

    def _handler(self):
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                response = respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                kind, content = _encoded(response.body)
                with suppress(ConnectionError):  # the test may have killed the client
                    self.send_response(response.status)
                    self.send_header("Content-Type", kind)
                    self.send_header("Content-Length", str(len(content)))
                    self.send_header("Retry-After-Ms", "1")
                    self.end_headers()
                    self.wfile.write(content)

            def log_message(self, *_):
                pass

        return Handler
