"""Stores the conversations, asks their questions, and keeps each one's signals as arrays."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from benchmarks.fit import diaries, lookups
from memory_adapters import Client, Query
from memory_adapters.bench.dataset import Conversation, Question
from memory_adapters.bench.readers.plain_use import OFF_TOPIC, off_topic_questions
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.ranking.corpus import Corpus
from memory_adapters.engine.ranking.model import QueryEmbedding
from memory_adapters.engine.ranking.question import understand
from memory_adapters.engine.ranking.signals import Evidence, gather
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.storage.sqlite import SqliteDatabase
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Spaces

FOLDS = 5
AS_PUBLISHED, NO_SESSIONS, NO_SPEAKERS, CROWDED = (
    "as published",
    "no sessions",
    "no speakers",
    "crowded",
)
_SHARE_ASKED_AGAIN = 0.25
_CROWD = 25
_MAX_OFF_TOPIC = 30


@dataclass(frozen=True)
class Example:
    dataset: str
    view: str
    """How the conversation was stored."""
    fold: int
    question: Question
    evidence: Evidence
    is_right: NDArray[np.bool_]

    @property
    def is_off_topic(self) -> bool:
        return self.question.kind in (OFF_TOPIC, "small-talk")

    @property
    def is_made_up(self) -> bool:
        return self.dataset in (diaries.NAME, lookups.NAME)


def namespace(conversation: Conversation) -> str:
    return f"{conversation.dataset}/{conversation.name}"


def assign_folds(conversations: Iterable[Conversation]) -> dict[str, int]:
    seen: Counter[str] = Counter()
    folds = {}
    for conversation in conversations:
        folds[namespace(conversation)] = seen[conversation.dataset] % FOLDS
        seen[conversation.dataset] += 1
    return folds


def store(conversations: Sequence[Conversation], database: Path, encoder: Encoder) -> None:
    for conversation in tqdm(conversations, "storing", disable=None):
        with Client(backend=database, user_id=namespace(conversation), embedder=encoder) as client:
            if not client.count():
                client.store_many(conversation.items)


class Extractor:
    def __init__(self, database: Path, encoder: Encoder) -> None:
        self._database = SqliteDatabase(database)
        self.embed = cache(lambda text: QueryEmbedding(encoder.encode_queries([text])[0]))

    def examples(self, conversations: Sequence[Conversation], kind: str) -> Iterator[Example]:
        """`kind` names the weights that they are for: "tokens", "vectors" or "words"."""
        folds, off_topic = (
            assign_folds(conversations),
            off_topic_questions() + _everyday_questions(),
        )
        chance = random.Random(0)
        crowds: dict[int, list[Index]] = {fold: [] for fold in range(FOLDS)}
        with self._database.read("") as transaction:
            for conversation in tqdm(conversations, f"signals for {kind}", disable=None):
                fold, own = folds[namespace(conversation)], conversation.questions
                index = self._index(transaction, conversation, kind)
                # Off-topic questions are held out with the conversations that they are put to.
                count = _MAX_OFF_TOPIC if len(own) > 10 else len(own) + 1
                unrelated = chance.sample(off_topic[fold::FOLDS], count)
                asked = [*own, *unrelated]
                some = [each for each in asked if chance.random() < _SHARE_ASKED_AGAIN]
                views = [(AS_PUBLISHED, [index], asked)]
                if any(index.sessions.values):
                    for view, columns in (
                        (NO_SESSIONS, ["session"]),
                        (NO_SPEAKERS, ["session", "speaker"]),
                    ):
                        bare = self._index(transaction, conversation, kind) if some else index
                        views.append((view, [_without(bare, columns) if some else bare], some))
                if len(own) == 1:  # Many short histories together make one very large namespace.
                    if len(crowds[fold]) >= _CROWD:
                        views.append((CROWDED, [index, *crowds[fold]], asked))
                    crowds[fold].append(index)
                for view, indexes, questions in views:
                    for question in questions:
                        evidence = self._gather(transaction, question, indexes, kind)
                        is_right = np.isin(evidence.positions, list(question.evidence))
                        yield Example(
                            conversation.dataset, view, fold, question, evidence, is_right
                        )

    def _index(self, transaction: Transaction, conversation: Conversation, kind: str) -> Index:
        space = Spaces(transaction, Access()).find((namespace(conversation),))
        index = Index(space, 0 if kind == "words" else len(self.embed("width").vector))
        index.catch_up(transaction, space)
        return index

    def _gather(
        self, transaction: Transaction, question: Question, indexes: list[Index], kind: str
    ) -> Evidence:
        if kind == "words":
            embedding = QueryEmbedding(np.empty(0, np.float32))
        else:
            embedding = self.embed(question.text)
        if kind == "vectors":
            embedding = QueryEmbedding(embedding.vector)
        query = Query(text=question.text, namespaces=[()], now=question.now)
        evidence = gather(
            transaction, understand(query, query.text, embedding), Corpus(indexes, query)
        )
        return replace(evidence, values=evidence.values.astype(np.float32))


def _everyday_questions() -> list[Question]:
    lines = Path(__file__).with_name("everyday_questions.txt").read_text("utf-8").splitlines()
    return [
        Question(text=line, kind=OFF_TOPIC, answerable=False)
        for line in lines
        if not line.startswith("#")
    ]


def _without(index: Index, columns: list[str]) -> Index:
    for column in columns:
        index[column][:] = (index.speakers if column == "speaker" else index.sessions).code(None)
    return index
