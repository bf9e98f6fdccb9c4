"""A mock of OpenAI's and Anthropic's chat APIs on loopback, for the real clients to call."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from tests.support.scripted_http import scripted_http


class Call(NamedTuple):
    """As a reply: the model calls a tool."""

    tool: str
    arguments: dict


@dataclass
class ModelServer:
    """A reply is a text, a `Call`, or a function of the request's body that gives one.

    After the last it says "Noted.". OpenAI's replies can be streamed; Anthropic's cannot.
    """

    replies: list
    requests: list = field(default_factory=list)
    """The body of each request, in order."""
    url: str = ""
    """The base URL for either SDK."""

    def answer(self, request):
        self.requests.append(body := request.json)
        reply = self.replies.pop(0) if self.replies else "Noted."
        reply = reply(body) if callable(reply) else reply
        return _anthropic(reply) if request.path.endswith("/messages") else _openai(reply, body)


@contextmanager
def model_server(*replies):
    server = ModelServer(list(replies))
    with scripted_http(server.answer) as (server.url, _):
        yield server


def _openai(reply, body):
    message, reason = {"role": "assistant", "content": reply}, "stop"
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        message, reason = message | {"content": None, "tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    common = {"id": f"chatcmpl-{uuid4().hex}", "created": 0, "model": body["model"]}
    if not body.get("stream"):
        choices = [{"index": 0, "message": message, "finish_reason": reason}]
        whole = common | {"object": "chat.completion", "choices": choices, "usage": usage}
        return 200, whole, {"Content-Type": "application/json"}
    deltas = [message]
    if isinstance(reply, str):
        deltas = [message | {"content": reply[:3]}, {"content": reply[3:]}]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": reason})
    chunks = [common | {"object": "chat.completion.chunk", "choices": [it]} for it in choices]
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    return 200, events.encode(), {"Content-Type": "text/event-stream"}


def _anthropic(reply):
    part, reason = {"type": "text", "text": reply}, "end_turn"
    if isinstance(reply, Call):
        call = {"id": f"toolu_{uuid4().hex}", "name": reply.tool, "input": reply.arguments}
        part, reason = {"type": "tool_use", **call}, "tool_use"
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [part],
        "stop_reason": reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    return 200, message, {"Content-Type": "application/json"}
