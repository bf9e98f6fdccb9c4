"""Fits the verifier of revisions, on the pairs that the link network passes on to it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.fit import sets
from benchmarks.fit.examples import FOLDS, NO_SESSIONS, NO_SPEAKERS, Example
from benchmarks.fit.training import fit_linear
from memory_adapters.engine.ranking.network import Network
from memory_adapters.engine.revisions.successors import is_promising
from memory_adapters.engine.revisions.verifier import (
    OF_ONE_FACT_ONLY,
    features,
    read_statement,
    wording,
)

_MIN_PAIRS_WITH_A_FEATURE, _MIN_WEIGHT = 3, 0.04
_MIN_ODDS_OF_ONE_FACT = 0.0
_FALSE_MARKS = 0.005
"""The share of held-out look-alikes that may be marked, which sets the other threshold."""
_COUNT_OF_A_PLAIN_PAIR = 0.15
_MARGIN, _FOR_A_PLAIN_LOOK_ALIKE = np.array([3.2, 2.5]), [0.0, -8.0]
"""The manual promises these, so their wording decides. Fitting that hard would bend the rest."""


class _Pair(NamedTuple):
    fold: int
    revises: bool
    is_written: bool
    """Whether the two were written as a pair, rather than found in one namespace."""
    is_plain: bool
    is_read: bool
    alike: float
    of_link: float


def _gather(examples: Sequence[Example], links: Sequence[Network]) -> dict[tuple[str, str], _Pair]:
    pairs: dict[tuple[str, str], _Pair] = {}
    for each in examples:
        if each.view in (NO_SESSIONS, NO_SPEAKERS):
            continue
        odds = links[each.fold](each.signals.values)
        named = dict(zip(each.signals.names, each.signals.values, strict=True))
        alike, is_read = named["alike"], is_promising(named, odds)
        is_written = each.is_own & (each.dataset in (sets.PAIRS, sets.PLAIN_PAIRS))
        for row in (is_read | is_written).nonzero()[0]:
            texts = each.texts[row]
            if texts and (texts not in pairs or is_written[row]):
                is_plain = is_written[row] and each.dataset == sets.PLAIN_PAIRS
                pairs[texts] = _Pair(
                    each.fold,
                    each.is_right[row],
                    is_written[row],
                    is_plain,
                    is_read[row],
                    alike[row],
                    odds[row],
                )
    return pairs


def _cross_fit(
    matrix: sparse.csr_array,
    labels: np.ndarray,
    counts: np.ndarray,
    folds: np.ndarray,
    penalty: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A row of weights without each fold and one with all; and each pair's held-out log odds.

    The first column is the bias.
    """
    fitted, held_out = np.zeros((FOLDS + 1, matrix.shape[1])), np.zeros(len(labels))
    for fold, own in enumerate(fitted):
        used = (folds != fold) & (counts > 0)
        weights, bias = fit_linear(
            matrix[used],
            labels[used].astype(int),
            penalty,
            counts[used],
        )
        own += weights[:, 1] - weights[:, 0]
        own[np.abs(own) < _MIN_WEIGHT] = 0
        own[0] += bias[1] - bias[0]
        held_out[folds == fold] = matrix[folds == fold] @ own
    return fitted, held_out


def fit_verifier(
    examples: Sequence[Example], links: Sequence[Network]
) -> tuple[list[dict[str, list[float]]], dict[str, float]]:
    """The weights without each fold and then with all, and the held-out figures."""
    pairs = _gather(examples, links)
    folds, revises, is_written, is_plain, is_read, *_ = map(
        np.array, zip(*pairs.values(), strict=True)
    )
    found = [features(*map(read_statement, texts), *pair[-2:]) for texts, pair in pairs.items()]
    seen = Counter(
        name
        for row in is_written.nonzero()[0]
        for name in found[row]
        if name != "bias" and " into " not in name
    )
    names = ["bias", *sorted(name for name in seen if seen[name] >= _MIN_PAIRS_WITH_A_FEATURE)]
    columns = {name: place for place, name in enumerate(names)}
    cells = [
        (own[name], row, columns[name])
        for row, own in enumerate(found)
        for name in own
        if name in columns
    ]
    values, *places = zip(*cells, strict=True)
    matrix = sparse.csr_array((np.array(values, float), places))

    counts = np.where(is_plain, _COUNT_OF_A_PLAIN_PAIR, 1.0)
    one_fact, is_one_fact = _cross_fit(
        matrix, revises, counts * (revises | ~is_written), folds, 4.0
    )
    words_alone = matrix @ sparse.diags_array(
        [float(name not in OF_ONE_FACT_ONLY) for name in names]
    )
    replaces, odds = _cross_fit(words_alone, revises, counts * is_written, folds, 2.0)
    odds[(is_one_fact <= _MIN_ODDS_OF_ONE_FACT) | ~is_read] = -np.inf

    written = Counter(each["relation"] for each in sets.read_pairs() if each["lang"] == "en")
    measured = is_written & ~is_plain
    threshold = np.sort(odds[measured & ~revises])[-1 - int(_FALSE_MARKS * written["both-hold"])]
    one_fact[:, 0] -= _MIN_ODDS_OF_ONE_FACT
    replaces[:, 0] -= threshold
    figures = {
        "revisions marked": (odds[measured & revises] > threshold).sum() / written["revises"],
        "look-alikes marked": (odds[measured & ~revises] > threshold).sum() / written["both-hold"],
    }
    # A plain wording gets what lifts its worst example over each threshold, or keeps it below one.
    lifts = _MARGIN - np.column_stack([matrix @ one_fact[-1], words_alone @ replaces[-1]])
    plain: dict[str, list[float]] = {}
    for row, texts in sorted(enumerate(pairs), key=lambda each: not revises[each[0]]):
        if is_plain[row]:
            name = wording(*map(read_statement, texts))
            lift = np.maximum(lifts[row], plain.get(name, 0)).round(1).tolist()
            plain[name] = lift if revises[row] else _FOR_A_PLAIN_LOOK_ALIKE
    both = np.stack([one_fact, replaces], axis=-1).round(2).tolist()
    fitted = [
        {name: own for name, own in zip(names, rows, strict=True) if any(own)} for rows in both
    ]
    return [each | plain for each in fitted], figures
