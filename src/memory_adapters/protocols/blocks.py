"""What a client asks a backend for, and gets, to make the block of memories in a prompt."""

import hashlib
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from memory_adapters.core.fields import Flag, QueryText
from memory_adapters.core.records import Hit, Query

MAX_TOKENS = 10_000_000
MAX_HISTORY, MAX_KNOWN = 4, 2_000
MAX_CHARS_QUOTED = 650
"""About how much of a long memory is quoted before the others have had their turn."""
CHARS_OF_A_HEADING = 22
"""About what a block spends on a memory besides its text."""


def digest(text: str) -> int:
    """Equal for equal texts, so that a repeat can be told without reading either."""
    hashed = hashlib.blake2b(text.strip().encode(errors="replace"), digest_size=8)
    return int.from_bytes(hashed.digest())


class LeftOut(StrEnum):
    """Why a memory that was considered is not in the block."""

    IN_PROMPT = "in_prompt"
    REPEAT = "repeat"
    OUTDATED = "outdated"
    """It is an assistant's echo of a value that was revised."""
    UNLIKELY = "unlikely"
    BUDGET = "budget"
    TOP_K = "top_k"


class BlockQuery(Query):
    """`text` is the message to be answered. `top_k` is not used."""

    history: tuple[QueryText, ...] = Field((), max_length=MAX_HISTORY)
    """The turns just before the message."""
    known: frozenset[Annotated[int, Field(ge=0, lt=2**64)]] = Field(
        frozenset(), max_length=MAX_KNOWN
    )
    """The digests of the texts that the model can already see."""
    max_tokens: int = Field(ge=1, le=MAX_TOKENS)
    explain: Flag = False
    """Also give what was considered and left out, and each one's `why`."""


class Candidate(Hit):
    """A memory for a block. Its confidence is the chance that the reply needs it."""

    needs: tuple[str, ...] = ()
    """The ids of the candidates without which it would mislead, or make no sense."""
    order: int = 0
    """Orders memories that have the same time."""
    left_out: LeftOut | None = None
    """Why it is not worth showing for its own sake."""
