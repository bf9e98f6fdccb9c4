"""Puts what memory holds and does in CrewAI's terms: records, matches, reports and events."""

import re
import time
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, Self

from crewai.events.event_bus import crewai_event_bus
from crewai.events.types import memory_events
from crewai.memory.types import MemoryMatch, MemoryRecord
from pydantic import PrivateAttr

from memory_adapters.adapter.messages import speech_of
from memory_adapters.core.records import Hit, Memory
from memory_adapters.core.speakers import ASSISTANT, USER

# A task may quote a transcript, so the role starts at the last "Agent:" before the next label.
_ROLE = r"\nAgent: (?:(?!\nAgent: ).)*?"
_REPORTS = (
    re.compile(rf"Task: (.*?){_ROLE}\nExpected result: .*?\nResult: (.*)", re.S),
    re.compile(rf"Input: (.*?){_ROLE}\nResult: (.*)", re.S),
)


def record_of(memory: Memory) -> MemoryRecord:
    record = MemoryRecord(
        id=memory.id or sha256(memory.content.encode()).hexdigest(),  # Some backends give no ids.
        content=memory.content,
        metadata=dict(memory.metadata),
        importance=memory.importance,
    )
    if memory.at:
        record.created_at = memory.at.replace(tzinfo=None)  # CrewAI's times are naive UTC.
    return record


class _QuotedMatch(MemoryMatch):
    _text: Callable[[], str] = PrivateAttr()

    def format(self) -> str:
        return self._text()


def matches_of(hits: Sequence[Hit], block: Callable[[], str]) -> list[MemoryMatch]:
    """CrewAI joins what each match prints into a prompt, so the first prints the block for all."""
    matches = [_QuotedMatch(record=record_of(h.memory), score=h.confidence or 0.0) for h in hits]
    for match in matches:
        match._text = block if match is matches[0] else str
    return [*matches]


class Said(str):
    """A turn. CrewAI passes only strings from `extract_memories` to `remember_many`."""

    speaker: str

    @classmethod
    def by(cls, speaker: str, text: str) -> Self:
        said = cls(speech_of(text, speaker))
        said.speaker = speaker
        return said


def split_report(content: str) -> list[str]:
    """The request and the answer in CrewAI's report of a task. Other text stays whole."""
    texts = [content]
    if report := _REPORTS[0].match(content) or _REPORTS[1].match(content):
        answer = report[2].rpartition("Final Answer:")[2].strip()
        texts = [Said.by(USER, report[1]), Said.by(ASSISTANT, answer)]
    return [text for text in texts if text.strip()]


def announced(source: object, kind: str, run: Callable[[], list[Any]], **details: Any) -> list[Any]:
    """Tell CrewAI's listeners of a "Query" or a "Save"."""

    def emit(stage: str, **more: Any) -> None:
        event = getattr(memory_events, f"Memory{kind}{stage}Event")
        crewai_event_bus.emit(source, event(source_type="unified_memory", **details, **more))

    emit("Started")
    start = time.perf_counter()
    try:
        result = run()
    except Exception as error:
        emit("Failed", error=str(error))
        raise
    timing = {f"{kind.lower()}_time_ms": (time.perf_counter() - start) * 1000}
    emit("Completed", **timing, **({"results": result} if kind == "Query" else {}))
    return result
