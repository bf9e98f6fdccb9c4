"""What is derived from a memory's text when it is stored, so that searches need not read it."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.errors import InvalidInput
from memory_adapters.language.languages import LANGUAGES
from memory_adapters.language.passages import split_passages
from memory_adapters.language.traits import TRAITS, encode_traits
from memory_adapters.language.words import hash_term, read_words

TERM = np.dtype([("hash", "<u4"), ("count", "u1")])
_PASSAGES_AT_ONCE = 1024


class Entry(NamedTuple):
    terms: bytes
    """An array of TERM."""
    traits: bytes
    """One TRAITS."""
    vectors: bytes
    """One int8 vector for each passage."""

    @property
    def language(self) -> str:
        return LANGUAGES[int(np.frombuffer(self.traits, TRAITS)["language"][0])]


def quantise(vector: NDArray[np.float32]) -> NDArray[np.int8]:
    """Stretch to the full int8 range. The scale is not kept, as only the direction counts."""
    peak = np.abs(vector).max(initial=0)
    return np.rint(vector * (127 / peak) if peak else vector).astype(np.int8)


def _entry(text: str, embeddings: Sequence[NDArray[np.float32]]) -> Entry:
    words = read_words(text)
    counts = [(term, min(n, 255)) for term, n in Counter(map(hash_term, words.terms)).items()]
    vectors = b"".join(quantise(embedding).tobytes() for embedding in embeddings)
    return Entry(
        np.array(counts, dtype=TERM).tobytes(),
        encode_traits(text, words),
        vectors,
    )


def make_entries(texts: Sequence[str], encoder: Encoder) -> tuple[list[Entry], int]:
    """Return an entry for each text, and the width of the vectors in them."""
    entries: list[Entry] = []
    widths: set[int] = set()
    waiting: list[tuple[str, int]] = []
    passages: list[str] = []
    for position, text in enumerate(texts, 1):
        own = split_passages(text)
        waiting.append((text, len(own)))
        passages += own
        if len(passages) >= _PASSAGES_AT_ONCE or position == len(texts):
            embeddings = encoder.encode(passages)
            widths.add(embeddings.shape[1])
            remaining = iter(embeddings)
            entries += [_entry(each, list(islice(remaining, count))) for each, count in waiting]
            waiting, passages = [], []
    if len(widths) > 1:
        raise InvalidInput(
            f"The embedder {encoder.name!r} gave vectors of {sorted(widths)} numbers."
        )
    return entries, max(widths, default=0)
