"""Confidence intervals at 95%, a paired test, and the area under a ROC curve."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_Z = 1.959964
_RESAMPLES = 2_000


class Estimate(NamedTuple):
    value: float
    n: int
    low: float | None = None
    high: float | None = None


def share(outcomes: Sequence[bool]) -> Estimate:
    """With Wilson's interval, which holds near 0 and 1 too."""
    n, p = len(outcomes), sum(outcomes) / len(outcomes)
    centre = p + _Z**2 / (2 * n)
    spread = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
    scale = 1 + _Z**2 / n
    return Estimate(p, n, max(0, (centre - spread) / scale), min(1, (centre + spread) / scale))


def mean(values: Sequence[float]) -> Estimate:
    """With a seeded bootstrap interval; or none, if the values are all alike."""
    distinct, counts = np.unique(values, return_counts=True)
    n = len(values)
    if len(distinct) == 1:
        return Estimate(float(distinct[0]), n)
    draws = np.random.default_rng(0).multinomial(n, counts / n, _RESAMPLES)
    low, high = np.percentile(draws @ distinct / n, [2.5, 97.5])
    return Estimate(float(np.mean(values)), n, float(low), float(high))


def mcnemar(first: Sequence[bool], second: Sequence[bool]) -> float:
    """The exact two-sided p-value for two systems' successes on the same questions."""
    wins = [a for a, b in zip(first, second, strict=True) if a != b]
    fewer = min(sum(wins), len(wins) - sum(wins))
    return min(1.0, 2 * sum(math.comb(len(wins), k) for k in range(fewer + 1)) / (1 << len(wins)))


def auc(positives: Sequence[float], negatives: Sequence[float]) -> Estimate:
    """The chance that a positive scores above a negative, with Hanley and McNeil's interval."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(
        ordered, positives, "right"
    )
    m, n = len(positives), len(negatives)
    area = float(below.sum()) / (2 * m * n)
    variance = (
        area * (1 - area)
        + (m - 1) * (area / (2 - area) - area**2)
        + (n - 1) * (2 * area**2 / (1 + area) - area**2)
    ) / (m * n)
    if variance <= 0:
        return Estimate(area, m + n)
    spread = _Z * math.sqrt(variance)
    return Estimate(area, m + n, max(0, area - spread), min(1, area + spread))
