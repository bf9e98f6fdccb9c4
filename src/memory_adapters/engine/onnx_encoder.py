"""Runs a mean-pooled sentence embedding model on onnxruntime."""

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from memory_adapters.engine.embedding import Embedding, unit
from memory_adapters.engine.model_files import ModelFiles
from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError

_MOST_TOKENS = 512
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _LoadedModel:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It reports to its maker otherwise.
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(_CORES, 4)
        options.log_severity_level = 3
        # Or its threads would go on burning a core between calls.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            str(files.graph), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def embed(self, passage: str) -> Embedding:
        ids = np.array([self._tokenizer.encode(passage).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        token_vectors = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        return Embedding(unit(token_vectors.mean(axis=0)))


class OnnxEncoder:
    """Loads its model on first use."""

    def __init__(
        self, name: str, find_files: Callable[[], ModelFiles], loads_by_name: bool
    ) -> None:
        self.name = name
        self.loads_by_name = loads_by_name
        self._find_files = find_files
        self._model: _LoadedModel | None = None
        self._loading = threading.Lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._abandon_model)

    def _abandon_model(self) -> None:
        # Its threads did not come along, so using or freeing it in the child could hang.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._model))
        self._model, self._loading = None, threading.Lock()

    def encode(self, passages: Sequence[str]) -> list[Embedding]:
        # One text a pass: an int8 model scales per batch, so in a batch a text's vector would
        # depend on its neighbours. Passes side by side are as fast as a batch.
        try:
            with self._loading:
                model = self._model = self._model or _LoadedModel(self._find_files())
            if len(passages) <= 2:
                return [model.embed(passage) for passage in passages]
            with ThreadPoolExecutor(_CORES) as pool:
                return list(pool.map(model.embed, passages))
        except MemoryAdaptersError:
            raise
        except Exception as error:  # onnxruntime and tokenizers raise plain exceptions.
            raise BackendUnavailable(f"The embedding model {self.name} failed: {error}") from error
