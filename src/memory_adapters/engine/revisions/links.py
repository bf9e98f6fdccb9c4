"""Guesses, without reading any text, which later candidates may update an earlier one."""

import numpy as np
import simsimd

from memory_adapters.engine.index.index import SIGNATURE_BITS
from memory_adapters.engine.ranking.corpus import Positions
from memory_adapters.engine.ranking.signals import Candidates, Signals, Values
from memory_adapters.engine.revisions.verifier import MAX_CHARS

_OF_THE_LATER = (
    "is_change",
    "is_fact",
    "is_question",
    "is_boilerplate",
    "change",
    "numbers",
    "length",
)
_OF_THE_EARLIER = ("is_change", "is_fact", "is_question", "numbers", "length")
_MIN_ALIKE = 0.1
_FEW = 32
"""Without vectors, a change may show no sign at all, so among this few every pair is tried."""


def shared_terms(candidates: Candidates, rows: Positions) -> tuple[Values, Values]:
    """About how many terms each of these rows shares with each candidate, and how many each
    candidate has."""
    signatures = candidates.corpus.rows("signature", candidates.positions)
    probes = np.concatenate([signatures.take(rows, axis=0), np.zeros_like(signatures[:1])])
    distances = np.asarray(
        simsimd.cdist(probes, signatures, "hamming", dtype="bin8", out_dtype="float32")
    )
    sizes, own = distances[-1], distances[-1].take(rows)[:, None]
    by_chance = own * sizes / SIGNATURE_BITS
    return np.maximum((own + sizes - distances[:-1]) / 2 - by_chance, 0), np.maximum(sizes, 1)


def link_signals(
    candidates: Candidates, rows: Positions, names: tuple[str, ...] | None = None
) -> tuple[Positions, Positions, Signals]:
    """The pairs of one of these rows and a later candidate that have anything in common."""
    corpus, positions, times = candidates.corpus, candidates.positions, candidates.times
    shared, sizes = shared_terms(candidates, rows)
    steps = positions - positions[rows, None]
    together = candidates.conversations == candidates.conversations[rows, None]
    is_next = together & (steps > 0) & (steps <= 2)
    alike = apart = np.zeros(shared.shape)
    if candidates.match.meaning:
        unrelated = corpus.geometry.unrelated
        cosines = candidates.vectors.take(rows).cosines(candidates.vectors)
        alike, apart = (cosines - unrelated) / (1 - unrelated), candidates.centred(cosines, rows)
    sources, gaps = corpus["source"].take(positions), times - times[rows, None]
    is_later = ((gaps > 0) | ((gaps == 0) & (steps > 0))) & (sources == sources[rows, None])
    # A short question or stock reply neither states a fact nor changes one.
    has_content = ~candidates.lacks_content | (corpus["chars"].take(positions) > MAX_CHARS)
    is_later &= has_content & has_content[rows, None]
    is_change = (candidates.profile["is_change"] > 0.3) | (candidates.profile["change"] > 0)
    is_change |= not candidates.match.meaning and len(candidates) <= _FEW
    pairs = (is_later & (is_next | (shared > 0.5) | (alike > _MIN_ALIKE) | is_change)).nonzero()
    earlier, later = rows[pairs[0]], pairs[1]
    speakers, profile = corpus.voices.take(positions), candidates.profile
    named = {
        "alike": alike[pairs],
        "alike_here": apart[pairs],
        "alike_below_best": (alike - (alike * is_later).max(axis=1, keepdims=True))[pairs],
        "shared": np.log1p(shared[pairs]),
        "shared_of_earlier": shared[pairs] / sizes[earlier],
        "shared_of_later": shared[pairs] / sizes[later],
        "is_next": is_next[pairs],
        "next_is_change": is_next[pairs] * profile["is_change"][later],
        "together": together[pairs],
        "same_speaker": speakers[earlier] == speakers[later],
        "later.assistant": candidates.by_assistant[later],
        "earlier.assistant": candidates.by_assistant[earlier],
        **{f"later.{name}": profile[name][later] for name in _OF_THE_LATER},
        **{f"earlier.{name}": profile[name][earlier] for name in _OF_THE_EARLIER},
    }
    return earlier, later, Signals.of(named, names, len(later))
