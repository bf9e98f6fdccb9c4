"""The close look: everything that the fitted weights know about a candidate.

A signal is named "group.detail". `Hit.why` reports the groups.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.ranking import matching, setting
from memory_adapters.engine.ranking.company import company
from memory_adapters.engine.ranking.corpus import Corpus, Positions
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.shortlist import Shortlist
from memory_adapters.engine.storage import Transaction


@dataclass(frozen=True)
class Evidence:
    """The candidates for one question, and their signals."""

    positions: Positions
    names: tuple[str, ...]
    values: NDArray[np.float64]
    """A row for each name, and a column for each position."""

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        row: NDArray[np.float64] = self.values[self.names.index(name)]
        return row


def gather(transaction: Transaction, question: Question, corpus: Corpus) -> Evidence:
    shortlist = Shortlist(question, corpus)
    signals = dict(matching.words(shortlist))
    if question.width:
        signals.update(matching.meaning(shortlist))
    for measure in (setting.request, setting.speaker, setting.form, setting.place, setting.time):
        signals.update(measure(shortlist))
    signals |= dict(company(shortlist, signals))
    values = np.empty((len(signals), len(shortlist.positions)))
    for row, value in enumerate(signals.values()):
        values[row] = value
    return Evidence(shortlist.positions, tuple(signals), values)
