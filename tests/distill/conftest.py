import pytest

from memory_adapters.distill import ChatEndpoint, Distiller, derived_items
from tests.support.scripted_distiller import Reader
from tests.support.scripted_llm import ScriptedLlm


class Chat:
    """A client, and a scripted model behind HTTP that knows what to extract from each turn."""

    def __init__(self, mem, reader, server):
        self.mem, self.reader, self.server = mem, reader, server
        self.llm = ChatEndpoint(server.url, "scripted", retries=0)

    def say(self, text, *offers, speaker="Ada", **options):
        self.reader.offers[text] = offers
        return self.mem.store(text, speaker=speaker, **options)

    def distill(self, **options):
        return Distiller(self.mem, self.llm, **options).run()

    def items(self, kind=None):
        return [each for each in derived_items(self.mem) if kind in (None, each.derived.kind)]

    def served(self, query, **options):
        """The texts of the derived items that a search gives, whatever their confidence."""
        hits = self.mem.search(query, 50, min_confidence=0, **options)
        return [hit.memory.content for hit in hits if hit.memory.derived]


@pytest.fixture
def open_chat():
    reader = Reader()
    with ScriptedLlm(reader) as server:
        yield lambda mem: Chat(mem, reader, server)


@pytest.fixture
def chat(open_chat, sqlite_place):
    with sqlite_place.client("ada", embedder="none") as mem:
        yield open_chat(mem)


@pytest.fixture
def chat_anywhere(open_chat, mem):
    """On each backend, with the real embedder."""
    return open_chat(mem)
