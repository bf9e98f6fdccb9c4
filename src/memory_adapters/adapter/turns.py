"""The one form in which every adapter stores a conversation."""

from typing import NamedTuple

USER = "user"
ASSISTANT = "assistant"


class Turn(NamedTuple):
    speaker: str
    """USER, ASSISTANT, or another agent's name."""
    text: str
