"""Stores the conversations, asks their questions, and keeps each one's signals as arrays."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from benchmarks.fit import sets
from memory_adapters import Client, Query
from memory_adapters.bench.dataset import Conversation, Question
from memory_adapters.bench.embedding_cache import CachingEncoder
from memory_adapters.bench.readers import cases
from memory_adapters.bench.readers.plain_use import OFF_TOPIC
from memory_adapters.engine.embedding.interface import Encoder, Vectors
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.ranking.corpus import Corpus
from memory_adapters.engine.ranking.needs import need_candidates
from memory_adapters.engine.ranking.question import analyse
from memory_adapters.engine.ranking.scoring import search_candidates
from memory_adapters.engine.ranking.signals import Candidates, Signals
from memory_adapters.engine.revisions.links import link_signals
from memory_adapters.engine.revisions.successors import verifiable
from memory_adapters.engine.storage.sqlite import SqliteDatabase
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Spaces

FOLDS = 5
AS_PUBLISHED, NO_SESSIONS, NO_SPEAKERS = sets.AMONG_OTHERS, "no sessions", "no speakers"
JOINED = "turns joined"
_SHARE_ASKED_AGAIN = 0.25
_MAX_OFF_TOPIC = 12
_UNREVISED_ROWS = 4


class FittingEncoder(CachingEncoder):
    """Keeps the questions' vectors too, as nothing is timed here."""

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self.cached(texts, super().encode_queries, f"{self.name} query")


@dataclass(frozen=True)
class Stored:
    conversation: Conversation
    view: str
    """How the conversation was varied."""
    fold: int

    @property
    def namespace(self) -> str:
        return f"{self.conversation.dataset}/{self.conversation.name}/{self.view}"


@dataclass(frozen=True)
class Example:
    dataset: str
    view: str
    fold: int
    question: Question
    signals: Signals
    is_right: NDArray[np.bool_]
    positions: NDArray[np.intp]
    chars: NDArray[np.uint32]
    texts: Sequence[tuple[str, str] | None] = ()
    """For pairs: the earlier and the later text, where the verifier can read them."""
    is_own: NDArray[np.bool_] | None = None

    @property
    def is_off_topic(self) -> bool:
        return self.question.kind in (OFF_TOPIC, "small-talk", "nothing")


@dataclass
class Examples:
    searches: list[Example] = field(default_factory=list)
    blocks: list[Example] = field(default_factory=list)
    links: list[Example] = field(default_factory=list)
    """Each case is a pair of memories."""


def deal(conversations: Sequence[tuple[str, Conversation]]) -> list[Stored]:
    """Into folds, with all views of one conversation in the same."""
    seen: Counter[str] = Counter()
    folds: dict[tuple[str, str], int] = {}
    for _, each in conversations:
        if (each.dataset, each.name) not in folds:
            folds[each.dataset, each.name] = seen[each.dataset] % FOLDS
            seen[each.dataset] += 1
    return [Stored(each, view, folds[each.dataset, each.name]) for view, each in conversations]


def store(dealt: Sequence[Stored], database: Path, encoder: Encoder) -> None:
    with Client(backend=database, embedder=encoder) as root:
        for each in tqdm(dealt, "storing", disable=None):
            if not (client := root.for_user(each.namespace)).count():
                client.store_many(each.conversation.items)


