"""Gathers the conversations that a run asks for, by data set."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from memory_adapters.bench.dataset import Conversation
from memory_adapters.bench.readers import cases, longmemeval, read_conversations
from memory_adapters.bench.readers.plain_use import read_plain_use
from memory_adapters.errors import InvalidInput


def select_datasets(
    paths: Sequence[Path], names: Sequence[str] = (), limit: int | None = None
) -> dict[str, list[Conversation]]:
    """Those in the paths and the built-in ones, or only those that start with one of `names`."""
    datasets: dict[str, list[Conversation]] = {}
    for conversation in chain(
        *map(read_conversations, paths), read_plain_use(), cases.read_everyday()
    ):
        if not (conversation.items and conversation.questions):
            raise InvalidInput(
                f"{conversation.dataset} conversation {conversation.name} lacks turns or questions."
            )
        datasets.setdefault(conversation.dataset, []).append(conversation)
    chats = cases.chats_of(datasets.get(longmemeval.NAME, ()))
    others = datasets[cases.EVERYDAY]
    for name in cases.NAMES:
        datasets[name] = [cases.among_others(case, others, chats) for case in datasets[name]]
    for name in names:
        if not any(_is_named(dataset, name) for dataset in datasets):
            raise InvalidInput(f"No data set is called {name!r}. Found: {', '.join(datasets)}.")
    return {
        dataset: conversations[:limit]
        for dataset, conversations in datasets.items()
        if not names or any(_is_named(dataset, name) for name in names)
    }


def _is_named(dataset: str, name: str) -> bool:
    whole, start = (re.sub(r"[\W_]", "", text.casefold()) for text in (dataset, name))
    return whole.startswith(start)
