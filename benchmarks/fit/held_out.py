"""Runs the `bench` command's trials, each conversation with the weights that never saw it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

from tqdm import tqdm

from benchmarks.fit.examples import assign_folds, namespace
from memory_adapters.bench.dataset import Conversation
from memory_adapters.bench.measures import Figure, measure
from memory_adapters.bench.systems import OPENERS, OURS, Opener
from memory_adapters.bench.systems.interface import System
from memory_adapters.bench.trials import run_trials
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.ranking import scoring
from memory_adapters.engine.ranking.model import Model

BASELINES = ("bm25", "cosine")


def bench(
    conversations: Sequence[Conversation], models: Sequence[Model], encoder: Encoder
) -> Iterator[tuple[str, list[Figure]]]:
    """Each data set's figures, through the public client. `models` are by fold."""
    folds = assign_folds(conversations)
    for dataset in dict.fromkeys(each.dataset for each in conversations):
        own = [each for each in conversations if each.dataset == dataset]
        ours = _opener_of_ours(iter([models[folds[namespace(each)]] for each in own]))
        systems = {OURS: ours, **{name: OPENERS[name] for name in BASELINES}}
        with patch.object(scoring, "load_model"):
            trials = run_trials(own, systems, encoder)
            done = list(tqdm(trials, dataset, len(own) * len(systems), disable=None))
        yield dataset, list(measure(done))


def _opener_of_ours(models: Iterator[Model]) -> Opener:
    """A system is opened for each conversation in turn, and ranks with the next model."""

    def open_next(folder: Path, encoder: Encoder) -> System:
        model = next(models)
        scoring.load_model = lambda kind: model
        return OPENERS[OURS](folder, encoder)

    return open_next
