"""Works out what an agent's run really sent to the model, and what the user really got.

The state cannot say it alone: it also holds what a guard stopped and what middleware wrote in the
model's name, and a summary may take the user's message away before the run ends.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage

from memory_adapters.adapter.messages import Message, read_messages, speech_of
from memory_adapters.adapter.runs import Thread
from memory_adapters.core.recent import Recent
from memory_adapters.core.speakers import ASSISTANT, USER


@dataclass
class _Progress:
    sent: list[Message] = field(default_factory=list)
    """The user's messages that have reached the model and are not saved yet."""
    is_answered: bool = False
    """Whether the model's last call ended in a reply."""


# By message id. It is kept out of the state, where it would show in the user's stream.
_progress: Recent[_Progress] = Recent(10_000)


class Exchange(BaseCallbackHandler):
    """A run as it stands at one hook. As a callback, it watches one call of the model."""

    run_inline = True

    def __init__(self, owner: Hashable, thread: Thread, state: Sequence[BaseMessage]) -> None:
        self._owner, self._thread, self._state = (owner, thread.id), thread, state
        self._messages = read_messages(state)
        self._new = self._asked_before(len(state))
        self._progress = self._find_progress()
        self._is_ours = False

    @property
    def conversation(self) -> list[Message]:
        """The state's messages, after any of the user's that a summary has replaced."""
        present = {message.id for message in self._messages}
        return [*(each for each in self._progress.sent if each.id not in present), *self._messages]

    def rewound(self, ids: list[str]) -> set[str]:
        return self._thread.undone(
            ids, lambda saved: {each.id or "" for each in _held(saved) or ()}
        )

    def finished_ids(self) -> set[str | None]:
        """The messages to save, now that the run has ended."""
        ids = {message.id for message in self._progress.sent}
        for message, read in zip(self._state[::-1], self._messages[::-1], strict=True):
            if read.role == USER or isinstance(message, AIMessage):
                if read.role == ASSISTANT and (self._progress.is_answered or _is_models(message)):
                    ids.add(read.id)
                break
        return ids

    def add_sent(self, texts_by_id: dict[str, str]) -> None:
        sent = {id: Message(USER, speech_of(text), id=id) for id, text in texts_by_id.items()}
        self._progress.sent = [*(sent | {it.id or "": it for it in self._progress.sent}).values()]

    def close(self) -> None:
        self._progress.sent, self._progress.is_answered = [], False

    def on_chat_model_start(self, serialized: Any, messages: Any, **_: Any) -> None:
        # A guard may call a model of its own, which is not given the conversation.
        ids = {message.id for message in messages[0]}
        self._is_ours = any(each.id in ids for each in self._messages[-1:])
        if self._is_ours:
            self._note_sent()

    def on_llm_end(self, response: Any, **_: Any) -> None:
        if self._is_ours:
            reply = getattr(response.generations[0][0], "message", None)
            self._progress.is_answered = not getattr(reply, "tool_calls", None)

    def note_result(self, result: Sequence[BaseMessage]) -> None:
        if self._new and any(map(_is_models, result)):  # Middleware has rebuilt the messages.
            self._note_sent()
        for message in result:
            if message.id:
                _progress[self._owner, message.id] = self._progress

    def _note_sent(self) -> None:
        self._progress.is_answered = False
        if new := self._new:
            sent = {message.id: message for message in (*self._progress.sent, *new)}
            self._progress = _progress[self._owner, new[-1].id] = _Progress([*sent.values()])
            self._new = []

    def _find_progress(self) -> _Progress:
        """What this process noted; or, for a run that another began, what the messages show."""
        first_call, passed_user = None, False
        for place in reversed(range(len(self._state))):
            read = self._messages[place]
            if read.role == ASSISTANT and passed_user:
                break
            if noted := _progress.get((self._owner, read.id)):
                return noted
            passed_user |= read.role == USER
            if not passed_user and _is_models(self._state[place]):
                first_call = place
        if first_call is None:
            return _Progress()
        if not passed_user and any(message.is_summary for message in self._messages):
            for saved in self._thread.checkpoints():
                if asked := [it for it in read_messages(_held(saved) or ()) if it.role == USER]:
                    return _Progress(asked[-1:])
        return _Progress(self._asked_before(first_call))

    def _asked_before(self, end: int) -> list[Message]:
        """The user's messages just before that place, less those left by a run that was stopped."""
        places = takewhile(lambda n: not isinstance(self._state[n], AIMessage), range(end)[::-1])
        asked = [self._messages[n] for n in places if self._messages[n].role == USER][::-1]
        if len(asked) < 2:
            return asked
        # A saver that keeps only changes cannot tell which came together.
        found = asked
        for saved in self._thread.checkpoints():
            if (held := _held(saved)) is not None:
                ids = {message.id for message in held}
                if asked[-1].id not in ids:
                    return [message for message in asked if message.id not in ids]
            elif saved.metadata.get("step", -1) >= 0:
                found = asked[-1:]
        return found


def _held(saved: Any) -> list[BaseMessage] | None:
    messages = saved.checkpoint["channel_values"].get("messages")
    return messages if isinstance(messages, list) else None


def _is_models(message: BaseMessage) -> bool:
    """A model's reply has the provider's details or its run's id; middleware's has neither."""
    has_run_id = (message.id or "").startswith("lc_run")
    return isinstance(message, AIMessage) and bool(message.response_metadata or has_run_id)
