"""The namespaces: what each holds, and which are the roles of a task."""

import re
from typing import Annotated, Any

from pydantic import Field

from memory_adapters.backends.local import LocalBackend
from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS
from memory_adapters.core.derivation import derived_compartment
from memory_adapters.core.fields import NamespaceField, Record
from memory_adapters.core.namespaces import SHARED_ROLE, Namespace, compartment
from memory_adapters.core.store_items import STORE_LABEL
from memory_adapters.server.inspector.histories import chat_ends, thread_names
from memory_adapters.server.inspector.messages import Answer

# With an @ after its first dot, a name is an email address.
_TASK_AND_ROLE = re.compile(r"((?:[^+.]|\+\+|\+d)+)\.([^@]+)", re.DOTALL)


class Several(Record):
    namespaces: Annotated[list[NamespaceField], Field(max_length=50)]


def namespaces(backend: LocalBackend, _: Record) -> Answer:
    """The namespaces within reach."""
    counts = backend.namespaces(())
    known = {each.namespace for each in counts}
    return Answer(
        entries=[vars(each) | role_in_task(each.namespace, known) for each in counts],
        read_only=backend.access.read_only,
        max_tokens=DEFAULT_MAX_TOKENS,
    )


def role_in_task(namespace: Namespace, known: set[Namespace]) -> dict[str, Any]:
    """Undoes `task_segment`. Only `a.shared` tells that `a.b` is a task's, and not a person's."""
    match = _TASK_AND_ROLE.fullmatch(namespace[-1]) if namespace else None
    if not match or (shared := (*namespace[:-1], f"{match[1]}.{SHARED_ROLE}")) not in known:
        return {}
    task = re.sub(r"\+(.)", lambda found: "." if found[1] == "d" else "+", match[1])
    return {"task": task, "role": match[2], "shared": None if shared == namespace else shared}


def holdings(backend: LocalBackend, asked: Several) -> Answer:
    """How much of each kind these namespaces hold, and whose it is if one is an alias."""
    items = [
        {
            "owner": backend.resolve(namespace),
            "memories": backend.count(namespace),
            "derived": backend.count(derived_compartment(namespace)),
            "items": backend.count(compartment(namespace, STORE_LABEL)),
            "chats": len(chat_ends(backend, namespace)),
            "threads": len(thread_names(backend, namespace)),
        }
        for namespace in asked.namespaces
    ]
    return Answer(items=items)
