"""Turns one data set's trials into figures."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from memory_adapters.bench.statistics import Estimate, auc, mcnemar, mean, share
from memory_adapters.bench.systems import OURS
from memory_adapters.bench.trials import Outcome, Trial
from memory_adapters.distill.chat_endpoint import Usage

ALL = "all"
_SESSIONS_AT = 5
_NEAR_MISSES = ("unanswerable", "near-miss")


class Figure(NamedTuple):
    system: str
    measure: str
    kind: str
    estimate: Estimate


def evidence_recall(outcome: Outcome, turns: Sequence[int] | None = None) -> float | None:
    evidence = outcome.question.evidence
    found = evidence.intersection(outcome.turns if turns is None else turns)
    return len(found) / len(evidence) if evidence else None


def _finds_all_sessions(outcome: Outcome) -> bool | None:
    wanted = outcome.question.sessions
    return wanted.issubset(outcome.sessions[:_SESSIONS_AT]) if wanted else None


def _puts_current_first(outcome: Outcome) -> bool | None:
    stale, current = outcome.question.stale, outcome.question.current
    if not (stale and current):
        return None
    return next((turn in current for turn in outcome.turns if turn in stale | current), False)


# Each gives None for a question that it does not apply to.
_BY_KIND: dict[str, Callable[[Outcome], float | bool | None]] = {
    "evidence_recall@10": evidence_recall,
    "session_recall_all@5": _finds_all_sessions,
    "abstention_on_answerable": lambda o: not o.turns if o.question.answerable else None,
    "abstention_on_unanswerable": lambda o: None if o.question.answerable else not o.turns,
    "answer_match": lambda o: o.grade.matches if o.grade else None,
    "answer_f1": lambda o: o.grade.f1 if o.grade else None,
    "answer_judged_right": lambda o: bool(o.grade.judged_right) if o.grade else None,
}
_OVERALL: dict[str, Callable[[Outcome], float | bool | None]] = {
    "recall_without_abstention": lambda o: evidence_recall(o, o.turns_without_abstention),
    "current_above_stale": _puts_current_first,
}


def measure(trials: Sequence[Trial]) -> Iterator[Figure]:
    """The figures of each system, and of each against ours."""
    ours = _outcomes([trial for trial in trials if trial.system == OURS])
    for system in dict.fromkeys(trial.system for trial in trials):
        own = [trial for trial in trials if trial.system == system]
        rows = [*_quality(own), *_ledger(own)]
        if ours and system != OURS:
            rows += _against(ours, _outcomes(own))
        yield from (Figure(system, *row) for row in rows)


_Row = tuple[str, str, Estimate]


def _outcomes(trials: Sequence[Trial]) -> list[Outcome]:
    return [outcome for trial in trials for outcome in trial.outcomes]


def _quality(trials: Sequence[Trial]) -> Iterator[_Row]:
    outcomes = _outcomes(trials)
    kinds = sorted({outcome.question.kind for outcome in outcomes})
    for name, score in (_BY_KIND | _OVERALL).items():
        for kind in [ALL, *kinds] if name in _BY_KIND else [ALL]:
            scores = [
                score(outcome) for outcome in outcomes if kind in (ALL, outcome.question.kind)
            ]
            if values := [value for value in scores if value is not None]:
                is_yes_or_no = isinstance(values[0], bool)
                yield name, kind, share([*map(bool, values)]) if is_yes_or_no else mean(values)
    abstentions = [abstained for trial in trials for abstained in trial.off_topic_abstentions]
    yield "abstention_on_off_topic", ALL, share(abstentions)
    answerable = [outcome.confidence for outcome in outcomes if outcome.question.answerable]
    near = [outcome.confidence for outcome in outcomes if outcome.question.kind in _NEAR_MISSES]
    if answerable and near:
        yield "near_miss_auc", ALL, auc(answerable, near)


def _ledger(trials: Sequence[Trial]) -> Iterator[_Row]:
    outcomes = _outcomes(trials)
    usage = sum((trial.usage for trial in trials), Usage())
    by_conversation = {
        "llm_calls": usage.calls,
        "llm_tokens": usage.tokens,
        **{name: sum(trial.counts[name] for trial in trials) for name in trials[0].counts},
        "ingest_seconds": sum(trial.ingest_seconds for trial in trials),
        "disk_megabytes": sum(trial.disk_bytes for trial in trials) / 1e6,
    }
    milliseconds = [outcome.seconds * 1000 for outcome in outcomes]
    by_question = {
        "query_p50_ms": float(np.percentile(milliseconds, 50)),
        "query_p95_ms": float(np.percentile(milliseconds, 95)),
        "context_tokens": float(np.mean([outcome.context_tokens for outcome in outcomes])),
    }
    groups = [(by_conversation, len(trials)), (by_question, len(outcomes))]
    if grades := [outcome.grade for outcome in outcomes if outcome.grade]:
        grading = sum((grade.usage for grade in grades), Usage())
        by_grade: dict[str, float] = {
            "grading_llm_calls": grading.calls,
            "grading_llm_tokens": grading.tokens,
            "unclear_verdicts": sum(grade.judged_right is None for grade in grades),
        }
        groups.append((by_grade, len(grades)))
    for values, n in groups:
        yield from ((name, ALL, Estimate(value, n)) for name, value in values.items())


def _against(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> Iterator[_Row]:
    both = zip(map(evidence_recall, ours), map(evidence_recall, theirs), strict=True)
    if pairs := [(a, b) for a, b in both if a is not None and b is not None]:
        yield "our_lead_in_recall", ALL, mean([a - b for a, b in pairs])
        p_value = mcnemar([a == 1 for a, _ in pairs], [b == 1 for _, b in pairs])
        yield "mcnemar_p", ALL, Estimate(p_value, len(pairs))
