"""Figures from held-out examples: each is judged by the weights that never saw its fold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks.fit.examples import AS_PUBLISHED, Example
from memory_adapters.engine.ranking.confidence import DEFAULT_MIN_CONFIDENCE, confidences
from memory_adapters.engine.ranking.model import Model
from memory_adapters.engine.ranking.network import Network

_TOP = 10
Table = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Outcome:
    example: Example
    is_right: NDArray[np.bool_]
    confidence: NDArray[np.float64]
    """Both in the order of the hits."""

    def recall(self, least: float, top: int = _TOP) -> float:
        found = self.is_right[self.confidence >= least][:top].sum()
        return found / len(self.example.question.evidence)


def judge(examples: Iterable[Example], models: Sequence[Model]) -> list[Outcome]:
    outcomes = []
    for example in examples:
        model = models[example.fold]
        scores = model.score(example.evidence.values)
        order = np.argsort(scores, kind="stable")[::-1]
        confidence = confidences(model, example.evidence, scores)
        outcomes.append(Outcome(example, example.is_right[order], confidence[order]))
    return outcomes


def _label(example: Example) -> str:
    return example.dataset + ("" if example.view == AS_PUBLISHED else f", {example.view}")


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def summary(outcomes: Iterable[Outcome], least: float = DEFAULT_MIN_CONFIDENCE) -> Table:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[_label(outcome.example)].append(outcome)
    return {label: _summarise(own, least) for label, own in sorted(groups.items())}


def _summarise(outcomes: Sequence[Outcome], least: float) -> dict[str, float]:
    cited = [each for each in outcomes if each.example.question.evidence]
    refused = [each for each in outcomes if not each.example.question.answerable]
    near = np.array([each.confidence[0] for each in refused if not each.example.is_off_topic])
    leads = np.array([each.confidence[0] for each in cited])[:, None] - near
    return {
        "questions": len(cited),
        "recall@10": _mean([each.recall(least) for each in cited]),
        "with min_confidence=0": _mean([each.recall(0) for each in cited]),
        "first is evidence": _mean([each.is_right[0] for each in cited]),
        "off-topic gets []": _mean(
            [each.confidence.max() < least for each in refused if each.example.is_off_topic]
        ),
        "near-miss AUC": _mean((np.sign(leads).ravel() + 1) / 2),
    }


def by_kind(outcomes: Iterable[Outcome]) -> Table:
    groups = defaultdict(list)
    for outcome in outcomes:
        example = outcome.example
        if example.view == AS_PUBLISHED and example.question.evidence:
            label = f"{example.dataset}, {example.question.kind}"
            groups[label].append(outcome.recall(DEFAULT_MIN_CONFIDENCE))
    return {
        label: {"questions": len(own), "recall@10": _mean(own)}
        for label, own in sorted(groups.items())
    }


def calibration(outcomes: Iterable[Outcome]) -> Table:
    """By the best hit's confidence: how many of the questions have evidence among the hits."""
    groups = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        question = outcome.example.question
        if question.evidence or not question.answerable:
            fifth = min(int(outcome.confidence[0] * 5), 4) / 5
            memories = np.exp(outcome.example.evidence["request.memories"][0])
            size = "under 100" if memories < 100 else "to 5,000" if memories < 5000 else "larger"
            groups[f"{fifth:.1f} to {fifth + 0.2:.1f}"][size].append(outcome.is_right[:_TOP].any())
    return {
        label: {size: _mean(own[size]) for size in ("under 100", "to 5,000", "larger")}
        for label, own in sorted(groups.items())
    }


def recalls(examples: Iterable[Example], networks: Sequence[Network]) -> dict[str, float]:
    """Recall@10 on each set as published, with no least confidence."""
    groups = defaultdict(list)
    for example in examples:
        if example.view == AS_PUBLISHED and example.question.evidence:
            best = np.argsort(networks[example.fold](example.evidence.values))[-_TOP:]
            found = example.is_right[best].sum() / len(example.question.evidence)
            groups[example.dataset].append(found)
    return {dataset: _mean(own) for dataset, own in sorted(groups.items())}


def markdown(title: str, table: Table) -> str:
    def cell(value: float) -> str:
        return str(value) if isinstance(value, int) else "" if np.isnan(value) else f"{value:.3f}"

    columns = list(next(iter(table.values())))
    rows = [[title, *columns], ["---"] * (len(columns) + 1)]
    rows += [[label, *map(cell, row.values())] for label, row in table.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
