"""Makes the block of memories for a conversation. Every prompt gets its block from here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import StrEnum
from typing import Any

from memory_adapters.client.arguments import new_query
from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS, format_context
from memory_adapters.client.scope import Scope
from memory_adapters.core import limits
from memory_adapters.core.records import Hit, Memory
from memory_adapters.core.speakers import ASSISTANT, Turn


class LeftOut(StrEnum):
    """Why a memory that was considered is not in the block."""

    IN_PROMPT = "in_prompt"
    REPEAT = "repeat"
    UNLIKELY = "unlikely"
    BUDGET = "budget"
    TOP_K = "top_k"


@dataclass(frozen=True, kw_only=True)
class BlockOptions:
    max_tokens: int = DEFAULT_MAX_TOKENS
    top_k: int | None = None
    """The most memories to show besides the pinned ones. With None, the budget decides."""
    tz: tzinfo | None = None
    show_ids: bool = False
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
    said = [turn.text for turn in conversation if turn.speaker != ASSISTANT]
    text = (said or [""])[-1][: limits.MAX_TEXT_CHARS]
    known = {each.strip() for each in (*in_prompt, *(turn.content for turn in latest))}
    top_k = (options.top_k or 10) + min(len(known), 30)
    query = new_query(text, scope.readable, top_k, options.search, include_pinned=True)
    hits = [
        hit
        for hit in scope.backend.search(query)
        if hit.memory.action_scope or hit.memory.content.strip() not in known
    ]
    now = query.now or query.as_of
    block = format_context(
        hits, text, options.max_tokens, now=now, latest=latest, show_ids=options.show_ids
    )
    return Block(block, hits)
