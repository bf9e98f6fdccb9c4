"""Figures from held-out examples: each is judged by the weights that never saw its fold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.fit.examples import AS_PUBLISHED, Example
from benchmarks.fit.fitting import inputs_for
from memory_adapters.engine.needs import MIN_WORTH, cost_in_chars, worth
from memory_adapters.engine.ranking.network import Network, chance

_TOP, _CHARS_IN_THE_BUDGET = 10, 2_900
Table = dict[str, dict[str, float]]


def _outputs(example: Example, networks: Sequence[Network]) -> np.ndarray:
    network = networks[example.fold]
    return network(inputs_for(network, example.signals).values)


def _means(groups: dict[str, list[float]]) -> dict[str, float]:
    return {name: float(np.mean(own)) for name, own in sorted(groups.items())}


def recalls(examples: Iterable[Example], relevance: Sequence[Network]) -> dict[str, float]:
    """Recall@10 on each set as published, with no least confidence."""
    groups = defaultdict(list)
    for each in examples:
        if each.view == AS_PUBLISHED and each.question.evidence:
            best = np.argsort(_outputs(each, relevance))[-_TOP:]
            groups[each.dataset].append(each.is_right[best].sum() / len(each.question.evidence))
    return _means(groups)


def shown(examples: Iterable[Example], need: Sequence[Network], least: float = MIN_WORTH) -> Table:
    """About what a block would show, before any later turn is brought in."""
    shares, sizes = defaultdict(list), defaultdict(list)
    for each in examples:
        if each.view == AS_PUBLISHED and each.question.evidence:
            worths = worth(chance(_outputs(each, need)), each.chars)
            order = np.argsort(-worths)[: (worths >= least).sum()]
            spent = cost_in_chars(each.chars[order]).cumsum()
            order = order[spent <= _CHARS_IN_THE_BUDGET]
            shares[each.dataset].append(each.is_right[order].sum() / len(each.question.evidence))
            sizes[each.dataset].append(cost_in_chars(each.chars[order]).sum())
    return {"shown": _means(shares), "characters": _means(sizes)}


def markdown(title: str, table: Table) -> str:
    columns = list(next(iter(table.values())))
    rows = [[title, *columns], ["---"] * (len(columns) + 1)]
    rows += [
        [label, *(f"{value:.{0 if value > 10 else 3}f}" for value in row.values())]
        for label, row in table.items()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
