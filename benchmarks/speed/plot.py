"""Draws latency against size."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from benchmarks.speed.contestants import BARE, OURS


def plot_latency(medians, path):
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for each in dict.fromkeys(contestant for contestant, _ in medians):
        points = [(size, median) for (own, size), median in medians.items() if own is each]
        style = {OURS: {"linewidth": 3}, BARE: {"color": "grey", "linestyle": ":"}}.get(each, {})
        axes.loglog(*zip(*points, strict=True), marker="o", label=each.title, **style)
    axes.set(xlabel="Memories in one namespace", ylabel="Query p50, ms, embedding included")
    axes.set_xticks(sorted({size for _, size in medians}))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=110, metadata={"Software": None})
