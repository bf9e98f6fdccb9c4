"""`BecomerBackend`, and BECOMER's routes on our server. The hosted service is never called.

To record the cassette again from our own server, delete it and run these tests.
"""

from pathlib import Path

import becomer
import pytest
import vcr
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memory_adapters import (
    AuthError,
    BackendUnavailable,
    Client,
    InvalidInput,
    QuotaExceeded,
    Unsupported,
)
from memory_adapters.backends.http.becomer import USER_ID, BecomerBackend, user_id_of
from memory_adapters.backends.http.wire import KEY_PREFIX
from tests.support.ports import free_port
from tests.support.scripted_http import scripted_http

CASSETTE = Path(__file__).with_name("cassettes") / "four_routes.yaml"


def test_the_recorded_conversation(request):
    is_recorded = CASSETTE.exists()
    if is_recorded:
        url, key = f"http://127.0.0.1:{free_port()}", "any-key"
    else:
        place = request.getfixturevalue("http_place")
        url, key = place.backend, place.api_key
    with vcr.use_cassette(
        CASSETTE,
        record_mode="none" if is_recorded else "once",
        match_on=["method", "path", "body"],
        filter_headers=["authorization"],
    ) as cassette:
        ada, zoe = Client(key, "ada", base_url=url), Client(key, "Zoë Li", base_url=url)
        ada.store("I keep bees")
        zoe.store("I am afraid of bees")
        [hit] = ada.search("bees")
        assert (hit.memory.content, hit.score, hit.confidence) == ("I keep bees", None, None)
        ada.sync()
        ada.forget()
        assert ada.recall("bees") == []
        assert zoe.recall("bees") == ["I am afraid of bees"]
        with pytest.raises(AuthError):
            Client("not-a-key", base_url=url).recall("bees")
    assert cassette.all_played or not is_recorded
    assert KEY_PREFIX not in CASSETTE.read_text()


def test_the_published_client_runs_against_our_server(http_place):
    theirs = becomer.Client(http_place.api_key, "ada", base_url=http_place.backend)
    nobody = becomer.Client(http_place.api_key, base_url=http_place.backend)
    assert theirs.store("I keep bees") == {"ok": True}
    theirs.store("I am afraid of bees", user_id="adam")
    nobody.store("Bees dance")
    assert theirs.recall("bees \ud83e") == ["I keep bees"]
    assert http_place.client("ada").recall("bees") == ["I keep bees"]
    assert theirs.sync() == theirs.forget() == nobody.forget() == {"ok": True}
    assert theirs.recall("bees") == nobody.recall("bees") == []
    assert theirs.recall("bees", top_k=1, user_id="adam") == ["I am afraid of bees"]


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"forget_all": False},
        {"forget_all": 1},
        {"forget_all": True, "userId": "ada"},
        {"forget_all": True, "user_id": ""},
        {"forget_all": True, "user_id": "ada\n"},
    ],
)
def test_a_doubtful_forget_erases_nothing(http_place, body):
    http_place.client().store("Bees dance")
    assert http_place.post("/v1/forget", body).status_code == 400
    assert http_place.client().count() == 1


def test_the_default_host_is_the_hosted_service_but_never_for_our_own_keys():
    assert BecomerBackend("any-key").base_url == "https://becomer.net"
    with pytest.raises(InvalidInput, match="your own server"):
        BecomerBackend(KEY_PREFIX + "0")


NAMESPACES = st.lists(st.text('aA.,"+ é', min_size=1, max_size=3), max_size=3).map(tuple)


@settings(derandomize=True, deadline=None, database=None)
@given(NAMESPACES, NAMESPACES)
@example(("a" * 129,), ("a" * 130,))
@example(("a\n",), ("a",))
@example(("a", "b"), ('a","b',))
def test_two_namespaces_never_share_a_user_id(one, other):
    assert (user_id_of(one) == user_id_of(other)) == (one == other)
    if one:
        assert USER_ID.fullmatch(user_id_of(one))
        assert (user_id_of((user_id_of(one),)) == user_id_of(one)) == (one == (user_id_of(one),))


def test_user_ids_never_change():
    assert user_id_of(()) is None
    assert user_id_of(("task-7.role@x_+",)) == "task-7.role@x_+"
    assert (
        user_id_of(("Zoë", "crew"))
        == "ns1+2092186f1e7937fa86caf6a80b9a3424b635be305edcc161a61e836ed0c5dbff"
    )


def test_a_batch_that_fails_says_how_many_arrived():
    stored = 200, {"ok": True}
    with scripted_http(stored, stored, (402, {})) as (url, received):
        with pytest.raises(QuotaExceeded, match="2 of 4 memories arrived"):
            Client("key", base_url=url).store_many(["a", "b", "c", "d"])
        assert [each.json for each in received] == [{"content": text} for text in "abc"]


def test_what_the_service_would_drop_is_refused_before_anything_is_sent():
    with scripted_http((200, {"ok": True})) as (url, received):
        with pytest.raises(Unsupported, match="ttl"):
            Client("key", base_url=url).store_many(["a", {"content": "b", "ttl": 5}])
        assert received == []


def test_several_namespaces_take_turns():
    def recall(request):
        return 200, {"memories": [f"{request.json['user_id']} {rank}" for rank in (1, 2, 3)]}

    with scripted_http(recall) as (url, _):
        mem = Client("key", "ada", base_url=url, also=["team"])
        assert mem.recall("bees", top_k=3) == ["ada 1", "team 1", "ada 2"]


@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"\xff", [], {}, {"ok": False}, {"memories": "a"}, {"memories": [1]}]
)
def test_a_reply_of_the_wrong_shape_is_never_a_success(body):
    with scripted_http((200, body)) as (url, _):
        mem = Client("key", base_url=url)
        for call in (mem.store, mem.recall):
            with pytest.raises(BackendUnavailable):
                call("bees")
