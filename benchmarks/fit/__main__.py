"""Refits the ranker's weights, and prints figures that are cross-validated by conversation."""

import json
import re
import tempfile
from pathlib import Path

import click

from benchmarks.fit import held_out, measures
from benchmarks.fit.chart import draw_recall
from benchmarks.fit.diaries import make_diaries
from benchmarks.fit.examples import Example, Extractor, store
from benchmarks.fit.fitting import QUICK_SCORE, fit_models, fit_scores
from benchmarks.fit.lookups import make_lookups
from memory_adapters.bench.dataset import Conversation
from memory_adapters.bench.embedding_cache import CachingEncoder
from memory_adapters.bench.readers import read_conversations
from memory_adapters.bench.readers.plain_use import read_plain_use
from memory_adapters.bench.report import table_lines
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.ranking.model import KINDS, TOKENS, WEIGHTS, Model

_GROUPS = (
    "words",
    "meaning",
    "tokens",
    "conversation",
    "speaker",
    "form",
    "time",
    "related",
    "request",
)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--cache", required=True, type=Path, help="A file that keeps the embeddings.")
@click.option("--kind", "kinds", multiple=True, default=KINDS, type=click.Choice(KINDS))
@click.option("--ablate", is_flag=True, help="Also fit without each group of signals in turn.")
@click.option("--write", is_flag=True, help="Replace the weights in the package.")
@click.option("--chart", type=Path, help="A PNG file for a chart of recall.")
def main(
    data: Path, cache: Path, kinds: tuple[str, ...], ablate: bool, write: bool, chart: Path | None
) -> None:
    """Fit on the LoCoMo, LongMemEval and BEAM files in DATA, and on the project's own sets."""
    reported = [*read_conversations(data), *read_plain_use()]
    conversations = [*reported, *make_diaries(), *make_lookups()]
    encoder = CachingEncoder(cache)
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "memories.db")
        store(conversations, database, encoder)
        extractor = Extractor(database, encoder)
        for kind in kinds:
            examples = list(extractor.examples(conversations, kind))
            models = fit_models(examples)
            click.echo(f"# {kind}\n\n{report(examples, models)}")
            if kind == TOKENS:
                bench(reported, models, encoder, chart)
                if ablate:
                    click.echo(ablation(examples))
            if write:
                write_model(models[-1], kind)


def report(examples: list[Example], models: list[Model]) -> str:
    outcomes = measures.judge(examples, models)
    tables = {
        "Set": measures.summary(outcomes),
        "Kind of question": measures.by_kind(outcomes),
        "Confidence, by memories stored": measures.calibration(outcomes),
    }
    return "\n".join(measures.markdown(title, table) for title, table in tables.items())


def bench(
    conversations: list[Conversation], models: list[Model], encoder: Encoder, chart: Path | None
) -> None:
    figures = {}
    for dataset, own in held_out.bench(conversations, models, encoder):
        click.echo("\n".join(table_lines(dataset, own, notes=[])))
        figures[dataset] = own
    if chart:
        draw_recall(figures, chart)


def ablation(examples: list[Example]) -> str:
    table = {}
    for group in ("nothing", *_GROUPS):
        table[group] = measures.recalls(examples, fit_scores(examples, (group,), QUICK_SCORE))
    return measures.markdown("Fitted without", table)


def write_model(model: Model, kind: str) -> None:
    text = json.dumps({part: each.to_json() for part, each in model._asdict().items()}, indent=1)
    one_line_a_signal = re.sub(r"\[[^]]*]", lambda row: json.dumps(json.loads(row[0])), text)
    (WEIGHTS / f"{kind}.json").write_text(one_line_a_signal + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
