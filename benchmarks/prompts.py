"""What reaches the model on the held-out everyday cases: against the budget, and in each framework.

python -m benchmarks.prompts LONGMEMEVAL [--plot FILE] [--frameworks]
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click
from matplotlib.figure import Figure as Canvas

from memory_adapters import Client
from memory_adapters.bench import prompts
from memory_adapters.bench.embedding_cache import CachingEncoder
from memory_adapters.bench.measures import ALL, Figure
from memory_adapters.bench.readers.cases import EVERYDAY
from memory_adapters.bench.report import table_lines
from memory_adapters.bench.selection import select_datasets
from tests.support.drivers import driver_for, text_in

_TOKENS, _CHARS = (150, 250, 400, 550, 750, 1_000, 1_500), (400, 650, 1_200, 1_800, 2_300, 3_600)
_FRAMEWORKS = ("langchain", "langgraph", "crewai", "autogen", "llamaindex")


def through(framework: str) -> prompts.Prompter:
    """The framework's real OpenAI client, against a local mock."""
    driver = driver_for(framework)

    def prompt(keywords: Mapping[str, Any], messages: prompts.Messages) -> str:
        *history, last = messages
        return text_in(
            driver.prompts(driver.adapter(**keywords), last["content"], history=history)[0]
        )

    return prompt


def point(figures: Iterable[Figure]) -> tuple[float, float]:
    values = {(each.measure, each.kind): each.estimate.value for each in figures}
    return values["characters", "with evidence"], values["shown", ALL]


@click.command()
@click.argument("longmemeval", type=click.Path(exists=True, path_type=Path))
@click.option("--cache", required=True, type=Path, help="A file that keeps the embeddings.")
@click.option("--plot", type=Path, help="A PNG file for shown against characters.")
@click.option("--frameworks", is_flag=True, help="Also go through each framework's own agent.")
def main(longmemeval: Path, cache: Path, plot: Path | None, frameworks: bool) -> None:
    encoder, cases = CachingEncoder(cache), select_datasets([longmemeval], ["everyday"])[EVERYDAY]
    root = Client(backend=":memory:", embedder=encoder)
    clients = [root.for_user(case.name) for case in cases]
    for case, client in zip(cases, clients, strict=True):
        client.store_many(case.items)

    def ours(name: str, prompter: prompts.Prompter, **keywords: Any) -> list[Figure]:
        pairs = zip(cases, clients, strict=True)
        outcomes = [each for pair in pairs for each in prompts.ours(*pair, prompter, **keywords)]
        return list(prompts.figures(name, outcomes))

    if frameworks:
        figures = [each for name in _FRAMEWORKS for each in ours(name, through(name))]
        click.echo("\n".join(table_lines(EVERYDAY, figures, notes=[])))
    if plot:
        rival = (
            [each for case in cases for each in prompts.cosine(case, encoder, n)] for n in _CHARS
        )
        curves = {
            "memory_adapters": [
                point(ours("", prompts.through_agent_memory, max_tokens=n)) for n in _TOKENS
            ],
            "Cosine to the last three messages": [
                point(prompts.figures("", each)) for each in rival
            ],
        }
        for name, points in curves.items():
            click.echo(
                f"{name}: {', '.join(f'{share:.3f} in {chars:,.0f}' for chars, share in points)}"
            )
        draw(curves, plot)


def draw(curves: Mapping[str, list[tuple[float, float]]], path: Path) -> None:
    canvas = Canvas(figsize=(7.2, 3.6), layout="constrained")
    axes = canvas.subplots()
    for (name, points), colour in zip(curves.items(), ("#1f6feb", "#8c959f"), strict=True):
        axes.plot(*zip(*points, strict=True), marker="o", label=name, color=colour)
    default = curves["memory_adapters"][_TOKENS.index(1_000)]
    axes.annotate("default", default, (0, 8), textcoords="offset points", ha="center")
    axes.set(
        xlabel="Characters added to the prompt, mean",
        ylabel="Needed memories shown",
        xlim=0,
        ylim=(0.4, 1),
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    canvas.savefig(path, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
