"""Runs a mean-pooled sentence embedding model on onnxruntime."""

import ctypes
import os
import string
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.embedding.interface import Embedding, QueryEmbedding, pack_signs, unit
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, ModelFiles
from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError
from memory_adapters.language.english.vocabulary import STOP_WORDS

_MAX_TOKENS = 512
_MARKS = ("[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]", "‘", "’", "“", "”", "–", "—")
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _LoadedModel:
    def __init__(self, files: ModelFiles, gives_tokens: bool) -> None:
        self._gives_tokens = gives_tokens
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
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._carries_meaning = np.ones(self._tokenizer.get_vocab_size(), np.bool_)
        for token in (*STOP_WORDS, *string.punctuation, *_MARKS):
            if (id := self._tokenizer.token_to_id(token)) is not None:
                self._carries_meaning[id] = False

    def _run(self, text: str) -> tuple[Any, NDArray[np.int64], NDArray[np.float32]]:
        encoding = self._tokenizer.encode(text)
        ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        outputs = self._session.run(None, {name: inputs[name] for name in self._inputs})
        return encoding, ids[0], outputs[0][0]

    def embed(self, passage: str) -> Embedding:
        _, ids, token_vectors = self._run(passage)
        vector = unit(token_vectors.mean(axis=0))
        if not self._gives_tokens:
            return Embedding(vector)
        kept = self._carries_meaning[ids]
        return Embedding(vector, ids[kept].astype(np.uint16), pack_signs(token_vectors[kept]))

    def embed_query(self, text: str) -> QueryEmbedding:
        encoding, ids, token_vectors = self._run(text)
        vector = unit(token_vectors.mean(axis=0))
        if not self._gives_tokens:
            return QueryEmbedding(vector)
        kept = np.flatnonzero(self._carries_meaning[ids])
        word_ids = encoding.word_ids
        spans = [encoding.word_to_chars(word_ids[position]) for position in kept]
        words = [text[start:end] for start, end in spans]
        return QueryEmbedding(vector, token_vectors[kept], words, ids[kept].tolist())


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

    @property
    def is_loaded(self) -> bool:
        return self._model is not None

    def _abandon_model(self) -> None:
        # Its threads did not come along, so using or freeing it in the child could hang.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._model))
        self._model, self._loading = None, threading.Lock()

    @contextmanager
    def _running(self) -> Iterator[_LoadedModel]:
        try:
            with self._loading:
                # The ranker's weights for token matching hold for the default model alone.
                model = self._model = self._model or _LoadedModel(
                    self._find_files(), gives_tokens=self.name == DEFAULT_MODEL
                )
            yield model
        except MemoryAdaptersError:
            raise
        except Exception as error:  # onnxruntime and tokenizers raise plain exceptions.
            raise BackendUnavailable(f"The embedding model {self.name} failed: {error}") from error

    def encode(self, passages: Sequence[str]) -> list[Embedding]:
        # One text a pass: an int8 model scales per batch, so in a batch a text's vector would
        # depend on its neighbours. Passes side by side are as fast as a batch.
        with self._running() as model:
            if len(passages) <= 2:
                return [model.embed(passage) for passage in passages]
            with ThreadPoolExecutor(_CORES) as pool:
                return list(pool.map(model.embed, passages))

    def encode_query(self, text: str) -> QueryEmbedding:
        with self._running() as model:
            return model.embed_query(text)
