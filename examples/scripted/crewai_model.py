"""A CrewAI model that plays a script, so that examples and tests run offline."""

import json
import os

# CrewAI reads these when it is imported.
os.environ.setdefault("CREWAI_DISABLE_TELEMETRY", "true")
os.environ.setdefault("CREWAI_DISABLE_VERSION_CHECK", "true")
os.environ.setdefault("CREWAI_TRACING_ENABLED", "false")

from crewai.llms.base_llm import BaseLLM
from pydantic import Field


class ScriptedModel(BaseLLM):
    """Gives its `replies` in order, then "Noted.". `prompts` keeps the text of every call."""

    replies: list = Field(default_factory=list)
    prompts: list = Field(default_factory=list)

    def __init__(self, **fields):
        super().__init__(**{"model": "scripted", **fields})

    @property
    def last_prompt(self):
        return self.prompts[-1]

    def call(self, messages, *arguments, **options):
        self.prompts.append("\n".join(str(message["content"]) for message in messages))
        reply = self.replies.pop(0) if self.replies else "Noted."
        return reply if reply.startswith("Thought:") else f"Thought: I know.\nFinal Answer: {reply}"

    async def acall(self, messages, *arguments, **options):
        return self.call(messages)

    def get_input_tokens_count(self, messages, *arguments, **options):
        return len(str(messages).split())

    def supports_function_calling(self):
        return False


def calls(tool, **arguments):
    """A reply that calls one tool."""
    return f"Thought: I need a tool.\nAction: {tool}\nAction Input: {json.dumps(arguments)}"
