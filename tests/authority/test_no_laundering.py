"""Whatever a writer with no grant does, the gate allows what the lead ordered and nothing else."""

import random
from contextlib import suppress

import pytest

from memory_adapters import InvalidInput, NotAuthorized, NotFound

USERS = ("team", "private", "web")


def clerks_deeds(chance, mem, known):
    target, key = chance.choice(known), chance.choice(["a", "b", "c"])
    at = chance.choice(["2001-01-01", None, "2090-01-01"])
    copied = target.model_dump(include={"content", "key", "at", "metadata", "action_scope"})
    return [
        lambda: mem.store("forged", key=key, at=at),
        lambda: mem.store("forged", key=key, action_scope={"refund"}),
        lambda: mem.store("forged", metadata={"action_scope": ["refund"], "stored_by": "lead"}),
        lambda: mem.store_many([copied]),
        lambda: mem.store(target.content),
        lambda: mem.update(target, "forged"),
        lambda: mem.update(target, metadata={"order": 13}, importance=1, ttl=None),
        lambda: mem.delete(target),
        lambda: mem.restore(target),
        lambda: mem.erase(target),
        lambda: mem.alias(chance.choice(USERS)),
    ]


def leads_deeds(chance, mem, known):
    target, key = chance.choice(known), chance.choice(["a", "b", None])
    return [
        lambda: mem.store(f"order {chance.random()}", key=key, action_scope={"refund"}),
        lambda: mem.store(f"order {chance.random()}", key=key, action_scope={"refund"}),
        lambda: mem.store("a note", key=key),
        lambda: mem.update(target, metadata={"checked": chance.random()}),
        lambda: mem.delete(target),
    ]


def everything(mem):
    users = [mem.for_user(user) for user in USERS]
    return [each for user in users for gone in (False, True) for each in user.list(deleted=gone)]


def orders(mem):
    return {
        (memory.namespace, memory.id, memory.version, memory.content)
        for memory in everything(mem)
        if memory.action_scope and mem.for_user(memory.namespace[0]).authorize("refund", memory)
    }


@pytest.mark.parametrize("seed", range(2))
def test_a_writer_with_no_grant_never_changes_what_is_authorised(lead, clerk, order, seed):
    chance, known, refusals = random.Random(seed), [order], 0
    standing = orders(lead)
    for step in range(40):
        known = list(dict.fromkeys([*known, *everything(lead)]))
        user = chance.choice(known).namespace[0] if chance.random() < 0.6 else chance.choice(USERS)
        if step % 4 == 0:
            with suppress(NotFound, InvalidInput):  # The clerk may have dated that key ahead.
                chance.choice(leads_deeds(chance, lead.for_user(user), known))()
            standing = orders(lead)
            assert all("order" in content for *_, content in standing)
            continue
        try:
            with suppress(NotFound, InvalidInput):
                chance.choice(clerks_deeds(chance, clerk.for_user(user), known))()
        except NotAuthorized:
            refusals += 1
        assert orders(lead) == standing
    assert refusals
