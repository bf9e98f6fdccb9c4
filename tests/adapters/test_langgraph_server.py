"""The saver and the store under a real `langgraph dev`, on loopback.

It needs `langgraph-cli[inmem]`, and the last test `deepagents`. Each is skipped without it.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph_sdk import get_sync_client

from memory_adapters.langgraph import BecomerMemory
from tests.support.ports import free_port

QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}
APP = """
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from langgraph_sdk import Auth

from memory_adapters.langgraph import BecomerMemory

memory = BecomerMemory(embedder="none", user_id=USER_ID)
checkpointer, store = memory.checkpointer, memory.store


def reply(state, config):
    text = state["messages"][-1].text
    if text == "ask me":
        text = interrupt("Well?")
    get_store().put(("memories", config["configurable"]["user"]), text, {"text": text})
    return {"messages": [("ai", f"re: {text}")]}


graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
auth = Auth()


@auth.authenticate
async def authenticate(authorization):
    return authorization
"""
SIGNED_IN = 'lambda config: config["configurable"]["langgraph_auth_user_id"]'


@contextmanager
def serving(folder, user_id):
    """Yield a function that gives the SDK's client for a user."""
    pytest.importorskip("langgraph_runtime_inmem", reason="It needs langgraph-cli[inmem].")
    settings = {
        "dependencies": ["."],
        "graphs": {"agent": "./app.py:graph"},
        "checkpointer": {"path": "./app.py:checkpointer"},
        "store": {"path": "./app.py:store"},
    } | ({"auth": {"path": "./app.py:auth"}} if user_id else {})
    (folder / "app.py").write_text(APP.replace("USER_ID", str(user_id)))
    (folder / "langgraph.json").write_text(json.dumps(settings))
    port, log = str(free_port()), folder / "server.log"
    url, program = (
        f"http://127.0.0.1:{port}",
        shutil.which("langgraph", path=Path(sys.executable).parent),
    )
    keyless = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("LANGSMITH", "LANGCHAIN", "LANGGRAPH"))
    }
    with log.open("w") as output:
        server = subprocess.Popen(
            [program, "dev", "--no-browser", "--no-reload", "--host", "127.0.0.1", "--port", port],
            cwd=folder,
            env=keyless | QUIET,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + 180
        while not is_up(url):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield lambda user: get_sync_client(url=url, api_key=None, headers={"Authorization": user})
    finally:
        server.kill()
        server.wait()


def is_up(url):
    try:
        return httpx.get(f"{url}/ok", trust_env=False).is_success
    except httpx.TransportError:
        return False


def say(api, thread, text, user, **more):
    more = more or {"input": {"messages": [{"role": "user", "content": text}]}}
    return api.runs.wait(thread, "agent", config={"configurable": {"user": user}}, **more)


def texts(api, thread):
    return [message["content"] for message in api.threads.get_state(thread)["values"]["messages"]]


def use_every_route(api, user):
    """Return the id of the one thread that is left."""
    thread = api.threads.create()["thread_id"]
    say(api, thread, "ask me", user)
    assert api.threads.get_state(thread)["interrupts"][0]["value"] == "Well?"
    say(api, thread, None, user, command={"resume": "bees"})
    assert len(api.threads.get_history(thread)) == 3
    api.threads.copy(thread)
    (copy,) = {each["thread_id"] for each in api.threads.search(limit=2)} - {thread}
    api.threads.update_state(copy, {"messages": [{"role": "ai", "content": "edited"}]})
    api.threads.delete(thread)
    assert texts(api, copy) == ["ask me", "re: bees", "edited"]

    mine = ("memories", user)
    api.store.put_item(mine, "tea", {"text": "green tea", "m": {"n": 1}}, ttl=5)
    assert api.store.get_item(mine, "bees")["value"] == {"text": "bees"}
    for search in ({"query": "tea"}, {"filter": {"m": {"n": 1}}}):
        assert api.store.search_items(mine, **search)["items"][0]["key"] == "tea"
    assert api.store.list_namespaces(prefix=[*mine])["namespaces"] == [[*mine]]
    api.store.delete_item(mine, "tea")
    assert [item["key"] for item in api.store.search_items(mine)["items"]] == ["bees"]
    return copy


def threads_of(memory):
    return {each.config["configurable"]["thread_id"] for each in memory.checkpointer.list(None)}


def test_one_saver_and_store_for_everyone(tmp_path):
    with serving(tmp_path, None) as connect:
        ada, bob = (use_every_route(connect(user), user) for user in ("ada", "bob"))
        memory = BecomerMemory()
        assert threads_of(memory) == {ada, bob}
        assert memory.checkpointer.delete_threads(filter={"user": "ada"}) == [ada]
        assert memory.store.delete_namespace(("memories", "ada")) == 1
        assert not connect("ada").threads.get_state(ada)["values"]
        assert connect("bob").store.list_namespaces()["namespaces"] == [["memories", "bob"]]


def test_each_signed_in_user_has_their_own(tmp_path):
    with serving(tmp_path, SIGNED_IN) as connect:
        ada, bob = (use_every_route(connect(user), user) for user in ("ada", "bob"))
        assert not connect("bob").threads.get_state(ada)["values"]
        assert connect("bob").store.search_items(["memories", "ada"])["items"] == []
        assert threads_of(BecomerMemory(user_id="ada")) == {ada}
        BecomerMemory(user_id="ada").client.forget()
        assert not connect("ada").threads.get_state(ada)["values"]
        assert texts(connect("bob"), bob)[0] == "ask me"


class ToolCaller(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def test_a_deep_agent_keeps_a_file_of_megabytes():
    deepagents = pytest.importorskip("deepagents")
    from deepagents.backends import StoreBackend

    content = "A line of a long log.\n" * 140_000
    call = {"name": "write_file", "args": {"file_path": "/big.log", "content": content}, "id": "1"}
    memory = BecomerMemory(user_id="ada")
    agent = deepagents.create_deep_agent(
        ToolCaller(messages=iter([AIMessage("", tool_calls=[call]), *["Done."] * 3])),
        backend=StoreBackend(namespace=lambda _: ("files",)),
        checkpointer=memory.checkpointer,
        store=memory.store,
    )
    config = {"configurable": {"thread_id": "1"}}
    agent.invoke({"messages": ["Save the log."]}, config)
    assert agent.get_state(config).values["messages"][-1].text == "Done."
    assert memory.store.get(("files",), "/big.log").value["content"] == content
