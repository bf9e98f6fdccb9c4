import threading

from memory_adapters import Hit, Memory


class TextBackend:
    """Keeps nothing but text, and finds all of it. It notes each search, and can fail."""

    text_only = True

    def __init__(self):
        self.memories, self.searches, self.threads = [], [], set()
        self.failing = set()

    @property
    def texts(self):
        return [memory.content for memory in self.memories]

    def add(self, memories):
        self._enter("add")
        added = [Memory(content=each.content, namespace=each.namespace) for each in memories]
        self.memories += added
        return added

    def search(self, query):
        self._enter("search")
        self.searches.append(query.text)
        found = [memory for memory in self.memories if memory.namespace in query.namespaces]
        return [Hit(memory=memory) for memory in found[: query.top_k]]

    def forget(self, namespace):
        self.memories = [memory for memory in self.memories if memory.namespace != namespace]

    def _enter(self, method):
        self.threads.add(threading.current_thread())
        if method in self.failing:
            raise ConnectionError("the line is down")
