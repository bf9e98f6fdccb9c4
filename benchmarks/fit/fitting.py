"""Fits the ranker's networks to examples: one for each fold, without it, and a last one on all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.fit import diaries, lookups, sets
from benchmarks.fit.examples import AS_PUBLISHED, FOLDS, Example
from benchmarks.fit.training import Lists, Settings, Slope, fit, logistic_slope, ranking_slope
from memory_adapters.bench.readers import cases, locomo, longmemeval, plain_use
from memory_adapters.engine.ranking.network import Network
from memory_adapters.engine.ranking.scoring import confidence_inputs
from memory_adapters.engine.ranking.signals import Signals

RELEVANCE = Settings(units=8, members=4, steps=1500, dropout=0.05, decay=0.0025)
NEED = Settings(units=8, members=3, steps=1200, dropout=0.05, decay=0.003)
# Without vectors, a longer fit leans on English forms and loses on other languages.
WORDS_RELEVANCE = replace(RELEVANCE, steps=600)
_LINK = Settings(units=6, steps=600, batch=64, decay=0.003)
_CONFIDENCE = Settings(units=4, members=2, batch=256, steps=700, rate=0.02, decay=0.001)
_SLACK = 20.0
# They tell whether a question can be answered, and only mislead as to which memory answers it.
_FOR_CONFIDENCE_ONLY = (
    "meaning.cosine",
    "words.count",
    "request.memories",
    "request.is_vague",
    "request.is_general",
    "request.is_small_talk",
)
_OFF_TOPIC_WEIGHT = 2.0
_MATCH = (
    "words.",
    "meaning.standard",
    "meaning.cosine",
    "meaning.whitened",
    "time.in_period",
    "conversation.words_",
    "conversation.meaning_",
)
_SETTING = (
    "request.",
    "scores.",
    "speaker.n",
    "speaker.assistant",
    "form.self",
    "form.you",
    "form.length",
)
FITTED_ON = (
    *cases.NAMES,
    sets.PAIRS,
    sets.PLAIN_PAIRS,
    plain_use.NAME,
    diaries.NAME,
    lookups.NAME,
    locomo.NAME,
    longmemeval.NAME,
    "madialen",
    "madialzh",
)
"""With BEAM. Any other set is only measured, since its licence may not allow more."""
# How much a set counts, where it is not 1.
_FOR_SEARCHES = {
    locomo.NAME: 2.5,
    "BEAM 100K": 2.0,
    cases.OTHER_LANGUAGES: 2.0,
    "madialzh": 2.0,
    "madialen": 1.5,
    diaries.NAME: 1.0,
    lookups.NAME: 0.4,
    sets.PAIRS: 0.2,
    sets.PLAIN_PAIRS: 0.1,
    cases.EVERYDAY: 0.5,
}
_FOR_BLOCKS = {
    cases.OTHER_LANGUAGES: 2.0,
    diaries.NAME: 0.4,
    lookups.NAME: 0.3,
    sets.PAIRS: 0.5,
    sets.PLAIN_PAIRS: 0.1,
    cases.EVERYDAY: 5.0,
}


def _weights(examples: Sequence[Example], shares: Mapping[str, float]) -> NDArray[np.float64]:
    """A set counts by the root of its size, so that the largest does not drown the others."""
    sizes = Counter(each.dataset for each in examples)
    return np.array(
        [
            (each.dataset in FITTED_ON or each.dataset.startswith("BEAM"))
            * sizes[each.dataset] ** -0.5
            * shares.get(each.dataset, 1)
            * (1 if each.view == AS_PUBLISHED else 0.5)
            for each in examples
        ]
    )


def _fit_folds(
    examples: Sequence[Example],
    targets: Sequence[NDArray],
    weights: NDArray[np.float64],
    slope: Slope,
    settings: Settings,
    without: tuple[str, ...] = (),
) -> list[Network]:
    """Signals whose names start with any of `without` get no weight."""
    names = examples[0].signals.names
    kept = np.array([not name.startswith(without) for name in names])
    shape = len(examples), max(map(len, targets))
    values = np.zeros((*shape, kept.sum()), np.float32)
    is_real, padded = np.zeros(shape, np.bool_), np.zeros(shape, np.float32)
    for row, (example, own) in enumerate(zip(examples, targets, strict=True)):
        values[row, : len(own)] = example.signals.values[kept].T
        is_real[row, : len(own)], padded[row, : len(own)] = True, own
    folds = np.array([each.fold for each in examples])
    names = tuple(np.array(names)[kept].tolist())
    return [
        fit(Lists(names, values, is_real, padded, weights * (folds != fold)), slope, settings)
        for fold in range(FOLDS + 1)
    ]


def inputs_for(network: Network, signals: Signals) -> Signals:
    return Signals(network.names, signals.values[[signals.names.index(n) for n in network.names]])


def fit_relevance(
    examples: Sequence[Example], without: tuple[str, ...] = (), settings: Settings = RELEVANCE
) -> list[Network]:
    examples = [each for each in examples if each.is_right.any()]
    targets = [each.is_right / len(each.question.evidence) for each in examples]
    weights = _weights(examples, _FOR_SEARCHES)
    slope, without = ranking_slope(_SLACK), (*without, *_FOR_CONFIDENCE_ONLY)
    return [
        _widened(each, examples[0].signals.names)
        for each in _fit_folds(examples, targets, weights, slope, settings, without)
    ]


def fit_need(
    examples: Sequence[Example], without: tuple[str, ...] = (), settings: Settings = NEED
) -> list[Network]:
    examples = [each for each in examples if each.question.evidence or each.is_off_topic]
    weights = _weights(examples, _FOR_BLOCKS)
    return _fit_folds(
        examples, [each.is_right for each in examples], weights, logistic_slope, settings, without
    )


def fit_link(examples: Sequence[Example]) -> list[Network]:
    weights = _weights(examples, {})
    return _fit_folds(
        examples, [each.is_right for each in examples], weights, logistic_slope, _LINK
    )


def fit_confidence(
    examples: Sequence[Example], relevance: Sequence[Network]
) -> dict[str, list[Network]]:
    """They learn from held-out scores, which are what they will meet in use."""
    own = relevance[0].names
    names = (
        *own,
        *(f"{part}.{name}" for part in ("peak", "named") for name in own),
        "scores.best",
        "scores.best_share",
    )
    summaries = [
        replace(
            each,
            signals=Signals(
                names, confidence_inputs(each.signals, relevance[each.fold](each.signals.values))
            ),
        )
        for each in examples
        # A request that only a standing fact bears on is a block's job, and looks off-topic.
        if (each.question.evidence and each.question.kind != "implicit")
        or not each.question.answerable
    ]
    # A fit must not learn how one set words its questions, so most inputs get no weight.
    used = (
        *_MATCH,
        *_SETTING,
        *(f"{part}.{name}" for part in ("peak", "named") for name in _MATCH),
    )
    without = tuple(name for name in names if not name.startswith(used))

    def fitted(
        cases: Sequence[Example], targets: Sequence[bool], weight_of_false: float
    ) -> list[Network]:
        weights = _weights(cases, {}) * np.where(targets, 1, weight_of_false)
        found = _fit_folds(
            cases, np.array(targets)[:, None], weights, logistic_slope, _CONFIDENCE, without
        )
        return [_widened(each, names) for each in found]

    on_topic = [each for each in summaries if not each.is_off_topic]
    return {
        "on_topic": fitted(
            summaries, [not each.is_off_topic for each in summaries], _OFF_TOPIC_WEIGHT
        ),
        "answerable": fitted(on_topic, [each.question.answerable for each in on_topic], 1),
    }


def _widened(network: Network, names: tuple[str, ...]) -> Network:
    """The same network, with weights of 0 for the further names."""
    places = np.array([[name == own for name in names] for own in network.names], np.float64)
    return replace(
        network, names=names, direct=network.direct @ places, inner=network.inner @ places
    )
