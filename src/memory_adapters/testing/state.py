"""Checks of the state protocol."""

from concurrent.futures import ThreadPoolExecutor

from memory_adapters.client.client import scope_of
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.testing.check import Users, check, expect

_NEED = "This check"


@check("state")
def state_is_ordered_by_bytes(users: Users) -> None:
    state = scope_of(users("a")).state(_NEED)
    pairs = [(key, b"\0" + key) for key in (b"a", b"a\0", b"a\x7f", b"a\xff", b"a\xff\xff", b"b")]
    state.write(StateBatch(put=pairs[::-1]))
    spans = [
        Span.under(b"a"),
        Span.under(b"a", reverse=True, limit=2),
        Span.of(b"a"),
        Span.of(b"c"),
    ]
    expect(state.read(spans), [pairs[:5], [pairs[4], pairs[3]], pairs[:1], []])


@check("state")
def a_batch_clears_then_puts(users: Users) -> None:
    state = scope_of(users("a")).state(_NEED)
    state.write(StateBatch(put=[(b"a1", b"old"), (b"b", b"old"), (b"c", b"old")]))
    state.write(
        StateBatch(
            clear=[Span.under(b"a")],
            put=[(b"a2", b""), (b"b", None)],
            put_if_absent=[(b"c", b"new"), (b"d", b"new")],
        )
    )
    expect(state.read([Span.under(b"")]), [[(b"a2", b""), (b"c", b"old"), (b"d", b"new")]])


@check("state")
def a_failed_expectation_changes_nothing(users: Users) -> None:
    state = scope_of(users("a")).state(_NEED)
    state.write(StateBatch(put=[(b"k", b"1")]))
    for wrong in (None, b"2"):
        batch = StateBatch(expect=[(b"k", wrong)], clear=[Span.under(b"")], put=[(b"x", b"1")])
        expect(state.write(batch), False)
    expect(state.read([Span.under(b"")]), [[(b"k", b"1")]])


@check("state")
def one_of_many_racing_writers_wins(users: Users) -> None:
    state = scope_of(users("a")).state(_NEED)
    batches = [StateBatch(expect=[(b"k", None)], put=[(b"k", b"%d" % n)]) for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(state.write, batches))
    expect((won.count(True), state.get(b"k")), (1, b"%d" % won.index(True)))


@check("state")
def state_belongs_to_its_namespace(users: Users) -> None:
    clients = [users("ada"), users("adam")]
    for number, client in enumerate(clients):
        scope_of(client).state(_NEED).write(StateBatch(put=[(b"k", b"%d" % number)]))
    clients[0].forget()
    expect([scope_of(client).state(_NEED).get(b"k") for client in clients], [None, b"1"])
