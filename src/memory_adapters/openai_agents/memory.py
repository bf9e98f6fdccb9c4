"""Recall, as a filter on what the model is sent. A session is never told the new question."""

from typing import Any, Unpack

from agents.run import CallModelData, ModelInputData

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import read_messages
from memory_adapters.adapter.options import Options
from memory_adapters.core.speakers import USER
from memory_adapters.openai_agents.session import BecomerSession


class BecomerMemory(Adapter):
    """Recalls before each model call, as `RunConfig(call_model_input_filter=memory)`.

    Args:
        **options: The adapters' common keywords. `user_id` may be a function of the run's
            `context=`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._memory = AdapterMemory(options, user_from_config=True)

    def session(self, session_id: str) -> BecomerSession:
        """Make a session with this memory's user and settings. It is the session that saves.

        Args:
            session_id: The conversation's id.

        Returns:
            What to pass to the runner as `session=`.

        Raises:
            InvalidInput: The id is blank, or `user_id` is a function: call `for_user` first.
        """
        session = BecomerSession.__new__(BecomerSession)
        session._bind(session_id, self._memory)
        return session

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        items = [*data.model_data.input]
        memory, messages = self._memory.for_run(data.context), read_messages(items)
        asked = [n for n, message in enumerate(messages) if message.role == USER]
        if asked and (block := await memory.acontext(messages)):
            items.insert(asked[-1], {"role": "user", "content": block})
        return ModelInputData(items, data.model_data.instructions)
