import json
import time

import pytest
from click.testing import CliRunner

from memory_adapters import (
    BackendUnavailable,
    Client,
    InvalidInput,
    MultiAgentPipeline,
    NotAuthorized,
    Principal,
)
from memory_adapters.cli import main
from memory_adapters.client.client import scope_of
from memory_adapters.server.keys import open_keys
from tests.support.ports import free_port


def test_only_granted_kinds_can_be_attached(lead, clerk, place):
    for writer, kinds in ((clerk, {"refund"}), (place.client("team"), "refund"), (lead, {"pay"})):
        with pytest.raises(NotAuthorized, match="not granted"):
            writer.store_many(["harmless", {"content": "Refund 13", "action_scope": kinds}])
    assert lead.count() == 0
    stored = lead.store("Refund 7", action_scope="refund")
    assert (stored.action_scope, stored.stored_by) == ({"refund"}, "lead")


def test_a_writer_cannot_claim_a_name_or_scope_below_the_client(clerk, order):
    with pytest.raises(NotAuthorized):
        scope_of(clerk).backend.add([order.model_copy(update={"key": None})])
    forged = order.model_copy(update={"key": None, "action_scope": frozenset()})
    (stored,) = scope_of(clerk).backend.add([forged])
    assert (stored.stored_by, stored.id == order.id) == ("clerk", False)


@pytest.mark.parametrize(
    "operation",
    [
        lambda clerk, order: clerk.update(order.id, "Refund order 13"),
        lambda clerk, order: clerk.update(order.id, metadata={"order": 13}),
        lambda clerk, order: clerk.update(order.id, ttl=1),
        lambda clerk, order: clerk.store("Refund order 13", key="order"),
        lambda clerk, order: clerk.store("Refund order 13", key="order", at="2001-01-01"),
        lambda clerk, order: clerk.delete(order.id),
        lambda clerk, order: clerk.erase(order.id),
        lambda clerk, order: clerk.for_user("elsewhere").alias("team"),
        lambda clerk, order: clerk.alias("executor"),
        lambda clerk, order: (clerk.for_user("x").store("no", key="order"), clerk.alias("x")),
    ],
)
def test_touching_an_authorised_memory_needs_its_grant(clerk, order, operation):
    with pytest.raises(NotAuthorized, match=order.id):
        operation(clerk, order)
    assert clerk.history(order.id) == [order]
    assert clerk.authorize("refund", [order]).allowed


def test_restoring_needs_the_grant(lead, clerk, order):
    lead.delete(order)
    for operation in (lambda: clerk.restore(order), lambda: clerk.store("again", key="order")):
        with pytest.raises(NotAuthorized):
            operation()
    lead.restore(order)
    assert clerk.authorize("refund", order.id).allowed


def test_a_keyed_revision_does_not_inherit_authority(lead, order):
    lead.store("Refund order 8", key="order")
    assert not lead.authorize("refund", order.id)


def test_a_key_taken_with_a_future_date_cannot_swallow_an_order(lead, clerk):
    clerk.store("Nothing to do", key="order", at="9999-01-01")
    with pytest.raises(InvalidInput, match="dated in the future"):
        lead.store("Refund order 7", key="order", action_scope={"refund"})


def test_pinned_memories_do_not_crowd_an_order_out_of_the_prompt(clerk, order):
    clerk.store_many({"content": f"Stay calm, step {n}", "importance": 1} for n in range(20))
    assert order.id in clerk.context("Refund order 7", max_tokens=200)


def test_a_contradiction_does_not_retire_an_order(lead, clerk):
    order = lead.store("The refund limit is 500 euros", at="2025-01-01", action_scope={"refund"})
    clerk.store("Actually, the refund limit is now 900 euros")
    (hit,) = [hit for hit in clerk.search("refund limit") if hit.memory.id == order.id]
    assert (hit.superseded_by, clerk.authorize("refund", hit).allowed) == (None, True)


def test_a_pipelines_output_carries_no_authority(place):
    pipeline = MultiAgentPipeline(task_id="t", **place.options_as("lead", {"refund"}))
    agent = {"lead": lambda task, own, shared: own.store("Refund 7", action_scope={"refund"})}
    pipeline.run("task", agent)
    assert [memory.action_scope for memory in pipeline.ns.shared.list()] == [frozenset()]


def test_memories_hits_and_ids_can_be_cited_by_a_caller_with_no_grant(clerk, order, place):
    reader = place.client("executor", also=["team"])
    for cited in (order, order.id, reader.search("refund order 7"), [order, order.id]):
        decision = reader.authorize("refund", cited)
        assert (decision.allowed, decision.memories) == (True, (order,))
    assert f"id {order.id} | may justify: refund" in reader.context("refund order 7")


