"""Clients for the private and shared namespaces of a team's task, and what they print."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self
from uuid import UUID

from memory_adapters.client.arguments import refuse_unknown
from memory_adapters.client.client import Client
from memory_adapters.client.scope import Task
from memory_adapters.core.escaping import one_line
from memory_adapters.core.namespaces import SHARED_ROLE, check_role, check_segment
from memory_adapters.core.records import Hit, Memory, Query
from memory_adapters.core.validation import check_items

_CLIENT_KEYWORDS = ("user_id", "backend", "base_url", "also", "principal", "embedder", "timeout")
_MAX_CHARS_SHOWN = 80


class Narrator:
    """What a pipeline prints as it runs."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled

    def say(self, line: str) -> None:
        if self._enabled:
            # A console that cannot show some character must not fail a write that succeeded.
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(line.encode(encoding, "backslashreplace").decode(encoding))

    def heading(self, text: str) -> None:
        self.say(f"\n== {one_line(text)} ==")

    def table(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """One line for each row, under the first row's names."""
        records = list(rows)
        cells = [list(records[0]), *(row.values() for row in records)] if records else []
        lines = [[one_line(str(cell), _MAX_CHARS_SHOWN) for cell in row] for row in cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        self.say("")
        for line in lines:
            self.say("  " + "  ".join(map(str.ljust, line, widths)).rstrip())


class TaskNamespace(Client):
    """A client with one fixed scope, which counts its stores and recalls."""

    def __init__(
        self, api_key: str | None, task_id: str | None, role: str | None, options: dict[str, Any]
    ) -> None:
        self.task_id = check_segment(task_id, "task_id")
        refuse_unknown(options, _CLIENT_KEYWORDS, "keyword")
        self._narrator = Narrator(enabled=False)
        super().__init__(api_key, **options)
        self._take_role(role)

    def _take_role(self, role: str | None) -> None:
        self._scope = replace(self._scope, task=Task(self.task_id, role))
        self.role = role or SHARED_ROLE
        self.namespace = self._scope.namespace[-1]
        self._stores = self._recalls = 0

    @property
    def stats(self) -> dict[str, Any]:
        """What this object has done since it was made."""
        return {"namespace": self.namespace, "stores": self._stores, "recalls": self._recalls}

    def for_user(self, user_id: str | UUID) -> Self:
        """The same task and role, for another `user_id`."""
        other = super().for_user(user_id)
        other._stores = other._recalls = 0
        return other

    def _add(self, memories: list[Memory]) -> list[Memory]:
        stored = super()._add(memories)
        self._stores += len(stored)
        for memory in stored:
            text = one_line(memory.content, _MAX_CHARS_SHOWN)
            self._narrator.say(f"  store  {one_line(self.namespace)}: {text}")
        return stored

    def _search(self, query: Query) -> list[Hit]:
        hits = super()._search(query)
        self._note_recall(query.text, len(hits))
        return hits

    def _note_recall(self, query: str, found: int) -> None:
        self._recalls += 1
        asked = one_line(query, _MAX_CHARS_SHOWN)
        self._narrator.say(f"  recall {one_line(self.namespace)}: {asked} -> {found} found")


class AgentNamespace(TaskNamespace):
    """A `Client` for the private memory of one `role` within the task `task_id`.

    `api_key` and the other `options` are `Client`'s. With `user_id`, the task is that user's.
    """

    def __init__(
        self,
        api_key: str | None = None,
        task_id: str | None = None,
        role: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(api_key, task_id, check_role(role), options)


class SharedNamespace(TaskNamespace):
    """A `Client` for the memory that all roles of the task `task_id` share.

    `api_key` and the other `options` are `Client`'s. With `user_id`, the task is that user's.
    """

    def __init__(
        self, api_key: str | None = None, task_id: str | None = None, **options: Any
    ) -> None:
        super().__init__(api_key, task_id, None, options)

    def _private(self, role: str) -> AgentNamespace:
        """A role's namespace in the same task, on the same connection."""
        agent = AgentNamespace.__new__(AgentNamespace)
        vars(agent).update(vars(self))
        agent._take_role(check_role(role))
        return agent


class PipelineNamespaces:
    """The clients of the task `task_id`: `.shared`, and one for each of its `roles`.

    A role's is `.researcher` or `["researcher"]`. `api_key` and the other `options` are `Client`'s.
    """

    def __init__(
        self,
        api_key: str | None = None,
        task_id: str | None = None,
        roles: Iterable[str] = (),
        **options: Any,
    ) -> None:
        names = [check_role(role) for role in check_items(roles, "roles")]
        self.shared = SharedNamespace(api_key, task_id, **options)
        self.task_id = self.shared.task_id
        self._agents = {role: self.shared._private(role) for role in names}

    def __getitem__(self, role: str) -> AgentNamespace:
        """As in BECOMER's client, a role that was not listed joins on first use."""
        if check_role(role) not in self._agents:
            self._agents.setdefault(role, self.shared._private(role))
        return self._agents[role]

    def __getattr__(self, role: str) -> AgentNamespace:
        if role.startswith("_") or role == SHARED_ROLE:
            raise AttributeError(role)
        return self[role]

    def _all(self) -> list[TaskNamespace]:
        return [self.shared, *self._agents.values()]

    def _narrate(self, narrator: Narrator) -> None:
        for namespace in self._all():
            namespace._narrator = narrator

    def all_stats(self) -> list[dict[str, Any]]:
        """The `stats` of each namespace, the shared one first."""
        return [namespace.stats for namespace in self._all()]

    def sync_all(self) -> None:
        """Erase what has expired in each namespace."""
        for namespace in self._all():
            namespace.sync()

    def forget_all(self) -> None:
        """Erase the shared namespace and those of the roles that this object knows."""
        for namespace in self._all():
            namespace.forget()

    def close(self) -> None:
        """Close the client of each namespace."""
        for namespace in self._all():
            namespace.close()
