"""A LlamaIndex model that plays a script, so that examples and tests run offline."""

from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
from llama_index.core.llms.mock import MockFunctionCallingLLM
from pydantic import Field


class ScriptedModel(MockFunctionCallingLLM):
    """Gives its `replies` in order, then "Noted.". `prompts` keeps the messages of every call."""

    replies: list = Field(default_factory=list)
    prompts: list = Field(default_factory=list)

    def __init__(self, replies=()):
        super().__init__(response_generator=self._reply_to, is_chat_model=True)
        self.replies = list(replies)

    @property
    def last_prompt(self):
        """The text of the newest call."""
        return "\n".join(message.content or "" for message in self.prompts[-1])

    def _reply_to(self, messages, **options):
        self.prompts.append([message.model_copy(deep=True) for message in messages])
        reply = self.replies.pop(0) if self.replies else "Noted."
        return ChatMessage(role="assistant", content=reply) if isinstance(reply, str) else reply


def calls(tool, **arguments):
    """A reply that calls one tool."""
    call = ToolCallBlock(tool_call_id=f"call-{tool}", tool_name=tool, tool_kwargs=arguments)
    return ChatMessage(role="assistant", blocks=[call])
