"""Fits the ranker's three networks to examples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.fit.examples import AS_PUBLISHED, FOLDS, Example
from benchmarks.fit.training import Lists, Settings, fit, logistic_slope, ranking_slope
from memory_adapters.engine.ranking.confidence import question_inputs
from memory_adapters.engine.ranking.model import Model
from memory_adapters.engine.ranking.network import Network

_SCORE = Settings(units=8, members=3, steps=1200, dropout=0.1, decay=0.0015)
QUICK_SCORE = replace(_SCORE, members=1)
_SLACK = 10.0
_ON_TOPIC = Settings(units=4, members=2, batch=256, steps=700, rate=0.02, decay=0.0005)
_ANSWERABLE = replace(_ON_TOPIC, decay=0.005)
_MADE_UP_SHARE = 0.4
_OFF_TOPIC_WEIGHT = 1.5


def _weights(examples: Sequence[Example]) -> NDArray[np.float64]:
    """A set counts by the root of its size, so that the largest does not drown the others."""
    sizes = Counter(example.dataset for example in examples)
    return np.array(
        [
            sizes[each.dataset] ** -0.5
            * (1 if each.view == AS_PUBLISHED else 0.5)
            * (_MADE_UP_SHARE if each.is_made_up else 1)
            for each in examples
        ]
    )


def _folds(examples: Sequence[Example]) -> NDArray[np.int64]:
    return np.array([example.fold for example in examples])


def fit_scores(
    examples: Sequence[Example], without: tuple[str, ...] = (), settings: Settings = _SCORE
) -> list[Network]:
    """One network for each fold, fitted on the other folds, and a last one fitted on all.

    Signals whose names start with any of `without` get no weight.
    """
    examples = [example for example in examples if example.is_right.any()]
    names = examples[0].evidence.names
    shape = len(examples), max(len(example.is_right) for example in examples)
    values = np.zeros((*shape, len(names)), np.float32)
    is_real, targets = np.zeros(shape, np.bool_), np.zeros(shape, np.float32)
    for row, example in enumerate(examples):
        size = len(example.is_right)
        values[row] = example.evidence.values[:, 0]
        values[row, :size], is_real[row, :size] = example.evidence.values.T, True
        targets[row, :size] = example.is_right / len(example.question.evidence)
    kept = np.array([not name.startswith(without) for name in names])
    values *= kept
    weights, folds = _weights(examples), _folds(examples)
    networks = [
        fit(
            Lists(names, values, is_real, targets, weights * (folds != fold)),
            ranking_slope(_SLACK),
            settings,
        )
        for fold in range(FOLDS + 1)
    ]
    return [replace(each, direct=each.direct * kept, inner=each.inner * kept) for each in networks]


def fit_models(examples: Sequence[Example]) -> list[Model]:
    """As `fit_scores`, with the networks for confidence too."""
    scores = fit_scores(examples)
    examples = [each for each in examples if each.question.evidence or not each.question.answerable]
    # Confidence learns from held-out scores, which are what it will meet in use.
    inputs = [
        question_inputs(each.evidence, scores[each.fold](each.evidence.values)) for each in examples
    ]
    names = tuple(inputs[0])
    values = np.array([[list(each.values())] for each in inputs], np.float32)
    answerable = np.array([each.question.answerable for each in examples])
    off_topic = np.array([each.is_off_topic for each in examples])
    weights = _weights(examples) * np.where(off_topic, _OFF_TOPIC_WEIGHT, 1)
    folds = _folds(examples)

    def chance(of: NDArray[np.bool_], among: NDArray[np.bool_], settings: Settings) -> Network:
        targets = of[:, None].astype(np.float32)
        lists = Lists(names, values, np.ones(targets.shape, np.bool_), targets, weights * among)
        return fit(lists, logistic_slope, settings)

    return [
        Model(
            score,
            chance(~off_topic, (folds != fold) & (answerable | off_topic), _ON_TOPIC),
            chance(answerable, (folds != fold) & ~off_topic, _ANSWERABLE),
        )
        for fold, score in enumerate(scores)
    ]
