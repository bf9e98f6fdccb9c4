"""Runs a sentence embedding model on onnxruntime."""

import ctypes
import logging
import math
import os
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory_adapters.core.workers import untimed
from memory_adapters.engine.embedding import conversion
from memory_adapters.engine.embedding.interface import Vectors, unit
from memory_adapters.engine.embedding.model_files import DIGEST_MARK, ModelFiles, hub_home
from memory_adapters.errors import BackendUnavailable, InvalidInput, MemoryAdaptersError

_POOLINGS: dict[str, Callable[[Vectors], NDArray[np.float32]]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
logger = logging.getLogger("memory_adapters")


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """A container sees all of its host's cores, and is throttled if it uses more than its quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # No such cgroup, or its quota is "max".
            quota, period = map(int, " ".join((cgroup / f).read_text() for f in files).split())
            if quota > 0:
                return min(cores or 1, math.ceil(quota / period))
    return cores or 1


def _graph(files: ModelFiles) -> str | bytes:
    """The path of the model's ONNX graph, or the graph itself where it cannot be cached."""
    if files.config is None:
        return str(files.graph)
    path = hub_home() / "assets" / "memory_adapters" / f"{files.digest}.onnx"
    if os.path.isfile(path):
        return str(path)
    graph, draft = conversion.convert(files.config, files.graph), path.with_stem(uuid.uuid4().hex)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(graph)
            os.fsync(file.fileno())
        draft.replace(path)  # Processes that convert side by side all write the same bytes.
    except OSError as error:
        logger.warning("The model could not be cached: %s", error)
        with suppress(OSError):
            draft.unlink()
        return graph
    return str(path)


class _LoadedModel:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It reports to its maker otherwise.
        import onnxruntime
        from tokenizers import Tokenizer

        self._usage, self._cores = files.usage, usable_cores()
        if files.usage.pooling not in _POOLINGS:
            raise InvalidInput(
                f"The model {files.name} pools by {files.usage.pooling}, which is not one of "
                f"{', '.join(_POOLINGS)}. Pass a SentenceTransformer instead."
            )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(self._cores, 4)
        options.log_severity_level = 3
        # Without this, its threads would go on burning a core between calls.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if files.config is not None:  # Our int8 sums overflow without it, on x86 without VNNI.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(
            _graph(files), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        # Some graphs pool by themselves. Version 0.1.0, whose names have no digest, ignored that.
        pools = "sentence_embedding" in outputs and DIGEST_MARK in files.name
        self._output = ["sentence_embedding"] if pools else outputs[:1]
        if files.has_dense_layer and not pools:
            logger.warning(
                "%s runs without its Dense layer. For that, pass a SentenceTransformer.", files.name
            )
        self._helpers = ThreadPoolExecutor(max(self._cores - 1, 1), thread_name_prefix="embed")
        self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(files.usage.max_tokens)

    def _embed(self, prompt: str, text: str) -> NDArray[np.float32]:
        usage, text = self._usage, prompt + text
        ids = self._tokenizer.encode(text.lower() if usage.lower_case else text).ids
        inputs = {
            "input_ids": [ids],
            "attention_mask": [[1] * len(ids)],
            "token_type_ids": [[0] * len(ids)],
            "position_ids": [range(len(ids))],
        }
        feed = {name: np.array(inputs[name], np.int64) for name in self._inputs}
        tokens = self._session.run(self._output, feed)[0][0]
        if tokens.ndim == 1:
            return unit(tokens)
        if prompt and not usage.pools_prompt and usage.pooling != "cls":
            is_special = self._tokenizer.encode(prompt).special_tokens_mask
            tokens = tokens[len(is_special) - is_special[-1] :]
        return unit(_POOLINGS[usage.pooling](tokens))

    def embed(self, texts: Sequence[str], as_queries: bool) -> Vectors:
        # One text a pass: an int8 model scales per batch, so in a batch a text's vector would
        # depend on its neighbours. Passes side by side are as fast as a batch.
        prompt = self._usage.query_prompt if as_queries else self._usage.passage_prompt
        offered: dict[int, Future[NDArray[np.float32]]] = {}
        try:
            with suppress(RuntimeError):  # A pool takes no work once the interpreter is exiting.
                for n in range(1, len(texts) if self._cores > 1 else 0):
                    offered[n] = self._helpers.submit(self._embed, prompt, texts[n])
            # The caller takes what no helper has begun, so a query never waits behind a batch.
            own = {
                n: self._embed(prompt, text)
                for n, text in enumerate(texts)
                if n not in offered or offered[n].cancel()
            }
            vectors = [own[n] if n in own else offered[n].result() for n in range(len(texts))]
            return np.array(vectors, np.float32)
        finally:
            for future in offered.values():
                future.cancel()


class OnnxEncoder:
    """Loads its model on first use. Only then does a hub model's name gain its digest."""

    def __init__(
        self, name: str, find_files: Callable[[], ModelFiles], loads_by_name: bool
    ) -> None:
        self.name = name
        self.loads_by_name = loads_by_name
        self._find_files = find_files
        self._files: ModelFiles | None = None
        self._model: _LoadedModel | None = None
        self._loading = threading.Lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._abandon_model)

    @property
    def is_loaded(self) -> bool:
        return self._model is not None

    def _abandon_model(self) -> None:
        # A fork does not copy the model's threads, so using or freeing it in the child could hang.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._model))
        self._model, self._loading = None, threading.Lock()

    def _embed(self, texts: Sequence[str], as_queries: bool) -> Vectors:
        try:
            with untimed(), self._loading:
                files = self._files = self._files or self._find_files()
                self.name = files.name
                model = self._model = self._model or _LoadedModel(files)
            return model.embed(texts, as_queries)
        except MemoryAdaptersError:
            raise
        except Exception as error:  # onnxruntime and tokenizers raise plain exceptions.
            raise BackendUnavailable(f"The embedding model {self.name} failed: {error}") from error

    def encode(self, passages: Sequence[str]) -> Vectors:
        return self._embed(passages, as_queries=False)

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, as_queries=True)
