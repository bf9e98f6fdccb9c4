"""Dialogue acts: what a text does, whatever its topic. A linear classifier tells them apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from memory_adapters.language.words import hash_term

ACTS = (
    "small_talk",
    "boilerplate",  # A refusal, an apology or an offer of help.
    "question",
    "follow_up",  # A request that means nothing without the turn before it.
    "general",  # A question about the world, which needs no memory.
    "fact",
    "change",
    "standing",  # A constraint, preference or rule that should shape some requests.
    "always",  # One that should shape every reply, such as its language.
)

_COLUMNS = np.arange(len(ACTS))
_TELLING_WEIGHT = 0.2

Floats = NDArray[np.float32]


def form_features(counts: NDArray[Any], lengths: NDArray[Any]) -> Floats:
    """A row for each text: the logarithms of its counts in `traits.COUNTED`, and of its length."""
    return np.asarray(
        np.log1p(np.column_stack([counts, np.minimum(lengths, 600)]), dtype=np.float32)
    )


@dataclass(frozen=True, eq=False)
class ActClassifier:
    """Each array of weights has a column for each act."""

    bias: Floats
    by_form: Floats
    by_vector: Floats
    hashes: NDArray[np.int64]
    """Ascending: the terms that have weights."""
    by_term: Floats

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        def matrix(rows: Any) -> Floats:
            return np.array(rows, np.float32).reshape(-1, len(ACTS))

        terms = sorted((hash_term(term), row) for term, row in data["terms"].items())
        hashes, by_term = np.array([each[0] for each in terms]), matrix([each[1] for each in terms])
        return cls(
            matrix(data["bias"]), matrix(data["form"]), matrix(data["vector"]), hashes, by_term
        )

    def has_a_term_for(self, act: str, hashes: Iterable[int]) -> bool:
        weights = self.by_term[np.isin(self.hashes, list(hashes)), ACTS.index(act)]
        return bool((weights > _TELLING_WEIGHT).any())

    def __call__(
        self, forms: Floats, owners: NDArray[Any], hashes: NDArray[Any], by_vector: Floats | float
    ) -> Floats:
        """A row of probabilities for each text. `owners` says which text holds each of `hashes`,
        and `by_vector` is the product of the texts' vectors with this classifier's weights."""
        places = self.hashes.searchsorted(hashes)
        (known,) = (self.hashes.take(places, mode="clip") == hashes).nonzero()
        cells = (owners.take(known)[:, None] * len(ACTS) + _COLUMNS).ravel()
        weights = self.by_term.take(places.take(known), axis=0).ravel()
        sums = np.bincount(cells, weights, len(forms) * len(ACTS)).astype(np.float64, copy=False)
        # The last form is the length. A long text must not be sure of itself by sheer words.
        odds = sums.reshape(-1, len(ACTS)) * np.exp(-0.5 * forms[:, -1:])
        odds += self.bias + np.einsum("tf,fa->ta", forms, self.by_form) + by_vector
        chances = np.exp(odds - odds.max(axis=1, keepdims=True))
        return np.asarray((chances / chances.sum(axis=1, keepdims=True)).astype(np.float32))
