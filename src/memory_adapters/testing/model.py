"""A scripted model behind OpenAI's chat API, on loopback, for a framework's real client to call."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from uuid import uuid4


class Call(NamedTuple):
    """As a reply: the model calls a tool."""

    tool: str
    arguments: dict[str, Any]


Reply = str | Call | None
"""None has the request fail, with an error that clients do not retry."""


@contextmanager
def scripted_model(replies: Sequence[Reply]) -> Iterator[tuple[str, list[Any]]]:
    """Yield its base URL, and the list of the requests' bodies. Past the end it says "Noted."."""
    requests: list[Any] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            reply = replies[len(requests) - 1] if len(requests) <= len(replies) else "Noted."
            if reply is None:
                return self.send_error(400)
            content, kind = completion(reply, requests[-1])
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def completion(reply: str | Call, request: dict[str, Any]) -> tuple[bytes, str]:
    """The body that gives this reply, whole or streamed as asked, and its content type."""
    message: dict[str, Any] = {"role": "assistant", "content": reply}
    reason = "stop"
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        message, reason = message | {"content": None, "tool_calls": [call]}, "tool_calls"
    common = {"id": f"chatcmpl-{uuid4().hex}", "created": 0, "model": request["model"]}
    if not request.get("stream"):
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        choices = [{"index": 0, "message": message, "finish_reason": reason}]
        whole = common | {"object": "chat.completion", "choices": choices, "usage": usage}
        return json.dumps(whole).encode(), "application/json"
    deltas = [message]
    if isinstance(reply, str):
        deltas = [message | {"content": reply[:3]}, {"content": reply[3:]}]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": reason})
    chunks = [common | {"object": "chat.completion.chunk", "choices": [it]} for it in choices]
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    return events.encode(), "text/event-stream"
