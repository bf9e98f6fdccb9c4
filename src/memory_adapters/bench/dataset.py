"""The one shape that every benchmark is read into."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

Item = Mapping[str, Any]
"""One turn or fact, as `store_many` takes it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A question. Turns are named by their position in `Conversation.items`."""

    text: str
    kind: str
    now: datetime | None = None
    answerable: bool = True
    answer: str | None = None
    evidence: frozenset[int] = frozenset()
    """Empty if unanswerable, and for the few answerable questions that cite no turn."""
    sessions: frozenset[str] = frozenset()
    """The sessions that hold the answer, where the benchmark names them."""
    stale: frozenset[int] = frozenset()
    current: frozenset[int] = frozenset()
    """For a knowledge update: the turns that revise the `stale` ones."""
    history: tuple[str, ...] = ()
    """The user's message before this one, and the assistant's reply to it."""

    def __post_init__(self) -> None:
        if not (isinstance(self.text, str) and self.text.strip()):
            raise ValueError(f"a question must be text, not {self.text!r}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    """What goes into one namespace, and what is then asked of it."""

    dataset: str
    name: str
    items: Sequence[Item]
    questions: Sequence[Question]
    repeats: Mapping[int, int] = field(default_factory=dict)
    """For each turn that restates an earlier one, that one's position."""


def answer_text(answer: object) -> str | None:
    """Some published answers are numbers."""
    return None if answer is None else str(answer)


def last_said(items: Iterable[Item]) -> datetime | None:
    return max((item["at"] for item in items if item.get("at")), default=None)
