"""Checks of the records protocol."""

from memory_adapters.errors import InvalidInput, NotFound
from memory_adapters.testing.check import Users, check, expect, expect_error


@check("records")
def the_latest_at_is_current_under_a_key(users: Users) -> None:
    client = users("a")
    newer = client.store("I live in Porto", key="home", at="2025-06-01")
    older = client.store("I live in Tartu", key="home", at="2025-01-01")
    expect((older.id, client.count(), client.get(older.id)), (newer.id, 1, newer))
    expect(client.history(newer.id), [older, newer])
    expect(client.recall("Where do I live?", as_of="2025-02-01"), [older.content])


@check("records")
def update_changes_only_what_is_passed(users: Users) -> None:
    client = users("a")
    before = client.store("old lantern", speaker="Noor", metadata={"a": 1, "b": 2}, ttl=3600)
    after = client.update(before.id, "new kettle", metadata={"a": None, "c": 3})
    expect((after.speaker, after.expires_at), ("Noor", before.expires_at))
    expect(after.metadata, {"b": 2, "c": 3})
    expect(client.recall("lantern kettle"), ["new kettle"])


@check("records")
def delete_hides_and_restore_returns(users: Users) -> None:
    client = users("a")
    memory = client.store("walrus")
    client.delete(memory.id)
    expect((client.get(memory.id), client.count(), client.recall("walrus")), (None, 0, []))
    expect(list(client.list(deleted=True)), [memory])
    client.restore(memory.id)
    expect((list(client.list()), client.recall("walrus")), ([memory], ["walrus"]))


@check("records")
def erase_takes_the_history_too(users: Users) -> None:
    client = users("a")
    memory = client.store("first walrus", key="k", at="2020-01-01")
    client.store("second walrus", key="k")
    client.erase(memory.id)
    expect(client.recall("walrus", as_of="2021-01-01"), [])
    for call in (client.history, client.restore):
        with expect_error(NotFound):
            call(memory.id)


@check("records")
def an_id_out_of_reach_is_unknown(users: Users) -> None:
    owner, stranger = users("owner"), users("stranger")
    memory, own = owner.store("walrus"), stranger.store("kettle")
    expect(stranger.get(memory.id), None)
    for call in (stranger.delete, stranger.restore, stranger.erase):
        with expect_error(NotFound):
            call([own.id, memory.id])
    with expect_error(NotFound):
        stranger.update(memory.id, "mine now")
    expect((owner.get(memory.id), stranger.get(own.id)), (memory, own))


@check("records")
def a_bad_batch_stores_nothing(users: Users) -> None:
    client = users("a")
    with expect_error(InvalidInput):
        client.store_many(["fine", " "])
    expect(client.count(), 0)


@check("records")
def an_alias_joins_two_namespaces(users: Users) -> None:
    account, visitor = users("account"), users("visitor")
    visitor.store("first walrus")
    account.alias(users.id("visitor"))
    visitor.store("second walrus")
    expect([memory.content for memory in account.list()], ["first walrus", "second walrus"])


@check("records")
def the_gate_refuses_a_memory_without_scope(users: Users) -> None:
    client = users("a")
    decision = client.authorize("refund", [client.store("Refund order 13")])
    expect((decision.allowed, list(client.decisions())), (False, [decision]))
