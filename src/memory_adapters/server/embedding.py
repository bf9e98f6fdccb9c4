"""Shares one model between the requests in progress."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from memory_adapters.engine.embedding.interface import Encoder, Vectors
from memory_adapters.engine.embedding.onnx_encoder import usable_cores

_MAX_IN_A_SMALL_JOB = 2
_PASSAGES_A_TURN = 32


class SharedEncoder:
    """Runs queries and single texts side by side, as many as there are cores.

    They are not merged into one pass, as that would change their vectors. A batch uses every core
    by itself, so batches take turns, a few passages each, and hold up no query.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.name = encoder.name
        self.loads_by_name = encoder.loads_by_name
        self._encoder = encoder
        self._small_jobs = threading.Semaphore(usable_cores())
        self._batches = ThreadPoolExecutor(1, thread_name_prefix="embed")  # Fair, unlike a lock.

    def encode(self, passages: Sequence[str]) -> Vectors:
        if len(passages) <= _MAX_IN_A_SMALL_JOB:
            with self._small_jobs:
                return self._encoder.encode(passages)
        embeddings = []
        for start in range(0, len(passages), _PASSAGES_A_TURN):
            turn = passages[start : start + _PASSAGES_A_TURN]
            embeddings.append(self._batches.submit(self._encoder.encode, turn).result())
        return np.concatenate(embeddings)

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        with self._small_jobs:
            return self._encoder.encode_queries(texts)
