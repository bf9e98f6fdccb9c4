"""Reads a store after a fault, and holds it against the model."""

from pathlib import Path

from benchmarks.faults.workload import EMBEDDERS, THREAD, USERS, Contents, mark_of
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.engine.admin.check import check
from memory_adapters.engine.embedding.encoders import read_built_with
from memory_adapters.engine.tables.access import Access
from memory_adapters.langgraph import BecomerSaver


class Broken(Exception):
    """The store broke a promise."""


def audit(backend: str, allowed: list[Contents], known: Contents, erased: set[str]) -> Contents:
    """Return which of the allowed contents it holds. `known` passed the audit before."""
    _require_no_bytes_of(backend, erased)  # First, since opening the file tidies its log.
    local = LocalBackend.open(database_location(backend), EMBEDDERS[64], Access())
    try:
        # A dead writer's commit may still be under way on a server. This waits for it.
        with local.engine.database.write(None, exclusive=True) as transaction:
            built_with = read_built_with(transaction)
        found = _read(backend, built_with and built_with.width)
        if found not in allowed:
            lost, extra = allowed[0].texts() - found.texts(), found.texts() - allowed[0].texts()
            raise Broken(f"{len(lost)} texts are lost and {len(extra)} should not be there.")
        _require_findable(backend, found, new=found.texts() - known.texts())
        report = check(local.engine.database, local.encoder, rebuild=False)
        if report.damaged or report.stale:
            raise Broken(str(report))
        return found
    finally:
        local.close()


def _read(backend: str, width: int | None) -> Contents:
    found = Contents(width=width)
    for user in USERS:
        with found.client(backend, user) as client:
            for memory in client.list():
                if memory.key in found.memories[user]:
                    raise Broken(f"The key {memory.key} is there twice.")
                found.memories[user][memory.key] = [each.content for each in client.history(memory)]
            saved = [*BecomerSaver(client=client).list(THREAD)]
            saved.sort(key=lambda each: each.metadata["step"])
            found.checkpoints[user] = [each.checkpoint["channel_values"] for each in saved]
    return found


def _require_findable(backend: str, contents: Contents, new: set[str]) -> None:
    for user, own in contents.memories.items():
        current = {versions[-1] for versions in own.values()}
        with contents.client(backend, user) as client:
            if set(client.recall("and so on", 1000, min_confidence=0)) != current:
                raise Broken("A search for everything differs from the listing.")
            for key, (*_, text) in own.items():
                if text not in new:
                    continue
                # The filter is judged by the index, so a stale one finds another memory or none.
                if client.recall(mark_of(text), min_confidence=0, where={"key": key}) != [text]:
                    raise Broken(f"A search for {mark_of(text)} does not give that memory alone.")


def _require_no_bytes_of(backend: str, erased: set[str]) -> None:
    if "://" not in backend:
        files = [path for path in (Path(backend), Path(f"{backend}-wal")) if path.exists()]
        data = b"".join(path.read_bytes() for path in files)
        if left := [mark for mark in map(mark_of, erased) if mark.encode() in data]:
            raise Broken(f"The erased {left} are still in the file.")
