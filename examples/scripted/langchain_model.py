"""A LangChain chat model that plays a script, so that examples and tests run offline."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field


class ScriptedModel(BaseChatModel):
    """Gives its `replies` in order, then "Noted.". `prompts` keeps the messages of every call.

    A reply is a text, an `AIMessage`, or an exception to raise.
    """

    replies: list = Field(default_factory=list)
    prompts: list = Field(default_factory=list)

    @property
    def last_prompt(self):
        """The text of the newest call."""
        return "\n".join(message.text for message in self.prompts[-1])

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return ChatResult(generations=[ChatGeneration(message=self._reply_to(messages))])

    def _stream(self, messages, stop=None, run_manager=None, **options):
        reply = self._reply_to(messages)
        half = len(reply.content) // 2
        yield ChatGenerationChunk(message=AIMessageChunk(reply.content[:half]))
        rest = AIMessageChunk(reply.content[half:], tool_calls=reply.tool_calls)
        yield ChatGenerationChunk(message=rest)

    def _reply_to(self, messages):
        self.prompts.append(list(messages))
        reply = self.replies.pop(0) if self.replies else "Noted."
        if isinstance(reply, Exception):
            raise reply
        return AIMessage(reply) if isinstance(reply, str) else reply


def calls(tool, **arguments):
    """A reply that calls one tool."""
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": f"call-{tool}"}])
