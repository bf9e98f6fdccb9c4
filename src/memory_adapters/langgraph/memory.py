"""A checkpointer, a store and long-term memory, on one connection."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, Self, Unpack
from uuid import UUID

from langgraph.checkpoint.serde.base import SerializerProtocol

from memory_adapters.adapter.ledger import digest_of
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Messages, read_messages
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.runs import Thread
from memory_adapters.core.speakers import ASSISTANT, USER, Turn
from memory_adapters.core.validation import wrong_type
from memory_adapters.langgraph.runs import RunScoped, complete_config
from memory_adapters.langgraph.saver import BecomerSaver
from memory_adapters.langgraph.store import BecomerStore


class BecomerMemory(RunScoped):
    """For `graph.compile(checkpointer=memory.checkpointer, store=memory.store)`.

    Args:
        serde: The checkpointer's serializer.
        **options: The adapters' common keywords. `ttl` and `on_error` apply to the store and to
            long-term memory; checkpoints never expire, and their errors are always raised.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
        Unsupported: The backend is neither the local engine nor our server.
    """

    def __init__(
        self, *, serde: SerializerProtocol | None = None, **options: Unpack[Options]
    ) -> None:
        self._memory = AdapterMemory(options, user_from_config=True)
        client = self._memory.unbound_client
        self.checkpointer = BecomerSaver(client=client, serde=serde)
        self.store = BecomerStore(client=client, ttl=self._memory.ttl)
        self.checkpointer._memory = self.store._memory = self._memory

    def for_user(self, user_id: str | UUID) -> Self:
        """The same memory, checkpointer and store, bound to `user_id`."""
        other = super().for_user(user_id)
        other.checkpointer = self.checkpointer.for_user(user_id)
        other.store = self.store.for_user(user_id)
        return other

    def context(self, query: Messages, *, in_prompt: Iterable[str] | None = None) -> str:
        """Recall from long-term memory. Inside a node, an abandoned branch's turns are left out.

        Args:
            query: The conversation, such as `state["messages"]`, or one text.
            in_prompt: Texts not to quote again; by default, the conversation's own.

        Returns:
            A quoted block for a prompt, or "".
        """
        thread, messages = Thread(complete_config(None)), read_messages(query)
        if in_prompt is None and isinstance(query, str):
            in_prompt = ()
        return self._bound().context(
            [message._replace(id="unsaved") for message in messages],
            session=thread.id if thread.saver else None,
            rewound=partial(_rewound, thread),
            in_prompt=in_prompt,
        )

    def save_turn(self, user: str, assistant: str = "") -> None:
        """Keep what was said in long-term memory.

        Inside a node, the thread is its session, a node that runs again stores no second copy, and
        what was saved on a branch that the thread has left is withdrawn.

        Args:
            user: The user's words.
            assistant: The reply.
        """
        turns = [Turn(USER, user), Turn(ASSISTANT, assistant)]
        for speaker, text in turns:
            if not isinstance(text, str):
                raise wrong_type(speaker, "text, such as a message's .text", text)
        thread = Thread(complete_config(None))
        if not thread.saver:
            self._bound().append(turns, session=thread.id)
            return
        messages = [
            each._replace(id=f"{thread.checkpoint_id} {digest_of(each)}")
            for each in read_messages(turns)
        ]
        self._bound().save(messages, session=thread.id, rewound=partial(_rewound, thread))


def _rewound(thread: Thread, ids: list[str]) -> set[str]:
    """A turn's id begins with the checkpoint from which its node ran."""
    by_start = defaultdict(list)
    for id in ids:
        by_start[id.partition(" ")[0]].append(id)

    def held_by(saved: Any) -> list[str]:
        is_result = saved.parent_config and saved.metadata.get("source") == "loop"
        parent = saved.parent_config["configurable"]["checkpoint_id"] if is_result else ""
        return by_start[parent]

    earlier = [id for id in ids if not id.startswith(str(thread.checkpoint_id))]
    return thread.undone(earlier, held_by) if earlier else set()
