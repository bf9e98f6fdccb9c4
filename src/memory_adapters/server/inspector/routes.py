"""The page's own routes. They are private, and change with it."""

from collections.abc import Callable
from typing import Any, get_type_hints

from memory_adapters.backends.http.operations import Kind
from memory_adapters.server.inspector import browsing, detail, directory, histories, recall
from memory_adapters.server.inspector.messages import Answer
from memory_adapters.server.inspector.page import PAGE_PATH
from memory_adapters.server.routes import Route

MAX_REQUEST_BYTES = 16_000_000

# fmt: off
_ANSWERS: dict[Kind, list[Callable[[Any, Any], Answer]]] = {
    "read": [
        directory.namespaces, directory.holdings,
        browsing.memories, browsing.items, browsing.decisions, browsing.derived,
        histories.chats, histories.chat, histories.threads, histories.thread,
        recall.block, recall.search, recall.standing,
        detail.memory, detail.revisions,
    ],
    "write": [detail.edit, detail.delete, detail.restore],
    "bulk": [recall.find, detail.erase, detail.forget],
}
# fmt: on

ROUTES = [
    Route(
        f"{PAGE_PATH}api/{each.__name__}", request, reply, each, kind, max_bytes=MAX_REQUEST_BYTES
    )
    for kind, answers in _ANSWERS.items()
    for each in answers
    for _, request, reply in [get_type_hints(each).values()]
]
