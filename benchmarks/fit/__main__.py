"""Refits the ranker's weights, and prints figures that are cross-validated by conversation."""

from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.fit import diaries, fitting, held_out, lookups, measures, models, sets
from benchmarks.fit.chart import draw_recall
from benchmarks.fit.examples import AS_PUBLISHED, Examples, FittingEncoder, deal, store
from memory_adapters.bench.dataset import Conversation
from memory_adapters.bench.readers import cases, longmemeval, read_conversations
from memory_adapters.bench.readers.plain_use import read_plain_use
from memory_adapters.bench.report import table_lines
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, MULTILINGUAL_MODEL
from memory_adapters.engine.ranking.model import DEFAULT, KINDS, MULTILINGUAL, VECTORS, WORDS, Model

_MODELS = {
    WORDS: [DEFAULT_MODEL],
    DEFAULT: [DEFAULT_MODEL],
    MULTILINGUAL: [MULTILINGUAL_MODEL],
    VECTORS: [DEFAULT_MODEL, MULTILINGUAL_MODEL],
}
# The multilingual model is four times slower, and these would take it hours.
_TOO_LONG = ("BEAM", longmemeval.NAME, "prefeval", "locomoplus")
_NOT_REPORTED = (*cases.NAMES, sets.PAIRS, sets.PLAIN_PAIRS, diaries.NAME, lookups.NAME)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--cache", required=True, type=Path, help="A folder that keeps what was embedded.")
@click.option("--kind", "kinds", multiple=True, default=_MODELS, type=click.Choice(KINDS))
@click.option("--ablate", is_flag=True, help="Also fit without each group of signals in turn.")
@click.option(
    "--bench", is_flag=True, help="Also measure through the client, beside the baselines."
)
@click.option("--write", is_flag=True, help="Replace the weights in the package.")
@click.option("--chart", type=Path, help="With --bench, a PNG file for a chart of recall.")
def main(
    paths: tuple[Path, ...],
    cache: Path,
    kinds: tuple[str, ...],
    ablate: bool,
    bench: bool,
    write: bool,
    chart: Path | None,
) -> None:
    """Fit on the LoCoMo, LongMemEval, BEAM and MADial files in PATHS, and on the project's own
    sets. Any other set in PATHS is only measured."""
    cache.mkdir(exist_ok=True)
    conversations = list(gather(paths))
    for kind in kinds:
        sources = [source(conversations, cache, model) for model in _MODELS[kind]]
        first_parts, examples = models.measure_signals(kind, sources)
        weights, of_verifier = models.fit_rest(first_parts, examples)
        fitted = [Model.from_json(kind, each) for each in weights]
        table = {"recall@10": measures.recalls(examples.searches, [m.relevance for m in fitted])}
        table |= measures.shown(examples.blocks, [each.need for each in fitted])
        click.echo(measures.markdown(kind, table))
        click.echo(measures.markdown(kind, {"pairs": of_verifier}))
        if write:
            models.write(kind, weights[-1])
        if ablate:
            click.echo(measures.markdown("Fitted without", dict(ablation(examples))))
        if bench and kind in (DEFAULT, MULTILINGUAL):
            dealt = [
                each for each in sources[0].dealt if each.conversation.dataset not in _NOT_REPORTED
            ]
            figures = dict(held_out.bench(dealt, fitted, sources[0].encoder))
            for dataset, own in figures.items():
                click.echo("\n".join(table_lines(dataset, own, notes=[])))
            if chart and kind == DEFAULT:
                draw_recall(figures, chart)


def gather(paths: tuple[Path, ...]) -> Iterator[tuple[str, Conversation]]:
    """Each conversation, with how it was varied."""
    public = [
        each
        for path in paths
        for each in read_conversations(path)
        if each.dataset not in cases.NAMES
    ]
    haystacks = [each for each in public if each.dataset == longmemeval.NAME]
    yield from sets.everyday(cases.chats_of(haystacks))
    others = [*read_plain_use(), *diaries.make_diaries(), *lookups.make_lookups()]
    others += sets.pair_namespaces()
    others += [each for each in public if each.dataset != longmemeval.NAME]
    yield from ((AS_PUBLISHED, each) for each in (*others, *sets.with_shared_filler(haystacks)))


def source(conversations: list[tuple[str, Conversation]], cache: Path, model: str) -> models.Source:
    is_slow = model == MULTILINGUAL_MODEL
    dealt = [
        e
        for e in deal(conversations)
        if not (is_slow and e.conversation.dataset.startswith(_TOO_LONG))
    ]
    name = MULTILINGUAL if is_slow else DEFAULT
    found = models.Source(
        dealt, cache / f"{name}.db", FittingEncoder(cache / f"{name}-vectors.db", model)
    )
    store(*found)
    return found


def ablation(examples: Examples) -> Iterator[tuple[str, dict[str, float]]]:
    groups = dict.fromkeys(name.partition(".")[0] for name in examples.searches[0].signals.names)
    for group in ("nothing", *groups):
        yield (
            group,
            measures.recalls(examples.searches, fitting.fit_relevance(examples.searches, (group,))),
        )


if __name__ == "__main__":
    main()
