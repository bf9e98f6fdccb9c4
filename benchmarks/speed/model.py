"""The embedding model alone, run as our engine runs it. Every peer embeds through this."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

WIDTH = 384
_CORES = len(os.sched_getaffinity(0))


class Model:
    def __init__(self, graph, tokenizer):
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(_CORES, 4)
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(512)
        self._known = {}

    def remember(self, path):
        """Take these texts' vectors from a file, to build a store that is not being timed."""
        texts = json.loads(Path(f"{path}.json").read_text())
        self._known = dict(zip(texts, np.load(f"{path}.npy"), strict=True))

    def embed(self, texts):
        if len(texts) <= 2 or self._known:
            return [self._embed(text) for text in texts]
        with ThreadPoolExecutor(_CORES) as pool:  # Faster than padded batches.
            return list(pool.map(self._embed, texts))

    def _embed(self, text):
        if text in self._known:
            return self._known[text]
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)
