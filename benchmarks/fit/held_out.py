"""Runs the `bench` command's trials, each conversation with the weights that never saw it."""

from collections.abc import Iterator, Sequence

from tqdm import tqdm

from benchmarks.fit.examples import AS_PUBLISHED, Stored
from benchmarks.fit.models import using
from memory_adapters.bench.measures import Figure, measure
from memory_adapters.bench.systems import OPENERS, OURS
from memory_adapters.bench.trials import run_trials
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.ranking.model import Model

SYSTEMS = {name: OPENERS[name] for name in (OURS, "bm25", "cosine")}


def bench(
    dealt: Sequence[Stored], models: Sequence[Model], encoder: Encoder
) -> Iterator[tuple[str, list[Figure]]]:
    """Each data set's figures, through the public client. `models` are by fold."""
    published = [each for each in dealt if each.view == AS_PUBLISHED]
    for dataset in dict.fromkeys(each.conversation.dataset for each in published):
        own = [each for each in published if each.conversation.dataset == dataset]
        trials, done = run_trials([each.conversation for each in own], SYSTEMS, encoder), []
        for each in tqdm(own, dataset, disable=None):
            with using(models[each.fold]):
                done += [next(trials) for _ in SYSTEMS]
        yield dataset, list(measure(done))
