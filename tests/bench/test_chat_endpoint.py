import threading
import traceback

import pytest

from memory_adapters import AuthError, BackendUnavailable, InvalidInput, QuotaExceeded, RateLimited
from memory_adapters.distill.chat_endpoint import ChatEndpoint, ToolCall, Usage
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
        ChatEndpoint(llm.url, "m", KEY).complete(HELLO)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(llm.requests) == 1


def test_silence_times_out():
    given_up = threading.Event()
    with ScriptedLlm(lambda _: given_up.wait(30) and "late") as llm:
        with pytest.raises(BackendUnavailable, match="no answer in"):
            ChatEndpoint(llm.url, "m", timeout=0.05).complete(HELLO)
        given_up.set()


@pytest.mark.parametrize(
    ("url", "key"),
    [("host/v1", None), (f"http://me:{KEY}@host/v1", None), ("http://host/v1", f"{KEY}\nx")],
)
def test_a_bad_url_or_key_is_refused_unshown(url, key):
    with pytest.raises(InvalidInput) as caught:
        ChatEndpoint(url, "m", key)
    assert KEY not in str(caught.value)
