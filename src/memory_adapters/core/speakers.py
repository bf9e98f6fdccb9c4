"""Who says a turn, and the names that frameworks and files have for the two usual speakers."""

from typing import NamedTuple

USER = "user"
ASSISTANT = "assistant"

_ROLES = {
    **dict.fromkeys((USER, "human"), USER),
    **dict.fromkeys((ASSISTANT, "ai", "bot", "model"), ASSISTANT),
}


class Turn(NamedTuple):
    speaker: str
    """USER, ASSISTANT, or a person's or an agent's name."""
    text: str


def role_of(speaker: str | None) -> str | None:
    """USER or ASSISTANT for any of their usual names; None for any other speaker."""
    return _ROLES.get((speaker or "").lower())
