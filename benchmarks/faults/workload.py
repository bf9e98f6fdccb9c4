"""Seeded writes, and a plain model of what a store must hold after each of them."""

import copy
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from langgraph.checkpoint.base import empty_checkpoint

from memory_adapters import Client, reindex
from memory_adapters.langgraph import BecomerSaver
from tests.support.embedders import HashingEmbedder

USERS = ("ada", "adam")
THREAD = {"configurable": {"thread_id": "chat", "checkpoint_ns": ""}}
EMBEDDERS = {64: HashingEmbedder("narrow", 64), 96: HashingEmbedder("wide", 96)}
_WEIGHTS = {"store": 5, "batch": 4, "update": 4, "erase": 3, "checkpoint": 5, "reindex": 1}
_MAX_MEMORIES = 50


@dataclass
class Contents:
    memories: dict[str, dict[str, list[str]]] = field(
        default_factory=lambda: {user: {} for user in USERS}
    )
    """For each user and key, the text of every version."""
    checkpoints: dict[str, list[dict[str, str]]] = field(
        default_factory=lambda: {user: [] for user in USERS}
    )
    width: int | None = None
    """Of the database's embedder, once it has one."""

    def texts(self) -> set[str]:
        remembered = (
            text for own in self.memories.values() for each in own.values() for text in each
        )
        saved = (
            text for own in self.checkpoints.values() for each in own for text in each.values()
        )
        return {*remembered, *saved}

    def client(self, backend: str, user: str) -> Client:
        return Client(backend=backend, user_id=user, embedder=EMBEDDERS[self.width or 64])


@dataclass
class Write:
    kind: str
    before: Contents
    after: Contents
    user: str
    call: Callable[[Client, str], object]

    def run(self, backend: str) -> None:
        with self.before.client(backend, self.user) as client:
            self.call(client, backend)


def mark_of(text: str) -> str:
    """The word that no other text has."""
    return text.split()[0]


def writes(seed: int, contents: Contents) -> Iterator[Write]:
    """Endless, and the same for the same arguments in any process."""
    chance = random.Random(seed)
    while True:
        write = _next_write(chance, contents)
        yield write
        contents = write.after


def _next_write(chance: random.Random, before: Contents) -> Write:
    def text() -> str:
        # The long ones span several pages of the database.
        return f"m{chance.getrandbits(64):016x}x" + " and so on" * chance.choice([1, 1, 8, 500])

    after, user = copy.deepcopy(before), chance.choice(USERS)
    own = after.memories[user]
    [kind] = chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
    if len(own) > _MAX_MEMORIES:
        kind = "forget"
    elif not own and kind != "checkpoint":
        kind = "batch"

    def ids(client: Client, keys: list[str]) -> list[str]:
        return [memory.id for memory in client.list() if memory.key in keys]

    def write(call: Callable[[Client, str], object]) -> Write:
        return Write(kind, before, after, user, call)

    if kind in ("store", "batch"):
        size = 1 if kind == "store" else chance.randint(2, 15)
        keys = [f"k{chance.randrange(150)}" for _ in range(size)]
        items = [{"content": text(), "key": key, "metadata": {"key": key}} for key in keys]
        for item in items:
            own.setdefault(item["key"], []).append(item["content"])
        after.width = before.width or 64
        return write(lambda client, _: client.store_many(items))
    if kind == "update":
        key, content = chance.choice(sorted(own)), text()
        own[key].append(content)
        return write(lambda client, _: client.update(ids(client, [key])[0], content))
    if kind == "erase":
        keys = chance.sample(sorted(own), min(len(own), chance.randint(1, 4)))
        after.memories[user] = {key: texts for key, texts in own.items() if key not in keys}
        return write(lambda client, _: client.erase(ids(client, keys)))
    if kind == "forget":
        after.memories[user], after.checkpoints[user] = {}, []
        return write(lambda client, _: client.forget())
    if kind == "reindex":
        after.width = 96 if before.width == 64 else 64
        return write(lambda _, backend: reindex(backend, EMBEDDERS[after.width]))
    values = {"question": text(), "answer": text()}
    after.checkpoints[user].append(values)
    return write(lambda client, _: _save(client, values, len(after.checkpoints[user])))


def _save(client: Client, values: dict[str, str], step: int) -> None:
    versions = dict.fromkeys(values, f"{step:032}.0")
    checkpoint = empty_checkpoint() | {"channel_values": values, "channel_versions": versions}
    BecomerSaver(client=client).put(THREAD, checkpoint, {"step": step}, versions)
