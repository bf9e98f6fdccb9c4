"""What every LangChain adapter offers beside its framework's interface."""

import copy
from typing import TYPE_CHECKING, Self

from memory_adapters.adapter.binding import Binding
from memory_adapters.client.client import Client


class Bound:
    if TYPE_CHECKING:  # Pydantic would take it for a declaration of its own.
        _binding: Binding

    @property
    def client(self) -> Client:
        """The client of this adapter's namespace."""
        return self._binding.client

    def for_user(self, user_id: str) -> Self:
        """A copy with the same settings, bound to another user."""
        other = copy.copy(self)
        other._binding = self._binding.for_user(user_id)
        return other
