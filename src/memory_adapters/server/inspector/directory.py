"""Names the namespaces for people: a user's own, and the roles of a task."""

import re
from collections import defaultdict
from collections.abc import Sequence

from memory_adapters.core.fields import Record
from memory_adapters.core.namespaces import SHARED_ROLE, Namespace
from memory_adapters.protocols.messages import NamespaceCount

_TASK_AND_ROLE = re.compile(r"((?:[^+.]|\+\+|\+d)+)\.(.+)", re.DOTALL)


class Entry(NamespaceCount):
    task: str | None = None
    role: str | None = None
    shared: Namespace | None = None
    """The task's shared namespace, which an agent in this role reads too."""


class Directory(Record):
    entries: list[Entry]
    read_only: bool


def entries_of(counts: Sequence[NamespaceCount]) -> list[Entry]:
    """Nothing stored says that `a.b` is a task's. It is taken for one if the task has a shared
    namespace, or has several roles and does not look like the start of an email address."""
    tasks: dict[tuple[Namespace, str], dict[str, Namespace]] = defaultdict(dict)
    for each in counts:
        if each.namespace and (parts := _task_and_role(each.namespace[-1])):
            tasks[each.namespace[:-1], parts[0]][parts[1]] = each.namespace
    named = {
        namespace: {
            "task": task,
            "role": role,
            "shared": None if role == SHARED_ROLE else roles.get(SHARED_ROLE),
        }
        for (_, task), roles in tasks.items()
        if SHARED_ROLE in roles or (len(roles) > 1 and "@" not in task)
        for role, namespace in roles.items()
    }
    return [Entry(**vars(each), **named.get(each.namespace, {})) for each in counts]


def _task_and_role(segment: str) -> tuple[str, str] | None:
    """Undoes `names.task_segment`."""
    match = _TASK_AND_ROLE.fullmatch(segment)
    if match is None:
        return None
    return re.sub(r"\+(.)", lambda found: "." if found[1] == "d" else "+", match[1]), match[2]
