"""How users, tasks and roles spell a namespace."""

from uuid import UUID

from memory_adapters.core import limits
from memory_adapters.core.validation import check_items, check_size, check_text
from memory_adapters.errors import InvalidInput

Namespace = tuple[str, ...]

DEFAULT_NAMESPACE: Namespace = ()
SHARED_ROLE = "shared"

# No caller can spell a segment with this character, so compartments stay out of their reach.
_COMPARTMENT_MARK = "\0"


def check_segment(value: object, name: str) -> str:
    text = str(value) if isinstance(value, UUID) else value
    segment = check_text(text, name, limits.MAX_NAMESPACE_BYTES)
    if _COMPARTMENT_MARK in segment:
        raise InvalidInput(f"{name} holds a NUL character.")
    return segment


def check_namespace(value: object, name: str) -> Namespace:
    """A namespace as a caller gives it: one segment, or several."""
    if isinstance(value, str):
        return check_full_namespace([check_segment(value, name)], name)
    segments = check_items(value, name, limits.MAX_NAMESPACE_SEGMENTS)
    if not segments:
        raise InvalidInput(f"{name} has no segments; leave it out to use the default namespace.")
    return check_full_namespace([check_segment(each, name) for each in segments], name)


def check_also(value: object) -> tuple[Namespace, ...]:
    names = [value] if isinstance(value, str) else check_items(value, "also", limits.MAX_ALSO)
    return tuple(check_namespace(name, "A namespace in also") for name in names)


def check_full_namespace(value: object, name: str) -> Namespace:
    """A namespace as a backend takes it: it may be the default one, or a compartment."""
    segments = tuple(check_items(value, name, limits.MAX_NAMESPACE_SEGMENTS + 1))
    owner = owner_of(segments)
    check_size(name, len(owner), limits.MAX_NAMESPACE_SEGMENTS, "segments")
    size = sum(len(check_segment(segment, name).encode()) for segment in owner)
    check_size(name, size, limits.MAX_NAMESPACE_BYTES, "bytes")
    if owner != segments:
        check_segment(check_text(segments[-1][1:], name, 32), name)
    return segments


def compartment(namespace: Namespace, label: str) -> Namespace:
    """A hidden child of a namespace. Searches of the namespace skip it, and `forget` erases it."""
    return (*namespace, _COMPARTMENT_MARK + label)


def owner_of(namespace: Namespace) -> Namespace:
    """The namespace that a compartment belongs to; any other namespace is its own owner."""
    last = namespace[-1] if namespace else None
    hidden = isinstance(last, str) and last.startswith(_COMPARTMENT_MARK)
    return namespace[:-1] if hidden else namespace


def user_namespace(user_id: object) -> Namespace:
    if user_id is None:
        return DEFAULT_NAMESPACE
    return check_namespace(check_segment(user_id, "user_id"), "user_id")


def check_role(role: object) -> str:
    if role == SHARED_ROLE:
        raise InvalidInput(f"The role {SHARED_ROLE!r} is reserved for the task's shared namespace.")
    return check_segment(role, "role")


def task_segment(task_id: object, role: str | None) -> str:
    """`task.role`, or `task.shared` with no role. Escaping keeps (a.b, c) apart from (a, b.c)."""
    task = check_segment(task_id, "task_id").replace("+", "++").replace(".", "+d")
    return f"{task}.{SHARED_ROLE if role is None else check_role(role)}"


def is_within(namespace: Namespace, prefix: Namespace) -> bool:
    """Whether it is `prefix` or below it. No namespace is below the default one."""
    return namespace[: len(prefix)] == prefix if prefix else owner_of(namespace) == prefix
