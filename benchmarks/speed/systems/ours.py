"""Our client with its defaults, which loads the model itself."""

from pathlib import Path

from benchmarks.speed.systems import TOP_K, USER
from memory_adapters import AgentMemory, Client


def backend_at(location):
    return location if "://" in str(location) else Path(location, "memory.db")


class System:
    def __init__(self, location, model):
        self._client = Client(backend=backend_at(location), user_id=USER)
        self._spare = None
        self._memory = AgentMemory(client=self._client)

    def add(self, turns):
        self._client.store_many(turns)

    def store(self, turn):
        self._client.store(**turn)

    def search(self, question, user=USER):
        # The peers never abstain, so we fetch ten hits as well.
        return self._client.recall(question, TOP_K, user, min_confidence=0)

    def block(self, messages):
        return self._memory.context(messages)

    def update(self, turn):
        self._client.update(self._an_old_memory(), turn["content"])

    def erase(self, turn):
        self._client.erase(self._an_old_memory())

    def _an_old_memory(self):
        self._spare = self._spare or self._client.list()
        return next(self._spare)
