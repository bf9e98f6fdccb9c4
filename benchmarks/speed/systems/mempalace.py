"""MemPalace, on the backend that MEMPALACE_BACKEND names. It holds one user, so needs no filter."""

from functools import cached_property
from uuid import uuid4

from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
from mempalace.palace import get_collection
from mempalace.searcher import search_memories

from benchmarks.speed.systems import TOP_K, USER


class System:
    def __init__(self, location, model):
        # Its own is the same model without quantisation, padded to 256 tokens: many times slower.
        ONNXMiniLM_L6_V2._download_model_if_not_exists = lambda _: None
        ONNXMiniLM_L6_V2._forward = lambda _, texts, batch_size=None: model.embed(texts)
        self._location = location

    @cached_property
    def _drawers(self):
        return get_collection(self._location)

    def add(self, turns):
        self._drawers.upsert(
            documents=[turn["content"] for turn in turns],
            ids=[uuid4().hex for _ in turns],
            metadatas=[
                {"wing": USER, "room": turn["session"], "added_by": turn["speaker"]}
                | {"filed_at": turn["at"]}
                for turn in turns
            ],
        )

    def store(self, turn):
        self.add([turn])

    def search(self, question):
        found = search_memories(question, self._location, n_results=TOP_K)
        if "error" in found:
            raise RuntimeError(found["error"])
        return [hit["text"] for hit in found["results"]]
