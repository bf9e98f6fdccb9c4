import asyncio
import json
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_core import CancellationToken
from autogen_core.memory import Memory, MemoryContent, MemoryMimeType
from autogen_core.models import UserMessage

from examples.scripted.autogen_model import ScriptedModel
from memory_adapters import AuthError, Client, InvalidInput, Unsupported, redact_secrets
from memory_adapters.adapter import settings
from memory_adapters.autogen import BecomerChatContext, BecomerMemory
from tests.adapters.word_backend import WordBackend

BEES = "Noor keeps bees on the roof."
each_class = pytest.mark.parametrize("adapter", [BecomerMemory, BecomerChatContext])


def text(content, **more):
    return MemoryContent(content=content, mime_type=MemoryMimeType.TEXT, **more)


@pytest.fixture
def opened(monkeypatch):
    """The connection keywords of each adapter made, which get a stand-in and reach no server."""
    calls, real = [], settings.AdapterMemory

    def binding(options):
        calls.append({name: options[name] for name in ("api_key", "backend") if name in options})
        return real({"backend": WordBackend()})

    monkeypatch.setattr(settings, "AdapterMemory", binding)
    return calls


async def test_add_query_and_clear(place):
    memory = BecomerMemory(user_id="ada", also=["team"], **place.options)
    place.client("team").store("Lunch is at noon.")
    await memory.add(text(BEES, metadata={"hives": 3}))
    await memory.add(text("Noor keeps bees by the river.", metadata={"hives": 1}))
    (found,) = (await memory.query(text("Where does Noor keep bees?"), where={"hives": 3})).results
    assert (found.content, found.metadata["hives"]) == (BEES, 3)
    assert len((await memory.query("Where does Noor keep bees?", top_k=1)).results) == 1
    await memory.clear()
    assert (memory.client.count(), place.client("team").count()) == (0, 1)


async def test_add_takes_text_and_json_and_refuses_the_rest():
    backend = WordBackend()
    memory = BecomerMemory(backend=backend)
    await memory.add(MemoryContent(content={"café": 1}, mime_type=MemoryMimeType.JSON))
    await memory.add(MemoryContent(content="\ufeffcafé".encode(), mime_type="text/markdown"))
    for bad in (
        MemoryContent(content=b"PNG", mime_type=MemoryMimeType.BINARY),
        MemoryContent(content="QUJD", mime_type=MemoryMimeType.IMAGE),
        text(b"\xff"),
        text(" "),
        "plain text",
    ):
        with pytest.raises(InvalidInput):
            await memory.add(bad)
    assert backend.texts == ['{"café": 1}', "café"]


async def test_a_cancelled_token_stops_an_add():
    backend, token = WordBackend(), CancellationToken()
    token.cancel()
    with pytest.raises(asyncio.CancelledError):
        await BecomerMemory(backend=backend).add(text(BEES), token)
    assert backend.texts == []


async def test_close_leaves_the_caller_s_client_and_other_users_copies_open():
    client, own = Client(backend=WordBackend()), BecomerMemory(backend=WordBackend())
    copy = own.for_user("bob")
    await BecomerMemory(client=client).close()
    await own.close()
    assert client.store(BEES) and copy.client.store(BEES)
    with pytest.raises(InvalidInput, match="closed"):
        await own.add(text(BEES))


async def test_a_dumped_agent_loads_with_its_settings_and_its_memory(sqlite_place):
    options = {
        "backend": Path(sqlite_place.backend),
        "task_id": "hive",
        "role": "scout",
        "also": ["team", ("org", "north")],
        "ttl": timedelta(hours=1),
        "top_k": 2,
        "on_error": "warn",
    }
    example = UserMessage(content="An example.", source="user")
    agent = AssistantAgent(
        "helper",
        ScriptedModel(),
        memory=[BecomerMemory(user_id="ada", **options).for_user("bob")],
        model_context=BecomerChatContext(
            user_id="bob", buffer_size=4, initial_messages=[example], **options
        ),
    )
    await agent.run(task=BEES)
    dump = json.loads(agent.dump_component().model_dump_json())
    (memory,) = dump["config"]["memory"]
    assert memory["provider"] == "memory_adapters.autogen.BecomerMemory"
    assert memory["config"] == options | {
        "backend": sqlite_place.backend,
        "user_id": "bob",
        "also": [["team"], ["org", "north"]],
        "ttl": 3600,
    }

    loaded = AssistantAgent.load_component(dump)
    assert loaded.dump_component() == agent.dump_component()
    result = await loaded.run(task="Where does Noor keep bees?")
    assert result.messages[1].content[0].content == BEES


