"""BecomerSaver's own methods, and what may happen to a thread between two of its calls."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.types import ERROR, RESUME
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from memory_adapters import InvalidInput, Unsupported
from memory_adapters.client.client import scope_of
from memory_adapters.client.scope import StateView
from memory_adapters.langgraph import BecomerSaver
from memory_adapters.protocols.messages import Span
from tests.support.graphs import PADDING, REPLAYS_IN_ORDER, chat, deltas, review, said, say, thread


@pytest.fixture
def saver(place):
    return BecomerSaver(**place.options, user_id="ada")


@pytest.fixture
def other(place):
    """The same threads, through a saver that shares no cache."""
    return BecomerSaver(**place.options, user_id="ada")


def put(saver, config, metadata=None, **values):
    versions = dict.fromkeys(values, 1)
    checkpoint = empty_checkpoint() | {"channel_values": values, "channel_versions": versions}
    return saver.put(config, checkpoint, metadata or {}, versions)


def values(saver, config):
    found = saver.get_tuple(config)
    return found and found.checkpoint["channel_values"]


def stored(saver):
    pairs = scope_of(saver.client).state("a test").read([Span.under(b"")])[0]
    return b"".join(key + value for key, value in pairs)


def test_any_thread_id_and_any_value_come_back(saver, other):
    ids = ["", "t", "t1", "t%", "t\0", "T", "ok \ud83e", "京" * 5_000, 7, uuid4()]
    state = {"nul": "ab\0cd", "none": None, "empty": b"", "raw": bytes(range(256)) * 9}
    for id in ids:
        put(saver, thread(id, checkpoint_ns=str(id)), **state, id=repr(id))
    saver.delete_thread(ids.pop(1))
    for id in ids:
        assert values(other, thread(id, checkpoint_ns=str(id))) == state | {"id": repr(id)}
    listed = [each.config["configurable"]["thread_id"] for each in other.list(None)]
    assert listed == [str(id) for id in reversed(ids)]


def test_writes_may_come_first_and_only_special_ones_are_replaced(saver):
    checkpoint = empty_checkpoint() | {"channel_versions": {"valueless": 3}}
    config = thread(checkpoint_id=checkpoint["id"])
    saver.put_writes(config, [("x", number) for number in range(12)], "a", "~2")
    saver.put_writes(config, [("x", "first"), (RESUME, 1)], "z", "~1")
    saver.put_writes(config, [("x", "second"), (RESUME, 2), (ERROR, "e")], "z", "~1")
    assert saver.get_tuple(thread()) is None
    saver.put(thread(), checkpoint, {}, {"valueless": 3})
    found = saver.get_tuple(thread())
    assert found.checkpoint == checkpoint
    assert [value for _, _, value in found.pending_writes] == [2, "e", "first", *range(12)]


def test_list_merges_namespaces_and_filters_before_the_limit(saver, monkeypatch):
    monkeypatch.setattr("memory_adapters.client.checkpoints.storage._RECORDS_AT_ONCE", 4)
    configs = [
        put(saver, thread(checkpoint_ns="ab"[step % 2], odd=step % 2 == 1), {"step": step})
        for step in range(25)
    ]

    def steps(config, **options):
        return [each.metadata["step"] for each in saver.list(config, **options)]

    assert steps(thread()) == steps(None) == [*range(24, -1, -1)]
    assert steps(thread(checkpoint_ns="a"), before=configs[5]) == [4, 2, 0]
    assert steps(thread(), filter={"odd": True}, limit=2) == [23, 21]
    assert steps(thread(), filter={"step": 0}, limit=1) == [0]
    assert (steps(configs[3]), steps(thread(), limit=0)) == ([3], [])


def test_random_edits_forks_and_prunes_keep_every_checkpoint_whole(database_place):
    draw = random.Random(5)
    savers = [BecomerSaver(**database_place.options) for _ in range(2)]
    kept = [(put(savers[0], thread(), {"run_id": "0"}, data=b""), b"", "0")]
    for run in map(str, range(1, 150)):
        parent, data, _ = kept[-1] if draw.random() < 0.85 else draw.choice(kept)
        for _ in range(draw.randint(0, 3)):
            at = draw.choice([0, len(data), draw.randint(0, len(data))])
            new = draw.choice([draw.randbytes(draw.choice([1, 40, 900])), b"x" * 700, data[:500]])
            data = data[:at] + new + data[at + draw.choice([0, 0, 5, 600]) :]
        saver = savers[draw.random() < 0.1]
        kept.append((put(saver, parent, {"run_id": run}, data=data), data, run))
        if draw.random() < 0.1:
            draw.shuffle(kept)
            draw.choice(savers).delete_for_runs([run for _, _, run in kept[1::3]])
            del kept[1::3]
            found = BecomerSaver(**database_place.options).list(thread())
            assert {
                e.metadata["run_id"]: e.checkpoint["channel_values"]["data"] for e in found
            } == {run: data for _, data, run in kept}


@pytest.mark.parametrize("window", [slice(None), slice(-30, None)])
def test_a_growing_or_sliding_list_is_stored_about_once(sqlite_place, window):
    saver, draw = BecomerSaver(**sqlite_place.options), random.Random(1)
    pinned, items, config = draw.randbytes(1_000), [], thread()
    for _ in range(60):
        items.append(draw.randbytes(1_000))
        config = put(saver, config, items=[pinned, *items[window]])
    assert len(stored(saver)) < 100_000
    assert values(BecomerSaver(**sqlite_place.options), config)["items"][1:] == items[window]


@pytest.mark.parametrize("change", ["delete", "forget", "prune", "extend"])
def test_a_put_is_whole_whatever_happened_since_its_parent_was_read(saver, other, change):
    parent = put(saver, thread(), text="old" + PADDING)
    sibling = put(other, parent, text="old" + PADDING + " sibling" * 9)
    if change == "delete":
        other.delete_thread("t")
    elif change == "forget":
        other.client.forget()
    elif change == "prune":
        put(other, sibling, text="short")
        other.prune(["t"])
    child = put(saver, parent, text="old" + PADDING + " child" * 12)
    assert values(other, child) == {"text": "old" + PADDING + " child" * 12}
    assert next(other.list(None)).config == child
    if change == "extend":
        assert values(saver, sibling) == {"text": "old" + PADDING + " sibling" * 9}


def test_a_cached_thread_is_not_read_after_forget(saver, other):
    put(saver, thread(), text="walrus" + PADDING)
    assert values(saver, thread())
    other.client.forget()
    assert (saver.get_tuple(thread()), list(saver.list(None))) == (None, [])


def test_pruning_while_a_chat_runs_loses_nothing(saver, other):
    graph, texts = chat(saver), [str(turn) for turn in range(8)]
    with ThreadPoolExecutor(1) as pool:
        talking = pool.submit(lambda: [say(graph, text, thread()) for text in texts])
        while not talking.done():
            other.prune(["t"])
            list(other.list(thread()))
        talking.result()
    assert said(chat(other), thread()) == texts


def test_a_copy_outlives_its_source_and_never_overwrites(saver, other):
    graph = chat(saver)
    say(graph, "one", thread())
    saver.copy_thread("t", "copy")
    say(graph, "two", thread())
    with pytest.raises(InvalidInput, match="already has checkpoints"):
        saver.copy_thread("t", "copy")
    saver.delete_thread("t")
    say(graph, "three", thread("copy"))
    assert said(chat(other), thread("copy")) == ["one", "three"]


@pytest.mark.parametrize("how", ["delete_thread", "prune", "delete_for_runs"])
def test_deleted_text_leaves_the_file_and_its_log(sqlite_place, how):
    saver = BecomerSaver(**sqlite_place.options)
    first = put(saver, thread(), {"run_id": "r"}, text=f"{PADDING} walrus {PADDING}")
    saver.put_writes(first, [("text", "walrus")], "task")
    put(saver, first, text=PADDING * 2)

    def on_disk():
        return b"".join(map(Path.read_bytes, Path(sqlite_place.backend).parent.glob("memory.db*")))

    assert b"walrus" in on_disk()
    getattr(saver, how)({"delete_thread": "t", "prune": ["t"], "delete_for_runs": ["r"]}[how])
    assert b"walrus" not in on_disk()
    assert values(saver, thread()) == (None if how == "delete_thread" else {"text": PADDING * 2})


@pytest.mark.parametrize(("frequency", "left"), [(1000, 12), (3, 4)])
def test_prune_keeps_what_a_delta_channel_replays(saver, frequency, left):
    graph = deltas(saver, frequency)
    for number in range(4):
        expected = graph.invoke({"log": [number]}, thread())
    saver.prune(["t"])
    assert graph.get_state(thread()).values == expected
    assert len(list(saver.list(thread()))) == left


def test_a_run_that_a_delta_channel_needs_is_not_deleted_alone(saver):
    graph = deltas(saver)
    for run in ("r1", "r2"):
        expected = graph.invoke({"log": [run]}, thread(run_id=run))
    with pytest.raises(InvalidInput, match="DeltaChannel"):
        saver.delete_for_runs(["r1"])
    assert graph.get_state(thread()).values == expected
    saver.delete_for_runs(["r1", "r2"])
    assert stored(saver) == b""


def test_alias_moves_threads_and_refuses_to_mix_two(place, saver):
    say(chat(saver), "mine", thread())
    say(chat(saver.for_user("web-1")), "visit", thread("web"))
    say(chat(saver.for_user("web-2")), "clash", thread())
    saver.client.alias("web-1")
    with pytest.raises(InvalidInput, match="different state"):
        saver.client.alias("web-2")
    assert [said(chat(saver), thread(id)) for id in ("t", "web")] == [["mine"], ["visit"]]


def test_a_turn_takes_seven_calls(sqlite_place, monkeypatch):
    graph, calls = chat(BecomerSaver(**sqlite_place.options)), []
    say(graph, "one", thread())
    for name in ("read", "write"):
        real = getattr(StateView, name)
        monkeypatch.setattr(StateView, name, lambda *a, real=real: calls.append(1) or real(*a))
    say(graph, "two", thread())
    assert len(calls) == 7


class Flip:
    def encrypt(self, plaintext):
        return "flip", bytes(byte ^ 255 for byte in plaintext)

    def decrypt(self, ciphername, ciphertext):
        return self.encrypt(ciphertext)[1]


def test_values_writes_and_metadata_all_go_through_the_serde(sqlite_place):
    saver = BecomerSaver(**sqlite_place.options, serde=EncryptedSerializer(Flip()))
    say(chat(saver), "walrus", thread(topic="walrus"))
    assert b"walrus" not in stored(saver)
    assert said(chat(saver.with_allowlist([("a", "B")])), thread()) == ["walrus"]


@pytest.fixture(params=["memory", "sqlite"])
def source(request):
    with SqliteSaver.from_conn_string(":memory:") as sqlite:
        yield InMemorySaver() if request.param == "memory" else sqlite


def history(graph, config):
    return [
        (each.values, each.next, each.interrupts, each.metadata, each.config, each.parent_config)
        for each in graph.get_state_history(config)
    ]


def test_threads_copied_from_another_saver_go_on(source, saver):
    say(chat(source), "one", thread("chat"))
    for number in range(3):
        log = deltas(source, 3).invoke({"log": [number]}, thread("deltas"))
    for step in ({"log": []}, Command(resume="yes")):
        review(source).invoke(step, thread("paused"))
    assert saver.copy_from(source) == ["chat", "deltas", "paused"]
    for graph, id in [(chat, "chat"), (lambda it: deltas(it, 3), "deltas"), (review, "paused")]:
        if REPLAYS_IN_ORDER or id != "deltas":
            assert history(graph(saver), thread(id)) == history(graph(source), thread(id))
    copied = deltas(saver, 3).get_state(thread("deltas")).values
    assert sorted(copied["log"], key=str) == sorted(log["log"], key=str)
    assert review(saver).invoke(Command(resume="no"), thread("paused"))["log"][-2:] == ["yes", "no"]
    say(chat(saver), "two", thread("chat"))
    before = stored(saver)
    saver.copy_from(source)
    assert (stored(saver), said(chat(saver), thread("chat"))) == (before, ["one", "two"])


def test_a_copy_can_be_one_persons_and_never_mixes_two_threads(source, sqlite_place):
    saver = BecomerSaver(**sqlite_place.options)
    for user in ("ada", "bob"):
        say(chat(source), "old", thread(user, user=user))
    say(chat(saver), "new", thread("bob"))
    assert saver.copy_from(source, filter={"user": "ada"}) == ["ada"]
    with pytest.raises(InvalidInput, match="'bob' is here already"):
        saver.copy_from(source)
    assert [said(chat(saver), thread(id)) for id in ("ada", "bob")] == [["old"], ["new"]]


def test_one_person_is_erased_from_a_shared_saver(saver):
    say(chat(saver), "walrus", thread("1", user="ada"))
    say(chat(saver), "a walrus with no user named", thread("1"))
    saver.copy_thread("1", "2")
    review(saver).invoke({"log": ["walrus"]}, thread("3", user="ada"))
    say(chat(saver), "seal", thread("4", user="adam"))
    for filter in ({}, {"user": None}, None):
        with pytest.raises(InvalidInput, match="filter"):
            saver.delete_threads(filter=filter)
    assert saver.delete_threads(filter={"user": "ada"}) == ["1", "2", "3"]
    assert b"walrus" not in stored(saver)
    assert said(chat(saver), thread("4")) == ["seal"]


def test_a_delta_channels_fiftieth_turn_takes_a_few_reads(sqlite_place, monkeypatch):
    graph, reads, read = deltas(BecomerSaver(**sqlite_place.options)), [], StateView.read
    for number in range(49):
        graph.invoke({"log": [number]}, thread())
    monkeypatch.setattr(StateView, "read", lambda *args: reads.append(1) or read(*args))
    expected = [each for number in range(50) for each in (number, *"abc")]
    assert graph.invoke({"log": [49]}, thread())["log"] == expected
    assert len(reads) <= 6


@pytest.mark.parametrize("frequency", [3, 1000])
async def test_a_delta_history_is_what_langgraphs_own_walk_gives(
    sqlite_place, frequency, monkeypatch
):
    monkeypatch.setattr("memory_adapters.client.checkpoints.storage._RECORDS_AT_ONCE", 4)
    saver, draw = BecomerSaver(**sqlite_place.options), random.Random(2)
    graph, config = deltas(saver, frequency), thread()
    for number in range(8):
        graph.invoke({"log": [number]}, config)
        config = draw.choice([thread(), draw.choice([*saver.list(thread())]).config])
    for config in [thread(), thread("none"), *(each.config for each in saver.list(thread()))]:
        asked = {"config": config, "channels": ["log", "branch:to:a", "unknown"]}
        expected = BaseCheckpointSaver.get_delta_channel_history(saver, **asked)
        assert await saver.aget_delta_channel_history(**asked) == expected


def test_what_cannot_be_honoured_is_refused(sqlite_place):
    for options in ({"ttl": 60}, {"on_error": "warn"}, {"read_only": True}, {"save_filter": max}):
        with pytest.raises(Unsupported):
            BecomerSaver(**sqlite_place.options, **options)
    saver = BecomerSaver(**sqlite_place.options)
    put(saver, thread(), x=1)
    for call, cause in [
        (lambda: saver.prune("t", strategy="delete"), "thread_ids must be a list"),
        (lambda: saver.prune(["t"], strategy="oldest"), "strategy"),
        (lambda: saver.get_tuple({"configurable": {}}), "needs a thread"),
        (lambda: saver.put_writes(thread(), [("x", 1)], "task"), "checkpoint_id"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            call()
    assert values(saver, thread()) == {"x": 1}
