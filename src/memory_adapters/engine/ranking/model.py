"""The fitted weights. `python -m benchmarks.fit` writes them."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memory_adapters.engine.embedding.interface import QueryEmbedding
from memory_adapters.engine.ranking.network import Network

WEIGHTS = Path(__file__).with_name("weights")
KINDS = TOKENS, VECTORS, WORDS = "tokens", "vectors", "words"
"""What the embedder gives: the default model its tokens too, any other a vector, "none" nothing."""


class Model(NamedTuple):
    score: Network
    on_topic: Network
    answerable: Network


def kind_of(embedding: QueryEmbedding) -> str:
    if embedding.token_vectors is not None:
        return TOKENS
    return VECTORS if len(embedding.vector) else WORDS


@cache
def load_model(kind: str) -> Model:
    data = json.loads((WEIGHTS / f"{kind}.json").read_text(encoding="utf-8"))
    return Model(*(Network.from_json(data[part]) for part in Model._fields))
