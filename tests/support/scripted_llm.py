"""A local OpenAI-compatible chat server that answers from a script."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROMPT_TOKENS, COMPLETION_TOKENS = 100, 10


@dataclass
class Raw:
    """A reply that is sent as it stands."""

    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text=None, tool_calls=(), finish_reason="stop"):
    """`tool_calls` are pairs of a name and its arguments."""
    calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for number, (name, arguments) in enumerate(tool_calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": calls or None}
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Raw(json.dumps({"choices": [choice], "usage": usage}))


class ScriptedLlm:
    """A context manager. The script is a list of replies, or a function of the request's JSON.

    A reply is a text or a `Raw`. `requests` and `headers` keep what arrived.
    """

    def __init__(self, script):
        self.requests, self.headers = [], []
        self._script = script if callable(script) else list(script)

    def _reply_to(self, path, headers, request):
        if path != "/v1/chat/completions":
            return Raw("no such route", 404)
        self.requests.append(request)
        self.headers.append(headers)
        if callable(self._script):
            reply = self._script(request)
        else:
            reply = self._script.pop(0) if self._script else Raw("the script has run out", 500)
        return completion(reply) if isinstance(reply, str) else reply

    def __enter__(self):
        reply_to = self._reply_to

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = reply_to(self.path, dict(self.headers), request)
                body = reply.body.encode()
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(body), **reply.headers}.items():
                    self.send_header(name, str(value))
                with suppress(ConnectionError):  # The client may have timed out.
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
