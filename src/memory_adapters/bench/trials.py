"""Runs conversations through systems, and keeps what happened to each question."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

from memory_adapters.bench.answers import Examiner, Grade
from memory_adapters.bench.dataset import Conversation, Question
from memory_adapters.bench.readers.plain_use import off_topic_questions
from memory_adapters.bench.systems import Opener
from memory_adapters.bench.systems.interface import TOP_K, System
from memory_adapters.distill.chat_endpoint import Usage
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.language.tokens import count_tokens

_MIN_OFF_TOPIC = 10
_HITS_FOR_SESSIONS = 100
_FIRST_QUERY = Question(text="first query", kind="warm-up")


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    question: Question
    turns: Sequence[int]
    """The first ten hits, by the system's defaults."""
    turns_without_abstention: Sequence[int]
    confidence: float
    """The highest among the latter."""
    sessions: Sequence[str]
    """In the order of their best hits. Only where the question names sessions."""
    seconds: float
    context_tokens: int
    grade: Grade | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """One system on one conversation."""

    system: str
    outcomes: Sequence[Outcome]
    off_topic_abstentions: Sequence[bool]
    ingest_seconds: float
    disk_bytes: int
    usage: Usage
    counts: Mapping[str, int] = field(default_factory=dict)
    note: str | None


def run_trials(
    conversations: Sequence[Conversation],
    systems: Mapping[str, Opener],
    encoder: Encoder,
    examiner: Examiner | None = None,
    show_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Trial]:
    """Systems take turns on each conversation. Progress is counted in questions."""
    encoder.encode_queries([_FIRST_QUERY.text])  # Or the first system would pay for loading it.
    done, total = 0, len(systems) * sum(len(each.questions) for each in conversations)
    pool = off_topic_questions()
    in_turn = cycle(pool)
    for conversation in conversations:
        count = min(max(len(conversation.questions), _MIN_OFF_TOPIC), len(pool))
        off_topic = list(islice(in_turn, count))
        grader = examiner if any(question.answer for question in conversation.questions) else None
        for name, opener in systems.items():
            with tempfile.TemporaryDirectory(prefix="memory-adapters-bench-") as folder:
                with closing(opener(Path(folder), encoder)) as system:
                    ingest_seconds = _ingest(system, conversation)
                    outcomes = []
                    for question in conversation.questions:
                        outcomes.append(_ask(system, conversation, question, grader))
                        done += 1
                        show_progress(done, total)
                    abstentions = [not system.search(question, TOP_K) for question in off_topic]
                disk_bytes = _bytes_in(Path(folder))
            yield Trial(
                system=name,
                outcomes=outcomes,
                off_topic_abstentions=abstentions,
                ingest_seconds=ingest_seconds,
                disk_bytes=disk_bytes,
                usage=system.usage,
                counts=system.counts,
                note=system.note,
            )


def _ingest(system: System, conversation: Conversation) -> float:
    started = time.perf_counter()
    system.ingest(conversation.items)
    system.search(_FIRST_QUERY, TOP_K)  # An index that is built on first use counts as ingest.
    return time.perf_counter() - started


def _ask(
    system: System, conversation: Conversation, question: Question, examiner: Examiner | None
) -> Outcome:
    started = time.perf_counter()
    found = system.search(question, TOP_K)
    seconds = time.perf_counter() - started
    unfiltered = system.search(question, TOP_K, may_abstain=False)
    deeper = system.search(question, _HITS_FOR_SESSIONS) if question.sessions else []
    context = system.context(question, [conversation.items[hit.turn] for hit in found])
    has_reference = question.answer or not question.answerable
    return Outcome(
        question=question,
        turns=[hit.turn for hit in found],
        turns_without_abstention=[hit.turn for hit in unfiltered],
        confidence=max((hit.confidence for hit in unfiltered), default=0),
        sessions=list(dict.fromkeys(conversation.items[hit.turn]["session"] for hit in deeper)),
        seconds=seconds,
        context_tokens=count_tokens(context),
        grade=examiner.grade(question, context) if examiner and has_reference else None,
    )


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
