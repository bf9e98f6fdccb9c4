"""The candidates for one question, with what several signals need to know about them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.index.vectors import Directions
from memory_adapters.engine.ranking.candidates import choose, scan
from memory_adapters.engine.ranking.corpus import Corpus
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.topic import find_topic
from memory_adapters.language.english.dates import MICROS_IN_A_DAY

Values = NDArray[Any]
Signal = Values | float | np.bool_
Signals = Iterator[tuple[str, Signal]]

OWN = 8
"""A row of surroundings has this many turns before the candidate's column, and as many after."""
BEFORE, AFTER = OWN - 1, OWN + 1
NEAR = slice(OWN - 2, OWN + 3)
NEIGHBOURS = {"two_before": OWN - 2, "before": BEFORE, "after": AFTER, "two_after": OWN + 2}


class Shortlist:
    def __init__(self, question: Question, corpus: Corpus) -> None:
        self.question, self.corpus = question, corpus
        self.topic = find_topic(question, corpus)
        self.scan = scan(question, self.topic, corpus)
        self.positions = positions = choose(question, self.topic, corpus, self.scan)
        self.speakers = corpus["speaker"][positions]
        self.days = corpus["at"][positions] // MICROS_IN_A_DAY
        self.around, self.together = corpus.surroundings(positions, OWN)
        self.is_turn = self.together[:, BEFORE] | self.together[:, AFTER]
        rows = positions.searchsorted(self.around)
        is_candidate = self.together & (positions.take(rows, mode="clip") == self.around)
        self.rows_around = np.where(is_candidate, rows, len(positions))
        """The row of each surrounding turn among the candidates, or one past the last."""
        self.held = self.unpack(self.scan.held_terms[positions])

    @cached_property
    def directions(self) -> Directions:
        return self.corpus.directions(self.positions)

    def unpack(self, bits: NDArray[np.uint32]) -> Values:
        """From bit masks to a last axis with 0 or 1 for each term."""
        return (bits[..., None] >> np.arange(len(self.topic.weights), dtype=np.uint32) & 1) * 1.0

    def mean_around(self, values: Values) -> Values:
        mean: Values = values.sum(axis=1) / self.together.sum(axis=1) * self.is_turn
        return mean