@each_class
@pytest.mark.parametrize(
    ("url", "dumped"),
    [
        ("postgresql://ada:s3cret@db:5432/mem", "postgresql://ada@db:5432/mem"),
        ("postgres://ada@corp:s3@cret@db/mem", "postgres://ada@corp@db/mem"),
        ("postgresql://db:1/m?password=s3@cret&user=ada", "postgresql://db:1/m?user=ada"),
        ("postgresql://db/m?sslmode=require&sslpassword=s3", "postgresql://db/m?sslmode=require"),
        ("postgresql://db/m?%70assword=s3cret", "postgresql://db/m"),
        ("postgresql://db:5432/m?user=ada@corp", "postgresql://db:5432/m?user=ada@corp"),
        ("postgresql://ada@db:5432/m?user=a@b", "postgresql://ada@db:5432/m?user=a@b"),
        ("https://s3cret@memory.example/", "https://memory.example/"),
    ],
)
def test_a_dump_holds_no_key_or_password(adapter, opened, url, dumped):
    made = adapter(api_key="s3cret", backend=url)
    assert made.dump_component().config["backend"] == dumped
    assert "s3" not in f"{made.dump_component()!r} {made!r} {vars(made)}"


def test_a_loaded_dump_takes_secrets_from_the_environment_only_for_that_url(opened, monkeypatch):
    dump = BecomerMemory(backend="postgresql://ada:s3cret@db/mem").dump_component()
    for url in ("postgresql://ada:s3cret@db/mem", "postgresql://ada:s3cret@other/mem"):
        monkeypatch.setenv("MEMORY_ADAPTERS_URL", url)
        Memory.load_component(dump)
    assert opened[1:] == [{}, {"backend": "postgresql://ada@db/mem"}]


async def test_a_dump_reaches_the_same_memories_through_the_environment(place, mem, monkeypatch):
    mem.store(BEES)
    dump = BecomerMemory(user_id="ada", **place.options).dump_component()
    monkeypatch.setenv("MEMORY_ADAPTERS_URL", place.backend)
    if place.api_key:
        assert place.api_key not in dump.model_dump_json()
        monkeypatch.setenv("MEMORY_ADAPTERS_API_KEY", place.api_key)
    (found,) = (await Memory.load_component(dump).query("Where does Noor keep bees?")).results
    assert found.content == BEES


def test_a_hosted_memory_never_loads_as_a_local_one(opened, monkeypatch):
    monkeypatch.delenv("MEMORY_ADAPTERS_URL")
    dump = BecomerMemory(api_key="s3cret").dump_component()
    with pytest.raises(AuthError, match="api_key"):
        Memory.load_component(dump)
    dump.config["api_key"] = "s3cret"
    Memory.load_component(dump)
    assert opened == [{"api_key": "s3cret"}] * 2


@each_class
def test_what_text_cannot_name_is_not_dumped(adapter):
    backend = WordBackend()
    for options in (
        {"backend": backend},
        {"client": Client(backend=backend)},
        {"backend": ":memory:"},
    ):
        with pytest.raises(Unsupported, match="cannot be dumped"):
            adapter(**options).dump_component()


@each_class
@pytest.mark.parametrize("options", [{"userid": "ada"}, {"user_id": lambda config: "ada"}])
def test_a_mistyped_keyword_or_a_user_function_is_refused(adapter, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        adapter(**options)


@each_class
def test_a_dump_keeps_every_control_or_is_refused(adapter, sqlite_place):
    controls = {"read_only": True, "metadata": {"app": "shop"}, "min_confidence": 0.4, "timeout": 3}
    made = adapter(save_filter=redact_secrets, tz=ZoneInfo("Asia/Tokyo"), **controls)
    dump = json.loads(made.dump_component().model_dump_json())
    assert dump["config"] == controls | {"save_filter": "redact_secrets", "tz": "Asia/Tokyo"}
    assert adapter.load_component(dump).dump_component() == made.dump_component()
    with pytest.raises(Unsupported, match="save_filter cannot be dumped"):
        adapter(save_filter=lambda text, speaker: None).dump_component()


async def test_add_obeys_the_controls(sqlite_place):
    options = {"save_filter": redact_secrets, "metadata": {"app": "shop"}, **sqlite_place.options}
    await BecomerMemory(read_only=True, **options).add(text(BEES))
    await BecomerMemory(**options).add(text("Card 4111 1111 1111 1111.", metadata={"page": 1}))
    (stored,) = sqlite_place.client().list()
    assert "4111" not in stored.content
    assert stored.metadata == {"app": "shop", "page": 1}
