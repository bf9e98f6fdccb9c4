"""Shares one model between the requests in progress."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from memory_adapters.engine.embedding.interface import Embedding, Encoder, QueryEmbedding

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
        self._small_jobs = threading.Semaphore(os.cpu_count() or 1)
        self._batches = ThreadPoolExecutor(1, thread_name_prefix="embed")  # Fair, unlike a lock.

    def encode(self, passages: Sequence[str]) -> list[Embedding]:
        if len(passages) <= _MAX_IN_A_SMALL_JOB:
            with self._small_jobs:
                return self._encoder.encode(passages)
        embeddings = []
        for start in range(0, len(passages), _PASSAGES_A_TURN):
            turn = passages[start : start + _PASSAGES_A_TURN]
            embeddings += self._batches.submit(self._encoder.encode, turn).result()
        return embeddings

    def encode_query(self, text: str) -> QueryEmbedding:
        with self._small_jobs:
            return self._encoder.encode_query(text)
