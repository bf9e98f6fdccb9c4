"""Fits a network by gradient descent, in NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from memory_adapters.engine.ranking.network import Network

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Settings:
    units: int = 16
    steps: int = 800
    batch: int = 32
    rate: float = 0.01
    decay: float = 0.003
    dropout: float = 0.0
    members: int = 1
    """How many networks are fitted from different starts, and averaged."""


@dataclass(frozen=True)
class Lists:
    """Lists of cases, padded to one length. Each array's first two axes are list and case."""

    names: tuple[str, ...]
    values: Array
    is_real: NDArray[np.bool_]
    targets: Array
    weights: NDArray[np.float64]
    """How often each list is drawn."""


Slope = Callable[[Array, Array, NDArray[np.bool_]], Array]
"""From outputs, targets and `is_real` to the loss's gradient by the outputs."""


def ranking_slope(slack: float) -> Slope:
    """Of log(1 + Σ exp(wrong - right) / slack) for each right case.

    Right cases do not compete with each other, and the slack cares less for first place than for
    a place near the top.
    """

    def slope(outputs: Array, targets: Array, is_real: NDArray[np.bool_]) -> Array:
        odds = np.exp(np.maximum(outputs - outputs.max(axis=1, keepdims=True), -40))
        wrong = odds * (is_real & (targets == 0)) / slack
        total = wrong.sum(axis=1, keepdims=True)
        pull = targets / (odds + total)
        return wrong * pull.sum(axis=1, keepdims=True) - pull * total

    return slope


def logistic_slope(outputs: Array, targets: Array, is_real: NDArray[np.bool_]) -> Array:
    return (1 / (1 + np.exp(-outputs.clip(-30, 30))) - targets) * is_real


def fit(lists: Lists, slope: Slope, settings: Settings) -> Network:
    members = [_fit_one(lists, slope, settings, seed) for seed in range(settings.members)]
    return Network(
        lists.names,
        direct=np.mean([each.direct for each in members], axis=0),
        inner=np.concatenate([each.inner for each in members]),
        offsets=np.concatenate([each.offsets for each in members]),
        outer=np.concatenate([each.outer for each in members]) / len(members),
        bias=float(np.mean([each.bias for each in members])),
    )


def _fit_one(lists: Lists, slope: Slope, settings: Settings, seed: int) -> Network:
    chance = np.random.default_rng(seed)
    chances = lists.weights / lists.weights.sum()
    drawn = chance.choice(len(chances), 600, p=chances)
    sample = lists.values[drawn][lists.is_real[drawn]]
    centre, scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 0.05)
    scale = np.where(np.isin(sample, (0, 1)).all(axis=0), np.maximum(scale, 0.3), scale)
    signals, units = len(lists.names), settings.units
    start = [
        np.zeros(signals),
        chance.normal(0, 0.5 / signals**0.5, (signals, units)),
        chance.normal(0, 0.3, units),
        chance.normal(0, 0.1, units),
        np.zeros(1),
    ]
    parameters = direct, inner, offsets, outer, bias = [each.astype("f4") for each in start]
    decays = settings.decay * np.array([1, 1, 0, 1, 0], "f4")
    optimiser = _Adam(parameters, settings)
    for batch in chance.choice(len(chances), (settings.steps, settings.batch), p=chances):
        values = ((lists.values[batch] - centre) / scale).reshape(-1, signals)
        if settings.dropout:
            kept = chance.random((len(batch), 1, signals)) >= settings.dropout
            values = values.reshape(len(batch), -1, signals) * (
                kept / np.float32(1 - settings.dropout)
            )
            values = values.reshape(-1, signals)
        hidden = np.tanh(values @ inner + offsets)
        outputs = values @ direct + hidden @ outer + bias
        by_output = slope(
            outputs.reshape(len(batch), -1), lists.targets[batch], lists.is_real[batch]
        )
        by_output = by_output.reshape(-1).astype(np.float32) / len(batch)
        by_unit = by_output[:, None] * outer * (1 - hidden**2)
        gradients = [
            by_output @ values,
            values.T @ by_unit,
            by_unit.sum(axis=0),
            by_output @ hidden,
            by_output.sum(keepdims=True),
        ]
        optimiser.step([g + d * p for g, d, p in zip(gradients, decays, parameters, strict=True)])
    direct, inner, offsets, outer, bias = optimiser.averages
    direct, inner = direct / scale, inner.T / scale
    return Network(
        lists.names,
        direct,
        inner,
        offsets - inner @ centre,
        outer,
        float(bias[0] - direct @ centre),
    )


class _Adam:
    """Updates in place, and averages the second half of the steps to smooth out their noise."""

    def __init__(self, parameters: Sequence[Array], settings: Settings) -> None:
        self._parameters, self._settings, self._steps = parameters, settings, 0
        self._means = [np.zeros_like(each) for each in parameters]
        self._squares = [np.zeros_like(each) for each in parameters]
        self.averages = [np.zeros(each.shape) for each in parameters]

    def step(self, gradients: Sequence[Array]) -> None:
        self._steps += 1
        rate = self._settings.rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        averaged = max(self._steps - self._settings.steps // 2, 1)
        for parameter, gradient, mean, square, average in zip(
            self._parameters, gradients, self._means, self._squares, self.averages, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
            average += (parameter - average) / averaged


def fit_linear(
    features: Any,
    labels: NDArray[np.int64],
    penalty: float,
    counts: Array | None = None,
) -> tuple[Array, Array]:
    """Multinomial logistic regression: a column of weights and a bias for each label.

    `counts` says how much each case counts.
    """
    targets = np.eye(labels.max() + 1)[labels]
    counts = np.ones((len(labels), 1)) if counts is None else counts[:, None]
    shape = features.shape[1] + 1, targets.shape[1]

    def loss(flat: Array) -> tuple[float, Array]:
        weights, bias = flat.reshape(shape)[:-1], flat.reshape(shape)[-1]
        logs = log_softmax(features @ weights + bias, axis=1)
        errors = (np.exp(logs) - targets) * counts
        slope = np.vstack([features.T @ errors + penalty * weights, errors.sum(axis=0)])
        return penalty / 2 * (weights**2).sum() - (logs * targets * counts).sum(), slope.ravel()

    best = minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B").x.reshape(shape)
    return best[:-1], best[-1]
