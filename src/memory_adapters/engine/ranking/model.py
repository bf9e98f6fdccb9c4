"""The fitted weights, one set for each kind of embedder. `python -m benchmarks.fit` writes them."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.embedding.interface import WORDS_ONLY, unit
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, MULTILINGUAL_MODEL
from memory_adapters.engine.ranking.acts import ActClassifier
from memory_adapters.engine.ranking.network import Network

WEIGHTS = Path(__file__).with_name("weights")
KINDS = DEFAULT, MULTILINGUAL, VECTORS, WORDS = "default", "multilingual", "vectors", "words"
"""Our two models, any other embedder, and none."""
_KIND_OF_EMBEDDER = {DEFAULT_MODEL: DEFAULT, MULTILINGUAL_MODEL: MULTILINGUAL, WORDS_ONLY: WORDS}
NETWORKS = ("relevance", "on_topic", "answerable", "need", "link")


@dataclass(frozen=True, eq=False)
class Model:
    kind: str
    centre: NDArray[np.float32]
    """The mean vector of everyday text. It is empty unless the embedder is one of ours."""
    bearing: NDArray[np.float32]
    """Two thin matrices, whose product maps a request to the standing facts that bear on it."""
    acts: ActClassifier
    relevance: Network
    """Orders a search's hits."""
    on_topic: Network
    """The log odds that a search is about anything in memory."""
    answerable: Network
    """The log odds that memory then holds the answer."""
    need: Network
    """The log odds that the reply to a message needs a memory."""
    link: Network
    """The log odds that a later memory updates an earlier one, without reading either."""
    revision: dict[str, list[float]]
    """The weights of the features in `engine/revisions/verifier.py`."""

    @classmethod
    def from_json(cls, kind: str, data: dict[str, Any]) -> Self:
        networks = {name: Network.from_json(data[name]) for name in NETWORKS}
        centre, acts = np.array(data["centre"], np.float32), ActClassifier.from_json(data["acts"])
        bearing = np.array(data["bearing"], np.float32)
        return cls(kind, centre, bearing, acts, revision=data["revision"], **networks)

    def implied(self, request: NDArray[np.float32]) -> NDArray[np.float32]:
        """The direction of facts such as "I use a wheelchair", for "plan a day out"."""
        if not self.bearing.size:
            return np.zeros_like(request)
        return unit(self.bearing[0] @ (request - self.centre) @ self.bearing[1])


def kind_of(embedder: str) -> str:
    return _KIND_OF_EMBEDDER.get(embedder, VECTORS)


@cache
def load_model(kind: str) -> Model:
    return Model.from_json(kind, json.loads((WEIGHTS / f"{kind}.json").read_bytes()))
