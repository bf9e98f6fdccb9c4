"""What the real OpenAI and Anthropic clients send, with memory and without."""

import json
import re

import pytest
from anthropic import Anthropic
from fastapi.testclient import TestClient
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from openai import OpenAI

from examples.support_agent import REFUSAL, make_app
from memory_adapters import AgentMemory
from memory_adapters.langchain import BecomerMiddleware
from tests.adapters.word_backend import turns_of
from tests.support.model_server import Call, model_server

FACT = "My locker code is 4471."
QUESTIONS = ["What is my locker code?", "Is my locker code even?", "Locker code again, please."]
MARK = {"type": "ephemeral", "ttl": "1h"}


def openai_model(server):
    return ChatOpenAI(model="mock", base_url=server.url, api_key="none")


def anthropic_model(server):
    return ChatAnthropic(model="mock", base_url=server.url, api_key="none", max_tokens=50)


def requests_of(make_model, middleware, client, system="Help."):
    """Three turns, of which the second has a tool loop that changes what memory holds."""

    def note() -> str:
        """Take a note."""
        client.store("My gym locker code is 9027.")
        return "Done."

    with model_server("One.", Call("note", {}), "Two.") as server:
        agent = create_agent(
            make_model(server),
            [note],
            system_prompt=system,
            middleware=middleware,
            checkpointer=InMemorySaver(),
        )
        for question in QUESTIONS:
            agent.invoke({"messages": question}, {"configurable": {"thread_id": "t"}})
    return json.loads(re.sub(r"(call|toolu)_\w+", "id", json.dumps(server.requests)))


def assert_only_the_newest_user_message_differs(requests, plain):
    asked = [QUESTIONS[0], QUESTIONS[1], QUESTIONS[1], QUESTIONS[2]]
    changed = []
    for request, other, question in zip(requests, plain, asked, strict=True):
        assert request | {"messages": []} == other | {"messages": []}
        pairs = zip(request["messages"], other["messages"], strict=True)
        ((ours, theirs),) = [pair for pair in pairs if pair[0] != pair[1]]
        assert theirs == {"role": "user", "content": question}
        assert "4471" in str(ours)
        changed.append(ours["content"])
    assert changed[1] == changed[2]
    assert "9027" in str(changed[3])
    return changed


@pytest.fixture
def client(sqlite_place):
    client = sqlite_place.client("ada")
    client.store(FACT)
    return client


@pytest.mark.parametrize("model", [openai_model, anthropic_model])
def test_the_prefix_is_as_it_would_be_without_memory(model, client):
    requests = requests_of(model, [BecomerMiddleware(client=client)], client)
    assert_only_the_newest_user_message_differs(requests, requests_of(model, [], client))
    assert "cache_control" not in str(requests)


@pytest.mark.parametrize("order", [1, -1])
def test_anthropics_cache_gets_a_breakpoint_before_the_block(order, client):
    caching = AnthropicPromptCachingMiddleware(ttl="1h")
    middleware = [caching, BecomerMiddleware(client=client)][::order]
    requests = requests_of(anthropic_model, middleware, client)
    plain = requests_of(anthropic_model, [caching], client)
    for words, block in assert_only_the_newest_user_message_differs(requests, plain):
        assert words["text"] in QUESTIONS
        assert words["cache_control"] == MARK
        assert "cache_control" not in block
    assert [str(request).count("cache_control") for request in requests] == [4] * 4


@pytest.mark.parametrize("order", [1, -1])
def test_anthropics_limit_of_four_breakpoints_is_kept(order, client):
    system = SystemMessage([{"type": "text", "text": text, "cache_control": MARK} for text in "AB"])
    middleware = [AnthropicPromptCachingMiddleware(ttl="1h"), BecomerMiddleware(client=client)]
    requests = requests_of(anthropic_model, middleware[::order], client, system)
    assert [str(request).count("cache_control") for request in requests] == [4] * 4


@pytest.mark.parametrize("sdk", [OpenAI, Anthropic])
def test_a_plain_client_as_the_docs_show_it(sdk, client):
    memory, messages = AgentMemory(client=client), []
    with model_server("One.", "Two.") as server:
        model = sdk(base_url=server.url, api_key="none")
        for question in QUESTIONS[:2]:
            messages.append({"role": "user", "content": question})
            parts = [{"type": "text", "text": it} for it in (question, memory.context(messages))]
            sent = [*messages[:-1], {"role": "user", "content": parts}]
            if sdk is OpenAI:
                reply = (
                    model.chat.completions.create(model="mock", messages=sent).choices[0].message
                )
            else:
                reply = model.messages.create(model="mock", max_tokens=50, messages=sent)
            memory.save([*sent, reply], session="s")
            messages.append({"role": "assistant", "content": reply.content})
    assert "4471" not in str(server.requests[1]["messages"][:-1])
    assert "4471" in str(server.requests[1]["messages"][-1])
    said = [FACT, QUESTIONS[0], "One.", QUESTIONS[1], "Two."]
    assert [text for _, text in turns_of(client)] == said


def test_the_support_agent_example(sqlite_place):
    def forget_what_was_found(request):
        found = request["messages"][-1]["content"]
        before_fact = found[: found.index("I am pregnant")]
        return Call("forget_memory", {"id": re.findall(r"\b[0-9a-f]{20}\b", before_fact)[-1]})

    with model_server() as server:
        web = TestClient(make_app(openai_model(server), sqlite_place.client()))

        def say(customer, chat, text, *replies):
            server.replies += replies
            return web.post(f"/chats/{chat}", json=text, headers={"customer": customer}).text

        def last_request():
            return json.dumps(server.requests[-1]["messages"])

        assert say("ada", 1, "Ship my orders to 3 Oak Road.", "Will do.") == "Will do."
        say("ada", 1, "I am pregnant.", "Congratulations on being pregnant!")
        assert say("ada", 1, "My card is 4111 1111 1111 1111.") == REFUSAL
        assert len(server.requests) == 2
        say("ada", 1, "Which card do I have?")

        say("ada", 2, "Where do you ship my orders?")
        system, question = server.requests[-1]["messages"]
        assert "3 Oak Road" in question["content"]
        assert system == server.requests[0]["messages"][0]
        say("bob", 2, "Where do you ship my orders? Am I pregnant?")
        assert not re.search("Oak Road|I am pregnant", last_request())

        search = Call("search_memory", {"query": "I am pregnant"})
        script = [search, forget_what_was_found, "I have forgotten that you are pregnant."]
        assert say("ada", 3, "Please forget that I am pregnant.", *script) == script[-1]
        say("ada", 4, "Am I expecting a baby? And where do you ship my orders?")
        assert "pregnant" not in last_request()
        assert "3 Oak Road" in last_request()

    assert all(request["stream"] for request in server.requests)
    assert "4111 1111" not in json.dumps(server.requests)
    assert "4111 1111" not in str(turns_of(sqlite_place.client("ada")))
