import pytest

from examples.own_backend import ListBackend
from memory_adapters import BackendUnavailable, Client, Hit, Memory, Principal, Unsupported
from memory_adapters.client.client import scope_of
from memory_adapters.testing import CHECKS, check_backend


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_our_backends(mem, check):
    check(scope_of(mem).backend)


class TextOnly(ListBackend):
    text_only = True

    def add(self, memories):
        return super().add([Memory(content=m.content, namespace=m.namespace) for m in memories])


@pytest.mark.parametrize(
    ("backend", "needs"), [(ListBackend, {"text", "details"}), (TextOnly, {"text"})]
)
def test_a_users_backend_passes_what_applies(backend, needs):
    assert check_backend(backend()) == [str(check) for check in CHECKS if check.need in needs]


class ForgetsByPrefix(ListBackend):
    def forget(self, namespace):
        self.memories = [m for m in self.memories if not m.namespace[0].startswith(namespace[0])]


class CutsText(ListBackend):
    def add(self, memories):
        return super().add([m.model_copy(update={"content": m.content[:300]}) for m in memories])


class IgnoresNamespaces(ListBackend):
    def search(self, query):
        return [Hit(memory=memory) for memory in self.memories]


class IgnoresFilters(ListBackend):
    def search(self, query):
        return super().search(query.model_copy(update={"where": None}))


@pytest.mark.parametrize(
    ("backend", "check"),
    [
        (ForgetsByPrefix, "forget_takes_one_namespace_whole"),
        (CutsText, "text_comes_back_exactly"),
        (IgnoresNamespaces, "similar_names_stay_apart"),
    ],
)
def test_the_suite_catches_a_faulty_backend(backend, check):
    with pytest.raises(AssertionError, match=check):
        check_backend(backend())


@pytest.mark.parametrize(
    "call",
    [
        lambda mem: mem.store("a", ttl=5),
        lambda mem: mem.store("a", key="k"),
        lambda mem: mem.store("a", action_scope={"refund"}),
        lambda mem: mem.search("a", as_of="2020-01-01"),
        lambda mem: mem.get("id"),
        lambda mem: mem.list(),
        lambda mem: mem.count(),
        lambda mem: mem.forget(children=True),
        lambda mem: mem.authorize("refund", ["id"]),
    ],
)
def test_what_a_plain_backend_lacks_is_refused(call):
    backend = ListBackend()
    with pytest.raises(Unsupported):
        call(Client(backend=backend))
    assert backend.memories == []


@pytest.mark.parametrize(
    "detail", [{"speaker": "s"}, {"at": "2020-01-01"}, {"metadata": {"a": 1}}, {"importance": 1}]
)
def test_a_text_only_backend_refuses_details(detail):
    with pytest.raises(Unsupported, match=next(iter(detail))):
        Client(backend=TextOnly()).store("a", **detail)


@pytest.mark.parametrize("option", [{"embedder": "none"}, {"principal": Principal("p")}])
def test_local_options_are_refused_elsewhere(option):
    with pytest.raises(Unsupported, match=next(iter(option))):
        Client(backend=ListBackend(), **option)


def test_an_ignored_filter_is_an_error_and_never_a_wrong_result():
    mem = Client(backend=IgnoresFilters())
    mem.store("tea", metadata={"stars": 1})
    with pytest.raises(Unsupported, match="filters"):
        mem.search("tea", where={"stars": 5})


def test_a_backends_own_failure_becomes_ours():
    class Down(ListBackend):
        def add(self, memories):
            raise ConnectionError("no route")

    with pytest.raises(BackendUnavailable, match="no route"):
        Client(backend=Down()).store("a")
