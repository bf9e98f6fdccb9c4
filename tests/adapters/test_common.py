"""Every class of every adapter is built alike. test_suite.py runs them in their frameworks."""

import importlib
import json
from functools import partial

import pytest

from memory_adapters import AgentNamespace, AsyncClient, InvalidInput, SharedNamespace, Unsupported
from tests.support.processes import run_python
from tests.support.text_backend import TextBackend

ADAPTERS = [
    "langchain.BecomerMemory",
    "langchain.BecomerMiddleware",
    "langchain.BecomerChatMessageHistory",
    "langchain.BecomerRetriever",
    "langchain.memory_tools",
    "langgraph.BecomerMemory",
    "langgraph.BecomerSaver",
    "langgraph.BecomerStore",
    "crewai.BecomerMemory",
    "autogen.BecomerMemory",
    "autogen.BecomerChatContext",
    "llamaindex.BecomerMemory",
    "llamaindex.BecomerMemoryBlock",
    "agent_framework.BecomerContextProvider",
    "agent_framework.BecomerHistoryProvider",
    "ag2.BecomerCapability",
    "openai_agents.BecomerMemory",
    "openai_agents.BecomerSession",
    "pydantic_ai.BecomerMemory",
    "adk.BecomerMemoryService",
]
PACKAGES = {
    "langchain": ["langchain", "langchain_core", "langchain_classic"],
    "langgraph": ["langgraph"],
    "crewai": ["crewai"],
    "autogen": ["autogen_core", "autogen_agentchat"],
    "llamaindex": ["llama_index"],
    "agent_framework": ["agent_framework"],
    "ag2": ["autogen"],
    "openai_agents": ["agents"],
    "pydantic_ai": ["pydantic_ai"],
    "adk": ["google.adk"],
}
DUMPS = ("model_dump", "dump_component")
FACT = "Noor keeps bees on her roof."
QUESTION = "Where does Noor keep bees?"


@pytest.fixture(params=ADAPTERS)
def make(request):
    """Builds one adapter from the common keywords."""
    framework, name = request.param.split(".")
    adapter = getattr(importlib.import_module(f"memory_adapters.{framework}"), name)
    if name == "memory_tools":
        return lambda **options: adapter(**options)[0]
    takes_an_id = name in ("BecomerChatMessageHistory", "BecomerSession")
    return partial(adapter, "chat") if takes_an_id else adapter


def test_it_takes_the_common_keywords_and_its_client_has_their_scope(make, sqlite_place):
    task = {"user_id": "ada", "task_id": "trip", **sqlite_place.options}
    own, shared = AgentNamespace(role="scout", **task), SharedNamespace(**task)
    readable = [shared.store(FACT), sqlite_place.client("org").store(FACT)]
    hidden = AgentNamespace(role="writer", **task).store(FACT)
    more = {"top_k": 3, "max_tokens": 200, "on_error": "raise"}
    client = make(role="scout", also=["org"], api_key=None, base_url=None, **task, **more).client

    assert [client.get(memory.id) for memory in (*readable, hidden)] == [*readable, None]
    assert own.get(client.store("Mine.").id).content == "Mine."


def test_a_ttl_that_the_backend_cannot_honour_is_refused(make):
    with pytest.raises(Unsupported, match="ttl"):
        make(backend=TextBackend(), ttl=60)


def test_it_takes_a_ready_client(make, sqlite_place):
    for client in (sqlite_place.client("ada"), AsyncClient(user_id="ada", **sqlite_place.options)):
        assert make(client=client).client.store(FACT).namespace == ("ada",)
    assert sqlite_place.client("ada").count() == 2


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"userid": "ada"}, "userid"),
        ({"user_id": " "}, "user_id"),
        ({"role": "scout"}, "task_id"),
        ({"task_id": "trip", "role": "shared"}, "shared"),
        ({"top_k": 0}, "top_k"),
        ({"on_error": "ignore"}, "on_error"),
    ],
)
def test_a_mistyped_keyword_or_a_bad_value_is_refused(make, options, named):
    with pytest.raises(InvalidInput, match=named):
        make(**options)


def test_for_user_gives_a_bound_copy_and_leaves_the_original(make, sqlite_place):
    ada = make(user_id="ada", task_id="trip", **sqlite_place.options)
    bob = ada.for_user("bob")
    assert type(bob) is type(ada)
    assert ada.client.store(FACT).namespace == ("ada", "trip.shared")
    assert bob.client.recall(QUESTION) == []
    assert bob.client.store(FACT).namespace == ("bob", "trip.shared")
    for nobody in (None, ""):
        with pytest.raises(InvalidInput, match="user_id"):
            ada.for_user(nobody)


def test_no_key_shows_in_a_repr_or_a_dump(make, http_place):
    adapter = make(user_id="ada", **http_place.options)
    shown = [adapter, str(adapter), vars(adapter), adapter.client]
    shown += [getattr(adapter, dump)() for dump in DUMPS if hasattr(adapter, dump)]
    assert http_place.api_key not in repr(shown)


def test_a_missing_framework_names_its_extra():
    output = run_python(
        """
        import importlib, sys
        sys.modules.update(dict.fromkeys(hidden))
        for extra in extras:
            try:
                importlib.import_module(f"memory_adapters.{extra}")
            except ImportError as error:
                print(json.dumps([extra, str(error)]))
        """,
        hidden=[package for packages in PACKAGES.values() for package in packages],
        extras=list(PACKAGES),
    )
    messages = dict(map(json.loads, output.splitlines()))
    for extra in PACKAGES:
        assert f"pip install '.[{extra.replace('_', '-')}]'" in messages[extra]
