"""BM25 and plain cosine, both exact and in memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory_adapters.bench.dataset import Item, Question
from memory_adapters.bench.systems.interface import Found, System
from memory_adapters.core.speakers import role_of
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.language.passages import split_passages
from memory_adapters.language.words import terms

_K1, _B = 1.2, 0.75


def attributed(item: Item) -> str:
    """The text behind its speaker's name, which a system with no speaker field needs."""
    speaker, content = item.get("speaker"), str(item["content"])
    return content if speaker is None or role_of(speaker) else f"{speaker}: {content}"


def embed_opening(encoder: Encoder, texts: Sequence[str]) -> NDArray[np.float32]:
    """A text's first passage, which finds more evidence than two passages or all of them do."""
    openings = [split_passages(text)[0] for text in texts]
    return encoder.encode(openings)


def _best(scores: NDArray[np.float32], top_k: int) -> list[Found]:
    order = np.argsort(-scores, kind="stable")[:top_k]
    return [Found(int(turn), float(scores[turn])) for turn in order]


class Bm25(System):
    """Okapi BM25 on our own terms: stemmed, without stop words."""

    def __init__(self, folder: Path, encoder: Encoder) -> None:
        self._postings: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def ingest(self, items: Sequence[Item]) -> None:
        lengths = np.zeros(len(items))
        for turn, item in enumerate(items):
            counts = Counter(terms(attributed(item)))
            lengths[turn] = counts.total()
            for term, count in counts.items():
                self._postings[term][turn] = count
        self._damping = _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1))

    def search(self, question: Question, top_k: int, *, may_abstain: bool = True) -> list[Found]:
        scores = np.zeros(len(self._damping), np.float32)
        for term in terms(question.text):
            if posting := self._postings.get(term):
                turns, counts = list(posting), np.array(list(posting.values()))
                rarity = math.log(1 + (len(scores) - len(turns) + 0.5) / (len(turns) + 0.5))
                scores[turns] += rarity * counts * (_K1 + 1) / (counts + self._damping[turns])
        return [found for found in _best(scores, top_k) if found.confidence or not may_abstain]


class Cosine(System):
    """The nearest vectors by the same model. It never abstains."""

    def __init__(self, folder: Path, encoder: Encoder) -> None:
        self._encoder = encoder

    def ingest(self, items: Sequence[Item]) -> None:
        self._vectors = embed_opening(self._encoder, [attributed(item) for item in items])

    def search(self, question: Question, top_k: int, *, may_abstain: bool = True) -> list[Found]:
        return _best(self._vectors @ self._encoder.encode_queries([question.text])[0], top_k)
