"""A user's own backend, with nothing but the three public methods."""

import re
import threading

from memory_adapters import Hit


def _words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


class WordBackend:
    """Finds the memories that share a word with the query. Set `is_down` to make it fail."""

    def __init__(self, text_only=False):
        self.text_only, self.is_down = text_only, False
        self.memories, self.threads = [], set()

    @property
    def texts(self):
        return [memory.content for memory in self.memories]

    def add(self, memories):
        self._enter()
        self.memories += memories
        return memories

    def search(self, query):
        self._enter()
        return [
            Hit(memory=memory)
            for memory in self.memories
            if memory.namespace in query.namespaces
            and query.admits(memory)
            and _words(memory.content) & _words(query.text)
        ][: query.top_k]

    def forget(self, namespace):
        self._enter()
        self.memories = [memory for memory in self.memories if memory.namespace != namespace]

    def _enter(self):
        self.threads.add(threading.current_thread())
        if self.is_down:
            raise ConnectionError("down")


def turns_of(client):
    return [(memory.speaker, memory.content) for memory in client.list()]