def extract(dealt: Sequence[Stored], database: Path, encoder: Encoder) -> Examples:
    """`database` holds the conversations. `encoder` may ignore their vectors, or rename them."""
    examples, chance, off_topic = Examples(), random.Random(0), sets.off_topic()
    width = encoder.encode_queries(["width"]).shape[1]
    with SqliteDatabase(database).read("") as transaction:
        for stored in tqdm(dealt, "signals", disable=None):
            space = Spaces(transaction, Access()).find((stored.namespace,))
            index = Index(space, width)
            index.catch_up(transaction, space)
            own = stored.conversation.questions
            # Off-topic questions are held out with the conversations that they are put to.
            count = min(len(own) // 2 + 1, _MAX_OFF_TOPIC)
            asked = [*own, *chance.sample(off_topic[stored.fold :: FOLDS], count)]
            _ask(examples, stored, index, asked, encoder)
            examples.searches += _long_searches(stored, index, asked, encoder)
            if stored.view == AS_PUBLISHED and any(index.sessions.values):
                some = [each for each in asked if chance.random() < _SHARE_ASKED_AGAIN]
                for view, column, codes in (
                    (NO_SESSIONS, "session", index.sessions),
                    (NO_SPEAKERS, "speaker", index.speakers),
                ):
                    index[column][:] = codes.code(None)
                    _ask(examples, replace(stored, view=view), index, some, encoder)
    return examples


def _ask(
    examples: Examples, stored: Stored, index: Index, asked: Sequence[Question], encoder: Encoder
) -> None:
    corpus = None
    for question in asked:
        query = Query(text=question.text, namespaces=[()], now=question.now)
        message = analyse(query, encoder, question.history)
        if message.is_small_talk or (index.width and not message.vectors.shape[1]):
            continue  # Rules deal with the first, and the weights for words with the second.
        corpus = corpus or Corpus([index], None, message.model)
        if not question.history:
            candidates = search_candidates(analyse(query, encoder), corpus)
            examples.searches.append(_example(stored, question, candidates))
        if candidates := need_candidates(message, corpus):
            examples.blocks.append(_example(stored, question, candidates))
            if stored.conversation.dataset in (
                cases.EVERYDAY,
                cases.OTHER_LANGUAGES,
                sets.PAIRS,
                sets.PLAIN_PAIRS,
            ):
                examples.links += _links(stored, question, candidates)


def _long_searches(
    stored: Stored, index: Index, asked: Sequence[Question], encoder: Encoder
) -> Iterator[Example]:
    """Programs also search with several turns as one text. A fit that has met only short
    questions takes any such text to be off topic."""
    joined = [
        replace(each, text=" ".join([*each.history, each.text]))
        for each in asked
        if each.history and each.evidence
    ]
    if joined:
        stray = [each for each in asked if each.kind == OFF_TOPIC][:3]
        joined.append(replace(stray[0], text=" ".join(each.text for each in stray)))
    corpus = None
    for question in joined:
        message = analyse(Query(text=question.text, namespaces=[()], now=question.now), encoder)
        if message.vectors.shape[1] or not index.width:
            corpus = corpus or Corpus([index], None, message.model)
            yield _example(
                replace(stored, view=JOINED), question, search_candidates(message, corpus)
            )


def _example(stored: Stored, question: Question, candidates: Candidates) -> Example:
    signals, positions = Signals.of(candidates.signals, None, len(candidates)), candidates.positions
    return Example(
        stored.conversation.dataset,
        stored.view,
        stored.fold,
        question,
        Signals(signals.names, signals.values.astype(np.float32)),
        np.isin(positions, list(question.evidence)),
        positions,
        candidates.corpus["chars"][positions],
    )


def _links(stored: Stored, question: Question, candidates: Candidates) -> Iterator[Example]:
    """Stale turns are revised by the current ones, and evidence by nothing."""
    positions = candidates.positions
    (rows,) = np.isin(positions, [*question.stale, *question.evidence]).nonzero()
    if not len(rows):
        return
    earlier, later, signals = link_signals(candidates, rows)
    is_right = np.isin(positions[earlier], list(question.stale))
    is_right &= np.isin(positions[later], list(question.current))
    if len(later):
        example = _example(stored, question, candidates)
        items, can_read = stored.conversation.items, verifiable(candidates)
        texts = [
            (items[positions[old]]["content"], items[positions[new]]["content"])
            if can_read[old]
            and can_read[new]
            and candidates.by_assistant[old] == candidates.by_assistant[new]
            else None
            for old, new in zip(earlier, later, strict=True)
        ]
        # A pair's own two statements are what "falsely marked" is measured on.
        is_own = positions[later] - positions[earlier] == len(items) // 2
        signals = Signals(signals.names, signals.values.astype(np.float32))
        yield replace(example, signals=signals, is_right=is_right, texts=texts, is_own=is_own)
