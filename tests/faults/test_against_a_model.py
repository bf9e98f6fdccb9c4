"""Random calls on the client and on a plain model of it, which must always agree."""

import os
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from memory_adapters import InvalidInput, NotFound, reindex
from memory_adapters.client.client import scope_of
from memory_adapters.core import clock
from memory_adapters.engine.admin.check import check
from tests.support.embedders import HashingEmbedder

USERS = ["ada", "adam", "ADA"]
EMBEDDER = HashingEmbedder()
DAY = 86_400

users = st.sampled_from(USERS)
texts = st.sampled_from(["bees", "bees and tea", "bees\0nul", "bees 年糕"])
days = st.integers(1, 4).map(lambda day: datetime(2025, 1, day, tzinfo=UTC))
stars = st.integers(1, 3)
picks = st.integers(0, 30)
items = st.fixed_dictionaries(
    {"content": texts, "at": days},
    optional={
        "key": st.sampled_from(["home", "diet"]),
        "metadata": st.fixed_dictionaries({"stars": stars}),
        "ttl": st.just(DAY),
    },
)


@dataclass(frozen=True)
class Version:
    content: str
    at: datetime
    metadata: dict


@dataclass
class Remembered:
    key: str | None
    versions: list[Version] = field(default_factory=list)
    """Oldest first, so the last is current."""
    deleted: bool = False
    expires: bool = False

    def add(self, version):
        """Return whether it became current."""
        self.versions = sorted([*self.versions, version], key=lambda each: each.at)
        return self.versions[-1] is version


def version_of(memory):
    return Version(memory.content, memory.at, memory.metadata)


