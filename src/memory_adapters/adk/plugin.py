"""A plugin that recalls before each model call and saves after each run."""

from collections.abc import Callable

from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.genai.types import Part

from memory_adapters.adapter.ledger import never_rewound
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adk.events import read_event, split_rewound, words_of
from memory_adapters.core.recent import Recent
from memory_adapters.core.speakers import USER

_MAX_RUNS = 10_000


class MemoryPlugin(BasePlugin):
    def __init__(self, memory_of: Callable[[str, str], AdapterMemory]) -> None:
        super().__init__("memory")
        self._memory_of = memory_of
        self._reached_model: Recent[bool] = Recent(_MAX_RUNS)
        self._has_failed: Recent[bool] = Recent(_MAX_RUNS)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        session, contents = callback_context.session, llm_request.contents
        memory = self._memory_of(session.app_name, session.user_id)
        events, undone = split_rewound(session.events)
        await memory.in_worker(memory.withdraw, undone, session=session.id)
        messages = [*map(read_event, events)]
        question = next((it.text for it in reversed(messages) if it.role == USER), None)
        # Other agents' replies and tools' results come under the user's role too.
        texts = [words_of(content) for content in contents]
        own = [n for n, content in enumerate(contents) if content.role == "user" and texts[n]]
        places = [n for n in own if texts[n] == question] or own
        if places and (block := await memory.acontext(messages, in_prompt=texts)):
            asked = contents[places[-1]]
            parts = [Part(text=block), *(asked.parts or [])]
            contents[places[-1]] = asked.model_copy(update={"parts": parts})

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        self._reached_model[callback_context.invocation_id] = True

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> None:
        self._has_failed[callback_context.invocation_id] = True

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        session, run = invocation_context.session, invocation_context.invocation_id
        events, _ = split_rewound(session.events)
        messages = [*map(read_event, events)]
        own = [n for n, event in enumerate(events) if event.invocation_id == run]
        # What a guard kept from the model is noted, so that adding the session leaves it out too.
        said = {n: messages[n].text for n in own if self._reached_model.get(run)}
        if self._has_failed.get(run):  # An error callback's notice has no count of tokens.
            spoken = (n for n in said if messages[n].role == USER or events[n].usage_metadata)
            said = {n: said[n] for n in spoken}
        await self._memory_of(session.app_name, session.user_id).asave(
            messages, session=session.id, said=said, rewound=never_rewound
        )
