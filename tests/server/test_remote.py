"""The client behaves over HTTP as it does locally."""

import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from memory_adapters import Client, InvalidInput, NotAuthorized, NotFound, Unsupported
from memory_adapters.backends.http.operations import OPERATIONS
from memory_adapters.backends.http.remote import RemoteBackend
from memory_adapters.backends.local import LocalBackend
from memory_adapters.core import limits
from memory_adapters.protocols.backend import Backend, Records, State
from memory_adapters.protocols.messages import Span, StateBatch
from tests.support.processes import run_python
from tests.support.servers import Server


@pytest.fixture
def remote(http_place):
    backend = RemoteBackend(http_place.backend, http_place.api_key)
    yield backend
    backend.close()


def test_it_meets_every_protocol(remote):
    assert all(isinstance(remote, protocol) for protocol in (Backend, Records, State))


def test_every_method_of_the_protocols_has_a_row_in_the_table():
    methods = {
        method
        for protocol in (Backend, Records, State)
        for name, method in inspect.getmembers(protocol, inspect.isfunction)
        if not name.startswith("_")
    }
    assert {operation.method for operation in OPERATIONS} == methods


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: each.path)
def test_a_row_has_a_field_for_each_parameter_with_its_default(operation):
    defaults = [
        inspect.Parameter.empty if field.is_required() else field.default
        for field in operation.request.model_fields.values()
    ]
    _, *declared = inspect.signature(operation.method).parameters.values()
    assert [parameter.default for parameter in declared] == defaults
    local = inspect.signature(getattr(LocalBackend, operation.method.__name__))
    local.bind(None, *defaults)


def test_a_memory_crosses_whole(http_place):
    metadata = {
        "nul": "ab\0cd",
        "big": -(2**1000),
        "floats": [1.0, 0.1, 1e300, 5e-324, -0.0],
        "text": "[1, 2]",
        "deep": {"flag": True, "none": None, "one": 1},
    }
    mem = http_place.client("ada")
    stored = mem.store(
        "ab\0cd 我的猫 🦉\r\n", speaker="Zoë", at="0001-01-01T00:00:00.000001", metadata=metadata
    )
    assert stored.content == "ab\0cd 我的猫 🦉\r\n"
    assert stored.at == datetime(1, 1, 1, 0, 0, 0, 1, tzinfo=UTC)
    assert repr(stored.metadata) == repr(metadata)
    assert mem.get(stored.id) == stored
    assert list(mem.list(where={"big": -(2**1000)})) == [stored]
    assert list(mem.list(where={"big": -(2**1000) + 1})) == []


def test_search_gives_what_the_local_engine_gives(http_place, sqlite_place):
    texts = ["I keep bees", "My sister lives in Oslo", "The hive swarmed in May"]
    found = []
    for place in (http_place, sqlite_place):
        mem = place.client("ada")
        mem.store_many([{"content": text, "at": "2024-01-01"} for text in texts])
        hits = mem.search("honey bees \ud83e", min_confidence=0, now="2024-02-01")
        found.append([(hit.memory.content, hit.score, hit.confidence, hit.why) for hit in hits])
    assert found[0] == found[1]
    assert found[0][0][0] == "I keep bees"


def test_an_update_sends_only_what_was_passed(http_place):
    mem = http_place.client("ada")
    stored = mem.store("tea", importance=0.9, ttl=600, metadata={"a": 1, "b": 2})
    assert mem.update(stored, metadata={"a": None}).metadata == {"b": 2}
    assert mem.update(stored, ttl=None).expires_at is None
    assert mem.get(stored).importance == 0.9
    assert mem.update(stored, importance=0.5).importance == 0.5


def test_state_keeps_every_byte(remote):
    key, value = bytes(range(256)), bytes(range(255, -1, -1)) * 3
    assert remote.write_state(("ada",), StateBatch(put=[(key, value), (b"", b"")]))
    assert not remote.write_state(("ada",), StateBatch(expect=[(key, None)]))
    assert remote.read_state(("ada",), [Span.under(b"")]) == [[(b"", b""), (key, value)]]


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        (lambda mem: mem.history("no\0such 🦉"), NotFound),
        (lambda mem: mem.delete("0" * 20), NotFound),
        (lambda mem: mem.store("pay", action_scope=["execute"]), NotAuthorized),
        (lambda mem: mem.store("ok \ud83e"), InvalidInput),
        (lambda mem: mem.alias("a" * 2001), InvalidInput),
    ],
)
def test_errors_are_the_local_ones(http_place, sqlite_place, call, kind):
    with pytest.raises(kind) as local:
        call(Client(user_id="ada", **sqlite_place.options_as("clerk")))
    with pytest.raises(kind, match=f"^{re.escape(str(local.value))}$"):
        call(Client(user_id="ada", **http_place.options_as("clerk")))


def test_a_wrong_path_is_not_taken_for_a_missing_memory(http_place):
    with pytest.raises(Unsupported, match=r"upgrade the server.*no route"):
        Client(http_place.api_key, backend=http_place.backend + "/memory").get("0" * 20)


def test_the_longest_text_and_a_large_batch_cross(tmp_path):
    with Server(tmp_path / "words.db", "--embedder", "none") as server:
        mem = server.new_place().client("ada")
        text = ('🦉\0,["\\ ' * limits.MAX_TEXT_CHARS)[: limits.MAX_TEXT_CHARS]
        assert mem.get(mem.store(text)).content == text
        assert len(mem.store_many(f"note {number}" for number in range(5_000))) == 5_000
        assert len({memory.id for memory in mem.list()}) == 5_001


def test_threads_share_a_client(http_place):
    mem = http_place.client("ada")

    def work(number):
        stored = mem.store(f"note {number}")
        return mem.get(stored).content

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(work, range(64))) == [f"note {number}" for number in range(64)]
    assert mem.count() == 64


def test_a_forked_child_has_its_own_connection(http_place):
    code = """
        import os
        from memory_adapters import Client

        mem = Client(user_id="ada", **options)
        mem.count()
        child = os.fork()
        for number in range(20):
            text = f"{child} wrote {number}"
            assert mem.store(text).content == text
        if not child:
            mem.close()
            os._exit(0)
        print(os.waitpid(child, 0)[1], mem.count())
    """
    assert run_python(code, options=http_place.options).split() == ["0", "40"]


def test_the_environment_names_the_server_and_the_key(http_place, monkeypatch):
    monkeypatch.setenv("MEMORY_ADAPTERS_URL", http_place.backend + "/")
    monkeypatch.setenv("MEMORY_ADAPTERS_API_KEY", http_place.api_key + "\n")
    Client(user_id="ada").store("I keep bees")
    assert Client(http_place.api_key, "ada").count() == 1
