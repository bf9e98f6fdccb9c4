"""The page's own routes. They are private, and change with it."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

from memory_adapters.core.fields import Record
from memory_adapters.server.inspector import browsing, detail, searching
from memory_adapters.server.inspector.page import PAGE_PATH
from memory_adapters.server.routes import Route

MAX_REQUEST_BYTES = 16_000_000


def _route_for(answer: Callable[[Any, Any], Record]) -> Route:
    _, request, reply = get_type_hints(answer).values()
    return Route(
        path=f"{PAGE_PATH}api/{answer.__name__}",
        description=inspect.getdoc(answer) or "",
        request=request,
        reply=reply,
        answer=answer,
        kind="write" if answer is detail.edit else "read",
        max_bytes=MAX_REQUEST_BYTES,
    )


ROUTES = [
    _route_for(answer)
    for answer in (
        browsing.namespaces,
        browsing.memories,
        browsing.decisions,
        browsing.derived,
        searching.search,
        detail.memory,
        detail.revisions,
        detail.edit,
    )
]
