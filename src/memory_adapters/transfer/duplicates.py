"""Tells which of a file's versions a namespace holds already.

An import leaves no record of itself. It compares with what is stored now, so an erased memory can
come back, and an import that was cut short can be run again.
"""

import hashlib
import json
from collections.abc import Iterable

from memory_adapters.protocols.export import History, Revision


class StoredVersions:
    """Each stored version answers for one of the file's, so equal turns are all kept."""

    def __init__(self, memories: Iterable[History]) -> None:
        self._ids: dict[bytes, list[str | None]] = {}
        for memory in memories:
            for revision in memory.versions:
                for dated in (True, False):
                    self._ids.setdefault(_digest(memory, revision, dated), []).append(memory.id)
        for ids in self._ids.values():
            ids.reverse()

    def missing(self, memory: History) -> History | None:
        """Its versions that are not held, under the id of the memory that holds the others."""
        holder, versions = None, []
        for revision in memory.versions:
            if ids := self._ids.get(_digest(memory, revision, revision.at is not None)):
                holder = ids.pop()
                if revision.at and (undated := self._ids.get(_digest(memory, revision, False))):
                    undated.pop()
            else:
                versions.append(revision)
        if not versions:
            return None
        return memory.model_copy(update={"id": holder or memory.id, "versions": versions})


def _digest(memory: History, revision: Revision, dated: bool) -> bytes:
    identity: list[object] = [revision.content, revision.speaker, revision.session, memory.key]
    if dated:
        identity.append(str(revision.at))
    # A time and a session identify a turn, even after its conversation has been renamed.
    if memory.key or not (dated and revision.session):
        identity += [revision.metadata, revision.importance]
    return hashlib.blake2b(json.dumps(identity, sort_keys=True).encode(), digest_size=16).digest()
