"""Mem0 with `infer=False`, on its default local Qdrant store and our embedding model."""

import os
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from memory_adapters.bench.dataset import Item, Question
from memory_adapters.bench.systems.baselines import attributed, embed_opening
from memory_adapters.bench.systems.interface import Found, System
from memory_adapters.engine.embedding.interface import Encoder

_USER = "bench"
# Mem0 builds OpenAI clients as it starts. We replace its embedder, and it calls no LLM.
_UNUSED_CLIENT = {"provider": "openai", "config": {"api_key": "unused"}}


class _Embedder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        if memory_action == "search":
            return list(self._encoder.encode_queries([text])[0].tolist())
        return list(embed_opening(self._encoder, [text])[0].tolist())

    def embed_batch(self, texts: Sequence[str], memory_action: str = "add") -> list[list[float]]:
        return [self.embed(text, memory_action) for text in texts]


class Mem0(System):
    def __init__(self, folder: Path, encoder: Encoder) -> None:
        # Mem0 reads both as it is imported; it would report to its maker and write to ~/.mem0.
        os.environ["MEM0_TELEMETRY"] = "false"
        os.environ.setdefault("MEM0_DIR", str(folder))
        store = {
            "path": str(folder / "qdrant"),
            "on_disk": True,
            "embedding_model_dims": len(encoder.encode_queries(["width"])[0]),
        }
        self._memory = import_module("mem0").Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": store},
                "embedder": _UNUSED_CLIENT,
                "llm": _UNUSED_CLIENT,
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._memory.embedding_model = _Embedder(encoder)
        self._turns: dict[str, int] = {}
        # It carries on without these, so say which it had.
        has_keywords = self._memory.vector_store.keyword_search("probe") is not None
        self.note = (
            f"Mem0 {version('mem0ai')} ran with infer=False, "
            f"{'with' if has_keywords else 'WITHOUT'} its keyword search (fastembed, Qdrant/bm25) "
            f"and {'with' if find_spec('en_core_web_sm') else 'WITHOUT'} its lemmatiser (spaCy)."
        )

    def ingest(self, items: Sequence[Item]) -> None:
        messages = [{"role": "user", "content": attributed(item)} for item in items]
        added = self._memory.add(messages, user_id=_USER, infer=False)["results"]
        self._turns = {memory["id"]: turn for turn, memory in enumerate(added)}

    def search(self, question: Question, top_k: int, *, may_abstain: bool = True) -> list[Found]:
        options = {} if may_abstain else {"threshold": 0.0}
        found = self._memory.search(
            question.text, top_k=top_k, filters={"user_id": _USER}, **options
        )
        return [Found(self._turns[hit["id"]], hit["score"]) for hit in found["results"]]

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()
