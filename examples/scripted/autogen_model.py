"""An AutoGen model client that plays a script, so that examples and tests run offline."""

import json

from autogen_core import Component, FunctionCall
from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage
from pydantic import BaseModel

_NO_USAGE = RequestUsage(prompt_tokens=0, completion_tokens=0)
_INFO = {
    "vision": True,
    "function_calling": True,
    "json_output": False,
    "structured_output": False,
    "family": "unknown",
}


class _Script(BaseModel):
    replies: list[str]


class ScriptedModel(ChatCompletionClient, Component[_Script]):
    """Gives its `replies` in order, then "Noted.". `prompts` keeps the messages of every call.

    A reply is a text, a list of function calls, or an exception to raise.
    """

    component_type = "model"
    component_config_schema = _Script
    model_info = capabilities = _INFO

    def __init__(self, replies=()):
        self.replies = list(replies)
        self.prompts = []

    @property
    def last_prompt(self):
        """The text of the newest call."""
        return "\n".join(str(message.content) for message in self.prompts[-1])

    async def create(self, messages, **options):
        self.prompts.append(list(messages))
        reply = self.replies.pop(0) if self.replies else "Noted."
        if isinstance(reply, Exception):
            raise reply
        reason = "stop" if isinstance(reply, str) else "function_calls"
        return CreateResult(finish_reason=reason, content=reply, usage=_NO_USAGE, cached=False)

    async def create_stream(self, messages, **options):
        result = await self.create(messages)
        if isinstance(result.content, str):
            yield result.content
        yield result

    async def close(self):
        pass

    def actual_usage(self):
        return _NO_USAGE

    def total_usage(self):
        return _NO_USAGE

    def count_tokens(self, messages, **options):
        return sum(len(str(message.content).split()) for message in messages)

    def remaining_tokens(self, messages, **options):
        return 100_000 - self.count_tokens(messages)

    def _to_config(self):
        return _Script(replies=self.replies)

    @classmethod
    def _from_config(cls, config):
        return cls(config.replies)


def calls(tool, **arguments):
    """A reply that calls one tool."""
    return [FunctionCall(id=f"call-{tool}", name=tool, arguments=json.dumps(arguments))]