class ClientAndModel(RuleBasedStateMachine):
    def __init__(self, place, time_shift):
        super().__init__()
        self.place, self.time_shift = place, time_shift
        self.root = place.client(embedder=EMBEDDER)
        for user in USERS:
            self.root.forget(user_id=user)
        self.meaning = {user: user for user in USERS}
        self.spaces = {user: {} for user in USERS}
        self.ids = ["0" * 20]

    def teardown(self):
        local = scope_of(self.root).backend
        report = check(local.engine.database, local.encoder, rebuild=False)
        assert (report.damaged, report.stale) == ([], [])

    def of(self, user):
        return self.root.for_user(user), self.spaces[self.meaning[user]]

    def some_id(self, own, pick):
        """Mostly the user's own; else another's, an erased one or one that never was."""
        ids = list(own) if own and pick % 4 else self.ids
        return ids[pick % len(ids)]

    @rule(user=users, batch=st.lists(items, min_size=1, max_size=4))
    def store_many(self, user, batch):
        client, own = self.of(user)
        ttl = {"ttl": DAY + self.time_shift.seconds}
        for each in own.values():
            dates = [item["at"] for item in batch if each.key and item.get("key") == each.key]
            if each.deleted and dates and max(dates) < each.versions[-1].at:
                with pytest.raises(InvalidInput, match="would stay hidden"):
                    client.store_many(batch)
                return
        stored = client.store_many(item | ttl if "ttl" in item else item for item in batch)
        for item, memory in zip(batch, stored, strict=True):
            key = item.get("key")
            same_key = [id for id, each in own.items() if key and each.key == key]
            assert same_key == [memory.id] if same_key else memory.id not in self.ids
            self.ids.append(memory.id)
            remembered = own.setdefault(memory.id, Remembered(key))
            if remembered.add(Version(item["content"], item["at"], item.get("metadata", {}))):
                remembered.deleted, remembered.expires = False, "ttl" in item

    @rule(user=users, batch=st.lists(items, max_size=2))
    def store_a_bad_batch(self, user, batch):
        with pytest.raises(InvalidInput):
            self.of(user)[0].store_many([*batch, " "])

    @rule(user=users, pick=picks, content=texts, stars=st.none() | stars)
    def update(self, user, pick, content, stars):
        client, own = self.of(user)
        id = self.some_id(own, pick)
        if id not in own or own[id].deleted:
            with pytest.raises(NotFound):
                client.update(id, content)
            return
        updated, old = client.update(id, content, metadata={"stars": stars}), own[id].versions[-1]
        new = replace(old, content=content, metadata={"stars": stars} if stars else {})
        if new != old:
            assert own[id].add(new if content == old.content else replace(new, at=updated.at))

    @rule(
        user=users,
        chosen=st.lists(picks, min_size=1, max_size=2),
        action=st.sampled_from(["delete", "restore", "erase"]),
    )
    def act_on(self, user, chosen, action):
        client, own = self.of(user)
        client.sync()  # Until it is purged, what has expired can still be erased.
        ids = [self.some_id(own, pick) for pick in chosen]
        if not set(ids) <= set(own):
            with pytest.raises(NotFound):
                getattr(client, action)(ids)
            return
        getattr(client, action)(ids)
        for id in set(ids):
            own[id].deleted = action == "delete"
            if action == "erase":
                del own[id]

    @rule(user=users)
    def forget(self, user):
        client, own = self.of(user)
        client.forget()
        own.clear()
        target = self.meaning[user]
        self.meaning |= {name: name for name in USERS if self.meaning[name] == target}

    @rule(user=users, other=users)
    def alias(self, user, other):
        (client, own), target = self.of(user), self.meaning[user]
        if self.meaning[other] not in (other, target):
            with pytest.raises(InvalidInput):
                client.alias(other)
            return
        client.alias(other)
        if self.meaning[other] == target:
            return
        for id, arriving in self.spaces[other].items():
            same = [each for each in own.values() if each.key and each.key == arriving.key]
            if not same:
                own[id] = arriving
            elif [same[0].add(version) for version in arriving.versions][-1]:
                same[0].deleted, same[0].expires = arriving.deleted, arriving.expires
        self.spaces[other] = {}
        self.meaning |= {name: target for name in USERS if self.meaning[name] == other}

    @rule()
    def let_two_days_pass(self):
        self.time_shift.seconds += 2 * DAY
        for own in self.spaces.values():
            for id in [id for id, each in own.items() if each.expires]:
                del own[id]

    @rule()
    def reindex(self):
        reindex(self.place.backend, EMBEDDER)

    @rule(user=users, as_of=days, least=stars)
    def search_the_past(self, user, as_of, least):
        client, own = self.of(user)
        as_of += timedelta(hours=1)
        held = {
            id: past[-1]
            for id, each in own.items()
            if not each.deleted and (past := [one for one in each.versions if one.at <= as_of])
        }
        where = {"stars": {"$gte": least}}
        hits = client.search("bees", 500, min_confidence=0, as_of=as_of, where=where)
        assert {hit.memory.id: version_of(hit.memory) for hit in hits} == {
            id: version for id, version in held.items() if version.metadata.get("stars", 0) >= least
        }

    @rule(user=users, pick=picks)
    def read_one(self, user, pick):
        client, own = self.of(user)
        id = self.some_id(own, pick)
        assert (client.get(id) is not None) == (id in own and not own[id].deleted)
        if id in own:
            assert [version_of(each) for each in client.history(id)] == own[id].versions
        else:
            with pytest.raises(NotFound):
                client.history(id)

    @invariant()
    def every_user_sees_what_the_model_holds(self):
        for user in USERS:
            client, own = self.of(user)
            live = [(id, each.versions[-1]) for id, each in own.items() if not each.deleted]
            assert [(memory.id, version_of(memory)) for memory in client.list()] == live
            assert client.count() == len(live)
            hits = client.search("bees", 500, min_confidence=0)
            assert sorted((hit.memory.id, version_of(hit.memory)) for hit in hits) == sorted(live)
            deleted = [id for id, each in own.items() if each.deleted]
            assert [memory.id for memory in client.list(deleted=True)] == deleted


def test_the_client_agrees_with_its_model(database_place, monkeypatch):
    shift = SimpleNamespace(seconds=0)
    shifted = SimpleNamespace(time_ns=lambda: time.time_ns() + shift.seconds * 10**9)
    monkeypatch.setattr(clock, "time", shifted)
    run_state_machine_as_test(
        lambda: ClientAndModel(database_place, shift),
        settings=settings(
            max_examples=int(os.environ.get("TEST_MODEL_EXAMPLES", "10")),
            stateful_step_count=30,
            derandomize=True,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
