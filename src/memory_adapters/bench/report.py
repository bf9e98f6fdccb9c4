"""Lays figures out as a table, or as JSON lines."""

import json
from collections.abc import Iterator, Sequence

from memory_adapters.bench.measures import ALL, Figure
from memory_adapters.bench.statistics import Estimate
from memory_adapters.core.escaping import one_line


def json_lines(dataset: str, figures: Sequence[Figure], notes: Sequence[str]) -> Iterator[str]:
    for system, measure, kind, estimate in figures:
        names = {"dataset": dataset, "system": system, "measure": measure, "kind": kind}
        yield json.dumps(names | estimate._asdict())
    for note in notes:
        yield json.dumps({"dataset": dataset, "note": note})


def table_lines(dataset: str, figures: Sequence[Figure], notes: Sequence[str]) -> Iterator[str]:
    """A column for each system, a row for each measure, and indented rows for its kinds."""
    systems = list(dict.fromkeys(figure.system for figure in figures))
    cells: dict[tuple[str, str], dict[str, Estimate]] = {}
    for figure in figures:
        cells.setdefault((figure.measure, figure.kind), {})[figure.system] = figure.estimate
    rows = [[dataset, "n", *systems]]
    for (measure, kind), estimates in cells.items():
        label = measure.replace("_", " ") if kind == ALL else f"  {one_line(kind)}"
        n = next(iter(estimates.values())).n
        rows.append([label, str(n), *(_cell(measure, estimates.get(name)) for name in systems)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    yield from (f"Note: {note}" for note in notes)
    yield ""


def _cell(measure: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    value, _, low, high = estimate
    if low is not None:
        return f"{value:.3f} [{low:.2f}, {high:.2f}]"
    if isinstance(value, int) or value >= 100:
        return f"{value:,.0f}"
    return f"{value:.2g}" if measure == "mcnemar_p" else f"{value:.3f}"
