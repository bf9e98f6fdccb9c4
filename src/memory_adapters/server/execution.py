"""Runs admitted requests so that heavy ones leave the model and the interpreter to the rest."""

import hashlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from memory_adapters.backends.local import LocalBackend
from memory_adapters.engine.embedding.interface import Encoder, Vectors
from memory_adapters.engine.embedding.onnx_encoder import usable_cores
from memory_adapters.server import inspector
from memory_adapters.server.bodies import Reply, refusal_for
from memory_adapters.server.keys import Key, durable_location
from memory_adapters.server.routes import ROUTES, Route
from memory_adapters.server.settings import Settings

KEYED_ROUTES = (*ROUTES, *inspector.ROUTES)
_MAX_IN_A_SMALL_JOB = 2
_PASSAGES_AT_A_TIME = 32
_PROCESSES: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
_PROCESSES.set_forkserver_preload([__name__])  # A child then starts with its imports done.


class SharedEncoder:
    """Runs queries side by side, as many as there are cores.

    A batch uses every core by itself, so batches take turns, a few passages each.
    """

    def __init__(self, encoder: Encoder, niceness: int = 0) -> None:
        self.name, self.loads_by_name, self._encoder = encoder.name, encoder.loads_by_name, encoder
        self._small_jobs = threading.Semaphore(usable_cores())
        # Only on Linux has a thread its own priority, which the threads that it starts inherit.
        lower = partial(os.nice, niceness) if sys.platform == "linux" else None
        self._batches = ThreadPoolExecutor(1, initializer=lower)  # It serves in order of arrival.

    def encode(self, passages: Sequence[str]) -> Vectors:
        if len(passages) <= _MAX_IN_A_SMALL_JOB:
            with self._small_jobs:
                return self._encoder.encode(passages)
        starts = range(0, len(passages), _PASSAGES_AT_A_TIME)
        parts = (passages[start : start + _PASSAGES_AT_A_TIME] for start in starts)
        return np.vstack([self._batches.submit(self._encoder.encode, p).result() for p in parts])

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        with self._small_jobs:
            return self._encoder.encode_queries(texts)


def open_backend(settings: Settings) -> LocalBackend:
    return LocalBackend.open(durable_location(settings.backend), settings.embedder)


def answer(local: LocalBackend, route: Route, key: Key, retry_id: str, body: Any) -> Reply:
    request = route.parse(route.request, body)
    # With the route and the body in it, a reused header cannot pass for another request.
    request_id = f"{route.path} {hashlib.sha256(body).hexdigest()} {retry_id}"
    with closing(local.acting_as(key.access(request_id if retry_id else None))) as backend:
        return Reply(route.answer(backend, request).model_dump_json())


def answer_apart(settings: Settings, route: Route, key: Key, retry_id: str, body: Any) -> Reply:
    """Answer in a new process. Parsing a large body holds the GIL for seconds."""
    ours, theirs = _PROCESSES.Pipe()
    child = _PROCESSES.Process(target=_child, args=(theirs, settings, route.path, key, retry_id))
    with ours:
        with theirs:
            child.start()
        ours.send_bytes(body)
        status = ours.recv()
        return Reply(ours.recv_bytes(), status)


def _child(pipe: Connection, settings: Settings, path: str, key: Key, retry_id: str) -> None:
    # A signal to the whole group starts a shutdown, in which this request may finish. But once the
    # server is gone, the client has been told of a failure, and the write must not land later.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    server: Any = multiprocessing.parent_process()
    threading.Thread(target=lambda: server.join() or os._exit(1), daemon=True).start()
    body, route = pipe.recv_bytes(), next(each for each in KEYED_ROUTES if each.path == path)
    try:
        with closing(open_backend(settings)) as local:
            # Only the model runs at a low priority. A write may hold a lock that others wait for.
            local.encoder = SharedEncoder(local.encoder, niceness=8)
            reply = answer(local, route, key, retry_id, body)
    except Exception as error:
        reply = refusal_for(error, path)
    pipe.send(reply.status_code)
    pipe.send_bytes(reply.body)
