"""Fits memories into a block's budget of tokens, in the order in which they are offered."""

from bisect import bisect, insort
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from memory_adapters.client.prompt import format
from memory_adapters.client.prompt.format import Line
from memory_adapters.core.records import Hit, Memory
from memory_adapters.language.tokens import count_tokens
from memory_adapters.protocols.blocks import MAX_CHARS_QUOTED

_FAIR_TOKENS, _MIN_TOKENS_OF_AN_EXCERPT = MAX_CHARS_QUOTED // 3, 14
_TOKENS_FOR_A_FULL_FRAME = 200
_MIN_CONFIDENCE_TO_QUOTE_MORE = 0.15
_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass
class _Item:
    hit: Hit
    place: tuple[bool, datetime, int]
    heading: str
    attribution: str
    query: str
    quotation: str = ""
    tokens: int = 0
    """Of the quotation alone."""
    is_whole: bool = False

    def quote(self, max_tokens: int) -> None:
        found = format.quotation(self.hit.memory.content, self.query, max_tokens)
        self.quotation, self.tokens, self.is_whole = found

    @property
    def conversation(self) -> tuple[str, str | None]:
        return self.heading, None if self.place[0] else self.hit.memory.session


class Budget:
    """A long text first gets a fair part, so that it cannot crowd out the rest."""

    def __init__(self, max_tokens: int, query: str, now: datetime, *, show_ids: bool) -> None:
        self._query, self._now, self._show_ids = query, now, show_ids
        is_roomy = max_tokens >= _TOKENS_FOR_A_FULL_FRAME
        self._frame = format.frame(now if is_roomy else None, in_order=is_roomy)
        self._room = max_tokens - count_tokens(f"{format.OPENING}\n{self._frame}\n{format.CLOSING}")
        self._fair_tokens = min(_FAIR_TOKENS, max(max_tokens // 4, 80))
        self._items: list[_Item] = []
        self._in_order: list[_Item] = []

    def add(self, hit: Hit, order: int) -> bool:
        """Whether it fits. `order` decides among memories of the same time."""
        place, heading = (
            (False, hit.memory.at or _UNDATED, order),
            format.heading(hit.memory, self._now),
        )
        return self._add(
            _Item(hit, place, heading, format.attribution(hit, self._show_ids), self._query)
        )

    def add_latest(self, memory: Memory, order: int) -> bool:
        """As `add`, for one of the turns with which the block ends."""
        hit = Hit(memory=memory)
        return self._add(
            _Item(
                hit,
                (True, _UNDATED, order),
                format.LATEST_HEADING,
                format.attribution(hit, False),
                "",
            )
        )

    def _add(self, item: _Item) -> bool:
        overhead = count_tokens(item.attribution) + 1 + self._tokens_of_new_headings(item)
        if (allowance := min(self._room - overhead, self._fair_tokens)) < 2:
            return False
        item.quote(allowance)
        if not item.is_whole and allowance < _MIN_TOKENS_OF_AN_EXCERPT:
            return False
        self._room -= overhead + item.tokens
        self._items.append(item)
        insort(self._in_order, item, key=_place)
        return True

    def _tokens_of_new_headings(self, item: _Item) -> int:
        """Its own, unless it joins its conversation; and another, if it cuts one in two."""
        spot = bisect(self._in_order, item.place, key=_place)
        before = self._in_order[spot - 1] if spot else None
        after = self._in_order[spot] if spot < len(self._in_order) else None
        neighbours = [each and each.conversation for each in (before, after)]
        if item.conversation in neighbours:
            return 0
        cut = after.heading if after and neighbours[0] == neighbours[1] else ""
        return sum(count_tokens(heading) + 1 for heading in (item.heading, cut) if heading)

    def text(self) -> str:
        """What is left of the budget goes to the long texts that are likely to be needed."""
        for item in self._items:
            confidence = item.hit.confidence
            if not item.is_whole and (
                not confidence or confidence >= _MIN_CONFIDENCE_TO_QUOTE_MORE
            ):
                self._room += item.tokens
                item.quote(self._room)
                self._room -= item.tokens
        lines = (
            Line(*item.conversation, item.attribution + item.quotation) for item in self._in_order
        )
        body = format.headed(lines)
        return "\n".join([format.OPENING, self._frame, *body, format.CLOSING]) if body else ""


def _place(item: _Item) -> tuple[bool, datetime, int]:
    return item.place


def quote_all(
    hits: Sequence[Hit],
    query: str,
    max_tokens: int,
    now: datetime | None = None,
    *,
    show_ids: bool = False,
) -> str:
    """A block of as many of these as fit."""
    budget = Budget(max_tokens, query, now or datetime.now(UTC), show_ids=show_ids)
    for order, hit in enumerate(hits):
        budget.add(hit, order)
    return budget.text()
