import os
from pathlib import Path

import click

from memory_adapters.backends.embedders import choose_encoder
from memory_adapters.bench.answers import Examiner
from memory_adapters.bench.embedding_cache import CachingEncoder
from memory_adapters.bench.measures import measure
from memory_adapters.bench.prompts import best_prompter, measure_prompts
from memory_adapters.bench.readers import cases, plain_use
from memory_adapters.bench.report import json_lines, table_lines
from memory_adapters.bench.selection import select_datasets
from memory_adapters.bench.systems import DISTILLED, OPENERS, choose_systems
from memory_adapters.bench.trials import run_trials
from memory_adapters.cli.options import embedder_option, json_option
from memory_adapters.cli.output import progress_bar
from memory_adapters.distill.chat_endpoint import KEY_VARIABLE, ChatEndpoint
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, MULTILINGUAL_MODEL

_CACHE_NOTE = "Ingest time is not real: embeddings came from the cache where it had them."
_LABELS_NOTE = "This set was written and labelled by a language model."


@click.command("bench")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--dataset",
    "dataset_names",
    multiple=True,
    metavar="NAME",
    help="Only this one: everyday, locomo, longmemeval, beam, beam-100k, plain. May be repeated.",
)
@click.option(
    "--system",
    "system_names",
    multiple=True,
    type=click.Choice([*OPENERS, DISTILLED]),
    help="Only this one. May be repeated.  [default: all that can run here, but distilled]",
)
@click.option("--limit", type=click.IntRange(min=1), help="The most conversations of a data set.")
@click.option(
    "--cache",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep the embeddings in this file, for the next run.",
)
@embedder_option
@click.option(
    "--llm-url",
    metavar="URL",
    help=f"Also score answers from this OpenAI-compatible endpoint. Its key: ${KEY_VARIABLE}.",
)
@click.option("--llm-model", metavar="NAME", help="The model that answers, and that distils.")
@click.option("--judge-model", metavar="NAME", help="The model that judges.  [default: the same]")
@json_option
def command(
    paths: tuple[Path, ...],
    dataset_names: tuple[str, ...],
    system_names: tuple[str, ...],
    limit: int | None,
    cache: Path | None,
    embedder: str | None,
    llm_url: str | None,
    llm_model: str | None,
    judge_model: str | None,
    as_json: bool,
) -> None:
    """Measure recall and cost, beside BM25, cosine and Mem0.

    PATHS are files or folders of LoCoMo, LongMemEval, BEAM or cases like ours. The built-in
    everyday and plain-use sets need none. It all runs in temporary files, away from your memories.
    """
    if cache and embedder not in (None, "multilingual"):
        raise click.UsageError("--cache is for the default and the multilingual model.")
    examiner = _examiner(llm_url, llm_model, judge_model)
    encoder = (
        CachingEncoder(cache, MULTILINGUAL_MODEL if embedder else DEFAULT_MODEL)
        if cache
        else choose_encoder(embedder, None)
    )
    systems = choose_systems(system_names, encoder, examiner.answerer if examiner else None)
    for dataset, conversations in select_datasets(paths, dataset_names, limit).items():
        click.echo(f"{dataset}: {len(conversations)} conversations…", err=True)
        if dataset in cases.NAMES:
            adapter, prompter = best_prompter()
            figures = list(measure_prompts(conversations, encoder, list(systems), prompter))
            notes = [f"Measured in the prompt: only ours, through {adapter}, and cosine can be."]
            notes += ["No answers are scored on this set."] if examiner else []
        else:
            with progress_bar("questions") as show:
                trials = list(run_trials(conversations, systems, encoder, examiner, show))
            figures = list(measure(trials))
            notes = list(dict.fromkeys(trial.note for trial in trials if trial.note))
        if dataset in (plain_use.NAME, *cases.NAMES):
            notes.append(_LABELS_NOTE)
        if cache and dataset not in cases.NAMES:
            notes.append(_CACHE_NOTE)
        lay_out = json_lines if as_json else table_lines
        click.echo("\n".join(lay_out(dataset, figures, notes)))


def _examiner(url: str | None, model: str | None, judge_model: str | None) -> Examiner | None:
    if not (url or model or judge_model):
        return None
    if not (url and model):
        raise click.UsageError("To score answers, pass both --llm-url and --llm-model.")
    key = os.environ.get(KEY_VARIABLE)
    return Examiner(ChatEndpoint(url, model, key), ChatEndpoint(url, judge_model or model, key))
