"""One namespace's derived items, read as a whole: which have ended, and which names are one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from memory_adapters.core.derivation import SAME_AS, Derivation, entity_key
from memory_adapters.core.records import Memory


@dataclass(frozen=True, slots=True)
class Item:
    """A derived memory, with its derivation and its time, which it always has."""

    memory: Memory
    how: Derivation
    at: datetime

    @classmethod
    def of(cls, memory: Memory) -> Self:
        assert memory.derived and memory.at
        return cls(memory, memory.derived, memory.at)


class Items:
    """Only the later item records that it ended another, so erasing it revives that one."""

    def __init__(self, memories: Iterable[Memory] = ()) -> None:
        self.by_id: dict[str, Item] = {}
        self._enders: defaultdict[str, list[str]] = defaultdict(list)
        self._same_as: dict[str, str] = {}
        for memory in memories:
            self.add(memory)

    def add(self, memory: Memory) -> None:
        item = self.by_id[memory.id] = Item.of(memory)
        for earlier in item.how.ends:
            self._enders[earlier].append(memory.id)
        if item.how.ended_by:
            self._enders[memory.id].append(item.how.ended_by)
        relation = item.how.relation
        if relation and relation.type == SAME_AS and item.how.stance == "stated":
            one, other = self.entity(relation.subject), self.entity(relation.object)
            if one != other:
                self._same_as[other] = one

    def entity(self, name: str) -> str:
        """One key for all the names of an entity."""
        key = entity_key(name)
        while key in self._same_as:
            key = self._same_as[key]
        return key

    def ender(self, id: str, as_of: datetime | None = None) -> Item | None:
        """The first item to revise or contradict this one, up to that moment."""
        enders = (self.by_id[each] for each in self._enders.get(id, ()) if each in self.by_id)
        said = (each for each in enders if as_of is None or each.at <= as_of)
        return min(said, key=lambda each: each.at, default=None)

    def holds(self, item: Item, as_of: datetime | None = None) -> bool:
        """Whether it may be served as fact."""
        return (
            item.how.stance == "stated"
            and (as_of is None or item.at <= as_of)
            and self.ender(item.memory.id, as_of) is None
        )

    def marked(self, item: Item) -> Memory:
        """Its memory, saying whether and when it ended."""
        ender = self.ender(item.memory.id)
        ending = {"ended_by": ender and ender.memory.id, "ended_at": ender and ender.at}
        return item.memory.model_copy(update={"derived": item.how.model_copy(update=ending)})
