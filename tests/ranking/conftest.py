import zlib

import numpy as np
import pytest

from memory_adapters import Client


class HashedWords:
    """A caller's own embedder. `offset` lifts every cosine, as some real models do."""

    name = "hashed-words"

    def __init__(self, offset=0.0):
        self.offset = offset

    def embed(self, texts):
        vectors = np.zeros((len(texts), 256))
        for vector, text in zip(vectors, texts, strict=True):
            # No real model takes two texts for alike because both say "the".
            for word in set(text.lower().split()) - {"the", "is", "of", "in"}:
                vector[zlib.crc32(word.strip("?.,").encode()) % 255] += 1
            vector[-1] = self.offset * np.linalg.norm(vector)
        return vectors


EMBEDDERS = {"default": None, "none": "none", "own": HashedWords(), "narrow": HashedWords(2.0)}


@pytest.fixture(params=EMBEDDERS)
def any_embedder(request):
    """An empty client, with each kind of embedder in turn."""
    with Client(backend=":memory:", embedder=EMBEDDERS[request.param]) as client:
        yield client


@pytest.fixture
def default():
    with Client(backend=":memory:") as client:
        yield client
