"""Fits all the parts of one kind of embedder's weights, and writes them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.fit import fitting
from benchmarks.fit.acts import fit_acts, fit_bearing
from benchmarks.fit.examples import Examples, Stored, extract
from benchmarks.fit.revisions import fit_verifier
from memory_adapters.engine.embedding.interface import Encoder, Vectors, WordsOnly
from memory_adapters.engine.ranking import model as shipped
from memory_adapters.engine.ranking.acts import ActClassifier
from memory_adapters.engine.ranking.model import NETWORKS, VECTORS, WEIGHTS, WORDS, Model


class Source(NamedTuple):
    """Conversations, and the database in which one encoder has stored them."""

    dealt: Sequence[Stored]
    database: Path
    encoder: Encoder


class _Unknown:
    """One of our models, as a stand-in for an embedder that we know nothing about."""

    name = "unknown"

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self._encoder.encode_queries(texts)


@contextmanager
def using(model: Model, otherwise: Model | None = None) -> Iterator[None]:
    """Ranks with these weights in place of the shipped ones of their kind."""
    load = shipped.load_model
    with patch.object(
        shipped, "load_model", lambda kind: model if kind == model.kind else otherwise or load(kind)
    ):
        yield


def measure_signals(kind: str, sources: Sequence[Source]) -> tuple[dict[str, Any], Examples]:
    """The parts of the weights that signals depend on, and the examples for the others."""

    def provisional(kind: str) -> tuple[dict[str, Any], Model]:
        acts, centre = fit_acts(kind, sources[0].encoder)
        bearing = fit_bearing(kind, sources[0].encoder, centre)
        arrays = (np.array(each, np.float32) for each in (centre, bearing))
        unfitted = dict.fromkeys((*NETWORKS, "revision"))
        model = Model(kind, *arrays, ActClassifier.from_json(acts), **unfitted)
        return {"centre": centre, "bearing": bearing, "acts": acts}, model

    (first_parts, model), examples = provisional(kind), Examples()
    with using(model, provisional(WORDS)[1]):
        for dealt, database, encoder in sources:
            seen_as = {WORDS: WordsOnly(), VECTORS: _Unknown(encoder)}.get(kind, encoder)
            for name, own in vars(extract(dealt, database, seen_as)).items():
                getattr(examples, name).extend(own)
    return first_parts, examples


def fit_rest(
    first_parts: dict[str, Any], examples: Examples
) -> tuple[list[dict[str, Any]], dict[str, float]]:
    """The stored weights, without each fold and then with all; and the verifier's figures."""
    has_vectors = "meaning.cosine" in examples.searches[0].signals.names
    settings = fitting.RELEVANCE if has_vectors else fitting.WORDS_RELEVANCE
    relevance, link = (
        fitting.fit_relevance(examples.searches, (), settings),
        fitting.fit_link(examples.links),
    )
    networks = {
        "relevance": relevance,
        **fitting.fit_confidence(examples.searches, relevance),
        "need": fitting.fit_need(examples.blocks),
        "link": link,
    }
    revisions, figures = fit_verifier(examples.links, link)
    return [
        {name: own[fold].to_json() for name, own in networks.items()}
        | first_parts
        | {"revision": revision}
        for fold, revision in enumerate(revisions)
    ], figures


def write(kind: str, weights: dict[str, Any]) -> None:
    text = json.dumps(weights, indent=1, ensure_ascii=False)
    one_line_a_row = re.sub(r"\[[-\d\s.,e]+]", lambda row: json.dumps(json.loads(row[0])), text)
    (WEIGHTS / f"{kind}.json").write_text(one_line_a_row + "\n", encoding="utf-8")
