"""A mock of OpenAI's and Anthropic's chat APIs on loopback, for the real clients to call."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import uuid4

from memory_adapters.testing.model import Call, completion
from tests.support.scripted_http import scripted_http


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
    content, kind = completion(reply, body)
    return 200, content, {"Content-Type": kind}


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