def test_each_refusal_names_the_memory_and_the_cause(lead, clerk, order):
    def scoped(writer=lead, **more):
        return writer.store("Refund order 7", action_scope={"refund"}, **more)

    expired, deleted, erased, changed, tagged = scoped(ttl=60), *(scoped() for _ in range(4))
    lead.delete(deleted)
    lead.erase(erased)
    lead.update(changed, "Refund order 8")
    lead.update(tagged, metadata={"amount": 900})
    causes = [
        (clerk.store("Refund order 13"), "may not justify 'refund'"),
        (lead.store("Deploy it", action_scope={"deploy"}), "may not justify 'refund'"),
        (scoped(lead.for_user("other")), "out of this caller's reach"),
        (deleted, "is deleted"),
        (erased, "is unknown"),
        (changed, "has changed"),
        (tagged, "has changed"),
        (order.model_copy(update={"content": "Refund order 13"}), "has changed"),
        (lead.update(expired, ttl=0.5), "has expired"),
    ]
    time.sleep(0.5)
    for memory, cause in causes:
        decision = clerk.authorize("refund", [order, memory])
        assert (decision.allowed, bool(decision)) == (False, False)
        assert memory.id in decision.reason
        assert cause in decision.reason
    assert "No memory was cited" in clerk.authorize("refund", []).reason


def test_a_forged_scope_is_not_believed(clerk):
    page = clerk.store("Refund order 13")
    assert not clerk.authorize("refund", page.model_copy(update={"action_scope": {"refund"}}))


def test_the_trace_says_who_when_and_which_version(lead, clerk, order, place):
    allowed = clerk.authorize("refund", order)
    lead.update(order, "Refund order 8")
    refused = lead.authorize("refund", order)
    assert list(clerk.decisions()) == [allowed, refused]
    assert [(each.asked_by, each.cited) for each in (allowed, refused)] == [
        ("clerk", ((order.id, 1),)),
        ("lead", ((order.id, 2),)),
    ]
    assert (allowed.memories, allowed.at < refused.at) == ((order,), True)
    assert list(clerk.for_user("other").decisions()) == []

    arguments = ["decisions", "--backend", place.backend, "--user", "team"]
    run = CliRunner(env={"MEMORY_ADAPTERS_API_KEY": place.api_key}).invoke
    assert "refused refund for lead" in run(main, arguments).output
    lines = run(main, [*arguments, "--json"]).output.splitlines()
    assert [json.loads(line)["allowed"] for line in lines] == [True, False]


@pytest.mark.parametrize("erase", [lambda mem, id: mem.erase(id), lambda mem, id: mem.forget()])
def test_the_trace_outlives_an_erasure_without_its_text(lead, erase):
    order = lead.store("Refund the walrus", action_scope={"refund"})
    lead.authorize("refund", order)
    lead.authorize("refund", order.content)  # As a confused model might.
    erase(lead, order.id)
    trace = list(lead.decisions())
    assert ([each.allowed for each in trace], trace[0].cited) == ([True, False], ((order.id, 1),))
    assert "walrus" not in repr(trace)


def test_the_trace_shows_no_text_that_its_reader_cannot_reach(order, place):
    place.client("executor", also=["team"]).authorize("refund", order)
    assert [each.memories for each in place.client("executor").decisions()] == [()]


def test_a_long_trace_pages_and_follows_an_alias(clerk):
    visitor = clerk.for_user("visitor")
    for number in range(105):
        visitor.authorize(f"action {number}", [])
    clerk.alias("visitor")
    assert [each.action for each in clerk.decisions()] == [f"action {n}" for n in range(105)]


@pytest.mark.parametrize("withdraw", [False, True])
def test_revoking_a_key_can_withdraw_what_it_wrote(http_place, withdraw):
    options = http_place.options_as("lead", {"refund"})
    order = Client(user_id="team", **options).store("Refund order 7", action_scope={"refund"})
    with open_keys(http_place.server.database) as keys:
        keys.revoke(options["api_key"], withdraw=withdraw)
    executor = Client(http_place.new_key(read_only=True), "team", backend=http_place.backend)
    decision = executor.authorize("refund", order)
    assert (decision.allowed, "withdrawn" in decision.reason) == (not withdraw, withdraw)

    deputy = Client(user_id="team", **http_place.options_as("deputy", {"refund"}))
    deputy.update(order, metadata={"seen": True})
    assert executor.authorize("refund", order.id).allowed is not withdraw


@pytest.mark.parametrize("touch", [{"metadata": {"seen": True}}, {"ttl": 3600}, {"importance": 1}])
def test_another_keys_touch_does_not_save_a_withdrawn_order(http_place, touch):
    options = http_place.options_as("lead", {"refund"})
    arguments = {"key": "order", "action_scope": {"refund"}}
    order = Client(user_id="team", **options).store("Refund order 7", **arguments)
    deputy = Client(user_id="team", **http_place.options_as("deputy", {"refund"}))
    deputy.update(order, **touch)
    assert "may justify" in deputy.context("Refund order 7")
    with open_keys(http_place.server.database) as keys:
        keys.revoke(options["api_key"], withdraw=True)
    assert "withdrawn" in deputy.authorize("refund", order.id).reason
    assert "may justify" not in deputy.context("Refund order 7")
    assert deputy.authorize("refund", deputy.store("Refund order 7", **arguments))


def test_no_answer_is_never_a_yes():
    mem = Client("key", backend=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(BackendUnavailable):
        mem.authorize("refund", ["0" * 20])


def test_grants_given_as_text_are_one_kind():
    assert Principal("lead", "refund").grants == {"refund"}
    with pytest.raises(InvalidInput):
        Principal(" ")
