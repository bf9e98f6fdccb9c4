"""Makes the block of memories for a conversation. Every prompt gets its block from here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any

from memory_adapters.client.arguments import SearchOptions, new_query, refuse_unknown
from memory_adapters.client.prompt.budget import Budget
from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS
from memory_adapters.client.scope import Scope
from memory_adapters.core import clock, limits
from memory_adapters.core.records import PINNED_IMPORTANCE, Hit, Memory
from memory_adapters.core.speakers import ASSISTANT, Turn
from memory_adapters.core.validation import check_local_time
from memory_adapters.errors import Unsupported
from memory_adapters.protocols.blocks import MAX_HISTORY, MAX_KNOWN, BlockQuery, Candidate, digest
from memory_adapters.protocols.blocks import LeftOut as LeftOut

_HITS_OF_A_PLAIN_SEARCH = 10
_MAX_CHARS_OF_A_NUDGE = 25
_MAX_CHARS_SENT_OF_A_TURN = 1_000


@dataclass(frozen=True, kw_only=True)
class BlockOptions:
    max_tokens: int = DEFAULT_MAX_TOKENS
    top_k: int | None = None
    """The most memories to show besides the pinned ones. With None, the budget decides."""
    tz: tzinfo | None = None
    """With None, days are those of the clock that `now` is given in, or else UTC's."""
    show_ids: bool = False
    explain: bool = False
    """Also fill `Block.left_out` and each hit's `why`. The text stays the same."""
    search: Mapping[str, Any] = field(default_factory=dict)
    """Options of `Client.search`, such as `now` and `min_confidence`."""


@dataclass(frozen=True)
class Block:
    text: str = ""
    shown: Sequence[Hit] = ()
    """The likeliest to be needed first."""
    left_out: Sequence[tuple[Hit, LeftOut]] = ()


def make_block(
    scope: Scope,
    conversation: Sequence[Turn],
    options: BlockOptions,
    *,
    in_prompt: Iterable[str] = (),
    latest: Sequence[Memory] = (),
) -> Block:
    """The block for the conversation's last turn, which is the message to be answered.

    The texts `in_prompt` are not quoted again. The block ends with the `latest` turns.
    """
    refuse_unknown(options.search, SearchOptions.__annotations__)
    message, history = _message_and_history(conversation)
    known = [*in_prompt, *(turn.content for turn in latest)][-MAX_KNOWN:]
    given = options.search.get("now") or options.search.get("as_of") or clock.now()
    now = check_local_time(given, "now", options.tz or UTC)
    now = now.astimezone(options.tz) if options.tz else now
    query = BlockQuery(
        **{**options.search, "now": now},
        text=message,
        namespaces=scope.readable,
        include_pinned=True,
        history=history,
        known=frozenset(map(digest, known)),
        max_tokens=options.max_tokens,
        explain=options.explain,
    )
    budget = Budget(options.max_tokens, message, now, show_ids=options.show_ids)
    return _fill(budget, _candidates(scope, query, options), options.top_k, latest)


def standing_facts(scope: Scope) -> list[Hit]:
    """The constraints, preferences and rules that were stated, the surest first."""
    return scope.records("Listing standing facts").standing_facts(scope.readable)


def _message_and_history(conversation: Sequence[Turn]) -> tuple[str, list[str]]:
    spoken = [turn for turn in conversation if turn.text.strip()]
    end = max((n for n, turn in enumerate(spoken) if turn.speaker != ASSISTANT), default=None)
    if end is None:
        return "", []
    history = [turn.text for turn in spoken[max(end - MAX_HISTORY, 0) : end]]
    # After "yes please", the topic lies one exchange further back.
    if len(history) > 2 and len(history[-2]) > _MAX_CHARS_OF_A_NUDGE:
        history = history[-2:]
    half = _MAX_CHARS_SENT_OF_A_TURN // 2
    ends = [text if len(text) <= 2 * half else text[:half] + text[-half:] for text in history]
    return spoken[end].text[: limits.MAX_TEXT_CHARS], ends


def _candidates(scope: Scope, query: BlockQuery, options: BlockOptions) -> list[Candidate]:
    if scope.connection.has_records:
        with suppress(Unsupported):  # A server of the first release can only search.
            return scope.records("A block").needs(query)
    count = min(
        (options.top_k or _HITS_OF_A_PLAIN_SEARCH) + min(len(query.known), 30), limits.MAX_TOP_K
    )
    search = new_query(query.text, scope.readable, count, options.search, include_pinned=True)
    found, seen = [], set(query.known)
    for order, hit in enumerate(scope.backend.search(search)):
        digested = digest(hit.memory.content)
        is_known = digested in seen and not hit.memory.action_scope
        found.append(
            Candidate(**dict(hit), order=order, left_out=LeftOut.IN_PROMPT if is_known else None)
        )
        seen.add(digested)
    return found


class _Selection:
    """The candidates that are in the block so far, and those that did not fit."""

    def __init__(self, budget: Budget, candidates: Sequence[Candidate], top_k: int | None) -> None:
        self._budget, self._places_left = budget, top_k or math.inf
        self._by_id = {each.memory.id: each for each in candidates}
        self.shown: list[Candidate] = []
        self.verdicts: dict[int, LeftOut | None] = {}
        """By the candidate's identity, since a backend that keeps only text gives no ids."""

    def offer(self, candidate: Candidate) -> LeftOut | None:
        """What it needs goes in first, so that no cut leaves an old value without the new."""
        key = id(candidate)
        if key in self.verdicts or candidate.left_out == LeftOut.IN_PROMPT:
            return self.verdicts.get(key)
        self.verdicts[key] = None  # For now, which ends a circle of needs.
        needs = [self._by_id[each] for each in candidate.needs if each in self._by_id]
        # Among very few places, a mere guess at a change must not take the fact's own.
        is_tight = self._places_left <= len(needs)
        first = [
            each for each in needs if not is_tight or each.memory.id == candidate.superseded_by
        ]
        verdict = next(filter(None, map(self.offer, first)), None)
        if _is_pinned(candidate):
            verdict = None
        elif not self._places_left:
            verdict = LeftOut.TOP_K
        if verdict is None and self._budget.add(candidate, candidate.order):
            self.shown.append(candidate)
            self._places_left -= not _is_pinned(candidate)
            for each in needs:
                self.offer(each)
        else:
            self.verdicts[key] = verdict or LeftOut.BUDGET
        return self.verdicts[key]


def _fill(
    budget: Budget, candidates: Sequence[Candidate], top_k: int | None, latest: Sequence[Memory]
) -> Block:
    selection = _Selection(budget, candidates, top_k)
    wanted = [each for each in candidates if not each.left_out]
    # Pinning needs no grant, so it must not crowd out what carries authority.
    assured = [*(each for each in wanted if each.memory.action_scope), *filter(_is_pinned, wanted)]
    # The last exchange is what a follow-up refers to, so it is the last to be left out.
    newest_first = list(enumerate(latest))[::-1]
    for memories, turns in ((assured, newest_first[:2]), (wanted, newest_first[2:])):
        for candidate in memories:
            selection.offer(candidate)
        for order, turn in turns:
            budget.add_latest(turn, order)
    verdicts = ((each, selection.verdicts.get(id(each), each.left_out)) for each in candidates)
    return Block(budget.text(), selection.shown, [(each, why) for each, why in verdicts if why])


def _is_pinned(candidate: Candidate) -> bool:
    return candidate.memory.importance >= PINNED_IMPORTANCE
