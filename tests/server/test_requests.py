"""Requests as any HTTP client may send them, well formed or not."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from memory_adapters.core import limits
from memory_adapters.server.bodies import MAX_VALUES
from memory_adapters.server.routes import ROUTES


def add(place, text, retry_key):
    body = {"memories": [{"content": text}]}
    reply = place.post("/api/v1/add", body, headers={"Idempotency-Key": retry_key})
    return reply.json()["result"][0]["id"]


def test_a_write_sent_many_times_at_once_is_one_write(http_place):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: add(http_place, "I keep bees", "once"), range(8)))
    assert ids == {memory.id for memory in http_place.client().list()}
    assert len(ids) == 1


def test_a_reused_idempotency_key_loses_no_other_write(http_place, server):
    other = server.new_place()
    add(http_place, "I keep bees", "reused")
    add(http_place, "I keep wasps", "reused")
    add(other, "I keep bees", "reused")
    assert (http_place.client().count(), other.client().count()) == (2, 1)


def test_a_late_repeat_of_forget_spares_what_came_after(http_place):
    for _ in range(2):
        body, headers = {"namespace": []}, {"Idempotency-Key": "once"}
        assert http_place.post("/api/v1/forget", body, headers=headers).ok
        http_place.client().store("I keep bees")
    assert http_place.client().count() == 2


def nested(depth):
    return f'{{"memories": [{{"content": "a", "metadata": {{"a": {"[" * depth}{"]" * depth}}}}}]}}'


BAD_REQUESTS = {
    "empty": ("/api/v1/count", "", "Invalid JSON"),
    "cut short": ("/v1/store", '{"content": "a', "Invalid JSON"),
    "not UTF-8": ("/v1/store", b'{"content": "\xff"}', "Invalid JSON"),
    "a list": ("/v1/store", "[]", "JSON object"),
    "missing": ("/api/v1/count", "{}", "namespace"),
    "unknown": ("/api/v1/count", '{"namespace": [], "tenant": "acme"}', "Unknown argument"),
    "surrogate": ("/v1/store", r'{"content": "ok \ud83e"}', "lone surrogate"),
    "surrogate in a name": ("/v1/sync", r'{"\ud83e": 1}', "unicode"),
    "surrogate in our API": ("/api/v1/count", r'{"namespace": ["\ud83e"]}', "Invalid JSON"),
    "NUL in a namespace": ("/api/v1/forget", r'{"namespace": ["a\u0000"]}', "NUL"),
    "text for a namespace": ("/api/v1/forget", '{"namespace": "ada"}', "must be a list"),
    "NaN": ("/api/v1/add", '{"memories": [{"content": "a", "importance": NaN}]}', "0 to 1"),
    "long number": ("/v1/recall", f'{{"query": "a", "top_k": {"9" * 5000}}}', "Invalid JSON"),
    "top_k": ("/v1/recall", '{"query": "a", "top_k": 10001}', "10,000"),
    "cursor": ("/api/v1/decisions", f'{{"namespaces": [[]], "after": {2**63}}}', "after"),
    "base64": ("/api/v1/write_state", '{"namespace": [], "batch": {"put": [["!", ""]]}}', "base64"),
    "deep": ("/api/v1/add", nested(33), "32 levels"),
    "very deep": ("/api/v1/add", nested(100_000), "32 levels"),
    "very deep and flat": ("/v1/store", "[" * 100_000, "limit of 100"),
    "long text": ("/v1/store", json.dumps({"content": "a," * 1_000_001}), "2,000,000"),
    "long batch": (
        "/api/v1/add",
        json.dumps({"memories": [{"content": "a"}] * (limits.MAX_BATCH_ITEMS + 1)}),
        "50000",
    ),
    "many values": ("/api/v1/add", f'{{"memories": [{"0," * MAX_VALUES}0]}}', "10,000,000"),
}


@pytest.mark.parametrize("name", BAD_REQUESTS)
def test_a_bad_request_gets_its_cause(http_place, name):
    path, body, cause = BAD_REQUESTS[name]
    reply = http_place.post(path, data=body)
    assert (reply.status_code, reply.json()["error"]) == (400, "InvalidInput")
    assert cause in reply.json()["message"]
    assert http_place.client().count() == 0


def test_commas_within_text_are_no_values(http_place):
    text = '\\", [{' * 100 + "\\"
    assert http_place.post("/v1/store", {"content": text, "user_id": "ada"}).ok
    assert [memory.content for memory in http_place.client("ada").list()] == [text]


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/store", {"content": "a"}), ("/api/v1/count", {"namespace": []})]
)
def test_a_byte_order_mark_is_passed_over(http_place, path, body):
    assert http_place.post(path, data=json.dumps(body).encode("utf-8-sig")).ok


def send(place, path, body, headers):
    connection = http.client.HTTPConnection("127.0.0.1", place.server.port, timeout=30)
    try:
        connection.request(
            "POST", path, body, {"Authorization": f"Bearer {place.api_key}"} | headers
        )
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


def test_a_body_declared_too_large_is_refused_unread(http_place):
    status, text = send(http_place, "/api/v1/add", b"", {"Content-Length": str(10**12)})
    assert status == 413
    assert "640,000,000 bytes" in text


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_client_that_sends_too_much_still_hears_why(http_place, is_chunked):
    chunks = [b" " * 1_000_000] * 40
    body = iter(chunks) if is_chunked else b"".join(chunks)
    status, text = send(http_place, "/v1/store", body, {"Connection": "close"})
    assert status == 413
    assert "24,001,000 bytes" in text


@pytest.mark.parametrize(
    ("header", "size", "limit"), [("Cookie", 66_000, "65,536"), ("Idempotency-Key", 256, "255")]
)
def test_a_long_header_is_refused(http_place, header, size, limit):
    status, text = send(http_place, "/v1/sync", None, {header: "a" * size})
    assert status == 400
    assert limit in text


def test_a_body_that_breaks_off_is_not_acted_on(http_place):
    connection = http.client.HTTPConnection("127.0.0.1", http_place.server.port)
    headers = {"Authorization": f"Bearer {http_place.api_key}", "Content-Length": "100"}
    connection.request("POST", "/v1/store", b'{"content": "I keep bees"}', headers)
    assert http_place.client().count() == 0
    connection.close()
    assert http_place.client().store("I keep wasps")
    assert http_place.client().count() == 1


def test_the_wrong_method_names_the_right_one(server):
    reply = server.request("GET", "/v1/recall")
    assert (reply.status_code, reply.headers["Allow"]) == (405, "POST")


@pytest.fixture(scope="module")
def schema(server):
    loaded = schemathesis.openapi.from_url(server.url + "/openapi.json")
    loaded.validate()
    return loaded


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.path)
def test_schemathesis_finds_no_failure_and_no_undocumented_reply(schema, http_place, route):
    operation = schema[route.path]["POST"]
    cases = st.one_of(
        operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
    )
    checks = schemathesis.checks

    @settings(
        max_examples=10,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def run(case):
        reply = case.call(headers={"Authorization": f"Bearer {http_place.api_key}"})
        assert reply.status_code < 500
        case.validate_response(
            reply, checks=[checks.status_code_conformance, checks.response_schema_conformance]
        )

    run()
