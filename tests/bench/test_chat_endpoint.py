import threading
import traceback

import pytest

from memory_adapters import AuthError, BackendUnavailable, InvalidInput, QuotaExceeded, RateLimited
from memory_adapters.distill.chat_endpoint import ChatEndpoint, ToolCall, Usage
from tests.support.scripted_http import scripted_http
from tests.support.scripted_llm import Raw, ScriptedLlm, completion

KEY = "sk-very-secret"
HELLO = [{"role": "user", "content": "Hello"}]


def test_text_tool_calls_and_usage_come_back():
    tools = [{"type": "function", "function": {"name": "note"}}]
    with ScriptedLlm(["Hi", completion(None, [("note", {"a": 1})], "length")]) as llm:
        endpoint = ChatEndpoint(llm.url + "/", "m", KEY + "\n")
        text, call = endpoint.complete(HELLO), endpoint.complete(HELLO, tools)
    assert (text.text, text.tool_calls, text.cut_short) == ("Hi", (), False)
    assert (call.tool_calls, call.cut_short) == ((ToolCall("call_0", "note", {"a": 1}),), True)
    assert text.usage + call.usage == Usage(2, 200, 20)
    plain = {"model": "m", "messages": HELLO}
    assert llm.requests == [plain, plain | {"tools": tools}]
    assert llm.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in repr(endpoint)


def test_a_rate_limit_is_waited_out_a_few_times():
    busy = Raw("slow down", 429, {"Retry-After": "0"})
    with ScriptedLlm([busy, "Hi", busy, busy]) as llm:
        endpoint = ChatEndpoint(llm.url, "m", retries=1)
        assert endpoint.complete(HELLO).text == "Hi"
        with pytest.raises(RateLimited):
            endpoint.complete(HELLO)
    assert "Authorization" not in llm.headers[0]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Raw(f"bad key {KEY}", 401), AuthError),
        (Raw(f"no such model for {KEY}", 404), InvalidInput),
        (Raw("", 307, {"Location": "/v1/chat/completions"}), InvalidInput),
        (Raw("", 429, {"Retry-After": "3600"}), RateLimited),
        (Raw('{"error": {"code": "insufficient_quota"}}', 429), QuotaExceeded),
        (Raw(KEY, 503), BackendUnavailable),
        (Raw(f"<html>{KEY}"), BackendUnavailable),
        (Raw('{"choices": []}'), BackendUnavailable),
        (Raw('{"choices": [{"message": {"content": 3}}]}'), BackendUnavailable),
        (Raw("{", headers={"Content-Length": 99}), BackendUnavailable),
        (completion(tool_calls=[("note", [1])]), BackendUnavailable),
    ],
)
def test_a_failure_is_our_error_and_never_shows_the_key(reply, error):
    with ScriptedLlm([reply]) as llm, pytest.raises(error) as caught:
        ChatEndpoint(llm.url, "m", KEY, retries=0).complete(HELLO)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(llm.requests) == 1


def test_silence_times_out():
    given_up = threading.Event()
    with ScriptedLlm(lambda _: given_up.wait(30) and "late") as llm:
        with pytest.raises(BackendUnavailable, match="did not answer in time"):
            ChatEndpoint(llm.url, "m", timeout=0.05).complete(HELLO)
        given_up.set()


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("host/v1", None),
        (f"http://host/v1?key={KEY}", None),
        (f"http://me:{KEY}@host/v1", None),
        ("http://host/v1", f"{KEY}\nx"),
    ],
)
def test_a_bad_url_or_key_is_refused_unshown(url, key):
    with pytest.raises(InvalidInput) as caught:
        ChatEndpoint(url, "m", key)
    assert KEY not in str(caught.value)


def test_a_503_is_tried_again_and_a_400_is_not():
    with ScriptedLlm([Raw("loading the model", 503), "Hi", Raw("filtered", 400)]) as llm:
        endpoint = ChatEndpoint(llm.url, "m")
        assert endpoint.complete(HELLO).text == "Hi"
        with pytest.raises(InvalidInput, match="filtered"):
            endpoint.complete(HELLO)
    assert len(llm.requests) == 3


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_proxy_sees_nothing_of_a_model_on_loopback(monkeypatch, host):
    with scripted_http((502, b"")) as (proxy, proxied), ScriptedLlm(["Hi"]) as llm:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        endpoint = ChatEndpoint(llm.url.replace("127.0.0.1", host), "m", KEY)
        assert (endpoint.complete(HELLO).text, proxied) == ("Hi", [])


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_azures_url_and_key_are_sent_as_it_wants_them(ending):
    deployment, query = "/openai/deployments/d", "?api-version=2024-10-01-preview"
    with scripted_http((200, completion("Hi").body.encode())) as (url, received):
        ChatEndpoint(url + deployment + ending + query, "m", KEY).complete(HELLO)
    assert received[0].path == f"{deployment}/chat/completions{query}"
    assert received[0].headers["api-key"] == KEY


def test_content_in_parts_is_joined_without_the_reasoning():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    parts = [thinking, {"type": "text", "text": "Hi "}, {"type": "text", "text": "there"}]
    with ScriptedLlm([completion(parts)]) as llm:
        assert ChatEndpoint(llm.url, "m").complete(HELLO).text == "Hi there"
