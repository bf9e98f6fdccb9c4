"""A backend of your own: three methods. This one matches words, in a list."""

import re
import threading

from memory_adapters import Client, Hit
from memory_adapters.testing import check_backend


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class ListBackend:
    def __init__(self):
        self.memories = []
        self.lock = threading.Lock()

    def add(self, memories):
        with self.lock:
            self.memories += memories
        return memories

    def search(self, query):
        asked = words(query.text)
        hits = [
            Hit(memory=memory, score=shared)
            for memory in self.memories
            if memory.namespace in query.namespaces and query.admits(memory)
            if (shared := len(asked & words(memory.content)))
        ]
        return sorted(hits, key=lambda hit: -hit.score)[: query.top_k]

    def forget(self, namespace):
        with self.lock:
            self.memories = [each for each in self.memories if each.namespace != namespace]


if __name__ == "__main__":
    mem = Client(user_id="noor", backend=ListBackend())
    mem.store("Noor keeps bees")
    print(mem.recall("Who keeps bees?"))
    print(f"{len(check_backend(ListBackend()))} checks passed")
