"""Mem0 with `infer=False`, on its default local Qdrant."""

from mem0 import Memory

from benchmarks.speed.model import WIDTH
from benchmarks.speed.systems import TOP_K, USER

# Mem0 builds OpenAI clients as it starts. We replace its embedder, and it calls no LLM.
_UNUSED_CLIENT = {"provider": "openai", "config": {"api_key": "unused"}}


class _Embedder:
    def __init__(self, model):
        self._model = model

    def embed(self, text, memory_action=None):
        return self.embed_batch([text])[0]

    def embed_batch(self, texts, memory_action=None):
        return [vector.tolist() for vector in self._model.embed(texts)]


class System:
    def __init__(self, location, model):
        qdrant = {"path": f"{location}/qdrant", "on_disk": True, "embedding_model_dims": WIDTH}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "embedder": _UNUSED_CLIENT,
                "llm": _UNUSED_CLIENT,
                "history_db_path": f"{location}/history.db",
            }
        )
        self._memory.embedding_model = _Embedder(model)

    def add(self, turns):
        messages = [
            {"role": "user", "name": turn["speaker"], "content": turn["content"]} for turn in turns
        ]
        self._memory.add(messages, user_id=USER, infer=False)

    def store(self, turn):
        self.add([turn])

    def search(self, question):
        found = self._memory.search(question, top_k=TOP_K, filters={"user_id": USER}, threshold=0)
        return [hit["memory"] for hit in found["results"]]
