"""Draws evidence recall on each data set, beside the baselines."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Canvas

from memory_adapters.bench.measures import ALL, Figure

_BARS = {
    "ours": ("memory_adapters", "#1f6feb"),
    "bm25": ("BM25", "#8c959f"),
    "cosine": ("Cosine", "#d0d7de"),
}
_WIDTH = 0.27


def draw_recall(figures: Mapping[str, Sequence[Figure]], path: Path) -> None:
    canvas = Canvas(figsize=(7.2, 3.4), layout="constrained")
    axes, places = canvas.subplots(), np.arange(len(figures))
    for step, (system, (label, colour)) in enumerate(_BARS.items(), -1):
        wanted = system, "evidence_recall@10", ALL
        estimates = [
            each.estimate for own in figures.values() for each in own if each[:3] == wanted
        ]
        values, _, lows, highs = np.array(estimates, float).T
        bars = axes.bar(
            places + step * _WIDTH,
            values,
            _WIDTH,
            yerr=[values - lows, highs - values],
            label=label,
            color=colour,
            error_kw={"linewidth": 0.8},
        )
        axes.bar_label(bars, fmt="%.2f", fontsize="small")
    axes.set_xticks(places, list(figures))
    axes.set(ylabel="Evidence recall@10", ylim=(0, 1.08))
    axes.spines[["top", "right"]].set_visible(False)
    canvas.legend(frameon=False, loc="outside upper center", ncols=len(_BARS))
    canvas.savefig(path, dpi=110, metadata={"Software": None})
