"""The client of an adapter that works on a task."""

from typing import Self

from memory_adapters.client import Client
from memory_adapters.errors import InvalidInput
from memory_adapters.names import Namespace, check_full_namespace, task_segment


class TaskClient(Client):
    """Writes to its role's namespace and reads the shared one too. Both lie below one user, so
    for another user both must change: keeping the shared one would show them the first's."""

    _user_client: Client
    _task_id: str
    _role: str | None

    @classmethod
    def of(cls, user: Client, task_id: str, role: str | None, also: tuple[Namespace, ...]) -> Self:
        def below_user(role: str | None) -> Namespace:
            segments = (*user._namespace, task_segment(task_id, role))
            return check_full_namespace(segments, "The task's namespace")

        client = cls.__new__(cls)
        client._user_client, client._task_id, client._role = user, task_id, role
        client._open_link, client._namespace = user._link, below_user(role)
        client._also = (*([below_user(None)] if role else []), *user._also, *also)
        return client

    def for_user(self, user_id: str) -> Self:
        """The same task and role, for another user."""
        own = len(self._user_client._also) + bool(self._role)
        user = self._user_client.for_user(user_id)
        return self.of(user, self._task_id, self._role, self._also[own:])

    def _namespace_for(self, user_id: str | None) -> Namespace:
        if user_id is not None:
            raise InvalidInput("This client is bound to a task; use for_user(id) for another user.")
        return self._namespace
