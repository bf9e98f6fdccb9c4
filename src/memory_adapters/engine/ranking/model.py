"""The fitted weights. `python -m benchmarks.fit` writes them."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.ranking.network import Network

WEIGHTS = Path(__file__).with_name("weights")
KINDS = TOKENS, VECTORS, WORDS = "tokens", "vectors", "words"
"""What the embedder gives: the default model its tokens too, any other a vector, "none" nothing."""


class Model(NamedTuple):
    score: Network
    on_topic: Network
    answerable: Network


class QueryEmbedding(NamedTuple):
    vector: NDArray[np.float32]
    token_vectors: NDArray[np.float32] | None = None
    token_words: Sequence[str] = ()
    token_ids: Sequence[int] = ()


def kind_of(embedding: QueryEmbedding) -> str:
    if embedding.token_vectors is not None:
        return TOKENS
    return VECTORS if len(embedding.vector) else WORDS


@cache
def load_model(kind: str) -> Model:
    data = json.loads((WEIGHTS / f"{kind}.json").read_text(encoding="utf-8"))
    return Model(*(Network.from_json(data[part]) for part in Model._fields))
