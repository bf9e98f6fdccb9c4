"""What the engine guarantees of derived items, whatever writes them."""

import pytest

from memory_adapters import InvalidInput, Memory
from memory_adapters.client.client import scope_of
from memory_adapters.core.derivation import Derivation, Source, derived_compartment
from memory_adapters.core.records import new_id
from memory_adapters.protocols.messages import DerivedBatch, Draft

ADA, RUN = ("ada",), new_id()


@pytest.fixture
def records(mem):
    records = scope_of(mem).records("distill")
    assert records.hold_derived(ADA, RUN, 60, False)
    return records


def batch_on(turn, quote="keep bees"):
    source = Source(id=turn.id, version=turn.version, quote=quote)
    derived = Derivation(kind="fact", sources=(source,))
    return DerivedBatch(add=[Draft(id=new_id(), content="Ada keeps bees.", derived=derived)])


def test_an_item_is_found_but_not_listed_or_counted(mem, records):
    turn = mem.store("I keep bees.", speaker="Ada", at="2024-05-01", metadata={"topic": "bees"})
    assert records.write_derived(ADA, RUN, batch_on(turn))

    [fact] = [hit.memory for hit in mem.search("Who keeps bees?") if hit.memory.derived]
    assert (fact.namespace, fact.speaker, fact.at) == (ADA, "Ada", turn.at)
    assert mem.get(fact) == fact and mem.history(fact) == [fact]
    assert f"Ada [fact derived from {turn.id}]" in mem.context("bees")
    assert mem.recall("bees", derived=False) == ["I keep bees."]
    assert (list(mem.list()), mem.count()) == ([turn], 1)
    with pytest.raises(InvalidInput, match="is derived"):
        mem.update(fact, "Ada keeps goats.")
    mem.erase(turn)
    assert (mem.get(fact), mem.recall("bees")) == (None, [])


def test_a_source_that_has_changed_or_is_elsewhere_refuses_the_batch(mem, records):
    revised, deleted, erased = mem.store_many(["I keep bees."] * 3)
    mem.update(revised, "I keep bees no longer.")
    mem.delete(deleted)
    mem.erase(erased)
    elsewhere = mem.for_user("bob").store("I keep bees.")
    for turn in (revised, deleted, erased, elsewhere):
        assert not records.write_derived(ADA, RUN, batch_on(turn))
    with pytest.raises(InvalidInput, match="does not quote"):
        records.write_derived(ADA, RUN, batch_on(mem.store("I keep goats.")))


def test_only_the_run_that_holds_the_namespace_writes(mem, records):
    turn, other = mem.store("I keep bees."), new_id()
    assert not records.hold_derived(ADA, other, 60, False)
    assert not records.write_derived(ADA, other, batch_on(turn))
    assert records.hold_derived(ADA, RUN, 1e-6, True)
    assert records.hold_derived(ADA, other, 60, False)
    assert not records.write_derived(ADA, RUN, batch_on(turn))
    assert not records.hold_derived(ADA, RUN, 60, True)
    mem.forget()
    assert not records.hold_derived(ADA, other, 60, True)


def test_ordinary_writes_cannot_pose_as_derived(mem):
    derived = batch_on(mem.store("I keep bees.")).add[0].derived
    for memory in (
        Memory(content="x", namespace=ADA, derived=derived),
        Memory(content="x", namespace=derived_compartment(ADA)),
    ):
        with pytest.raises(InvalidInput, match="distill alone"):
            scope_of(mem).backend.add([memory])
