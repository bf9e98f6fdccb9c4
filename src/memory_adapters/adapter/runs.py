"""Reads a LangGraph run's config: its context, its thread, and the branches that it has left.

LangChain's agents are graphs too, so both adapters use this. It imports neither framework.
"""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

_CHECKPOINTS_AT_ONCE = 8
_MAX_WAIT_SECONDS = 0.5


class RunConfig(dict[str, Any]):
    """A run's config, with the run's `context=` as `.context`.

    The context's fields also fill in what `configurable` lacks, so one function serves both.
    """

    context: Any

    @classmethod
    def of(cls, config: Any) -> Any:
        configurable = config.get("configurable", {}) if isinstance(config, Mapping) else {}
        context = getattr(configurable.get("__pregel_runtime"), "context", None)
        if context is None:
            return config
        if isinstance(context, Mapping):
            fields = context
        else:
            names = getattr(context, "__dict__", None) or getattr(context, "__slots__", ())
            fields = {name: getattr(context, name) for name in names}
        run = cls(config, configurable={**fields, **configurable}, context=context)
        run.context = context
        return run


class Thread:
    """The thread of the node that runs with this config."""

    def __init__(self, config: Mapping[str, Any] | None) -> None:
        configurable = (config or {}).get("configurable", {})
        graph = configurable.get("checkpoint_ns", "").rpartition("|")[0]
        self.id = configurable.get("thread_id")
        self.checkpoint_id: str | None = configurable.get("checkpoint_map", {}).get(graph)
        self.saver = configurable.get("__pregel_checkpointer")
        self._can_read = self.saver is not None
        self._can_wait = configurable.get("__pregel_durability") != "exit"
        with suppress(RuntimeError):
            # A blocking call in an async node stops the loop on which an async saver works.
            loop = asyncio.get_running_loop()
            self._can_read &= getattr(self.saver, "loop", None) is not loop
            self._can_wait = False
        # The rest of the config stays, since a saver may find the user in it.
        self._config = {
            "metadata": (config or {}).get("metadata", {}),
            "configurable": {**configurable, "checkpoint_ns": graph, "checkpoint_id": None},
        }

    def checkpoints(self) -> Iterator[Any]:
        """Those of every branch, newest first; none from a saver that cannot list them."""
        before = None
        with suppress(NotImplementedError):
            while self._can_read and (
                page := [*self.saver.list(self._config, before=before, limit=_CHECKPOINTS_AT_ONCE)]
            ):
                yield from page
                before = page[-1].config

    def undone(self, ids: list[str], held_by: Callable[[Any], Collection[str]]) -> set[str]:
        """Those of the ids, oldest first, that only a branch which this run has left holds."""
        self._wait_for_own_checkpoint()
        kept: set[str] = set()
        left: set[str] = set()
        ancestor, forks = None, set()
        for each in self.checkpoints():
            own = each.checkpoint["id"]
            parent = (each.parent_config or {}).get("configurable", {}).get("checkpoint_id", "")
            if ancestor is None and own <= (self.checkpoint_id or own):
                ancestor = own
            if own != ancestor:
                left.update(held_by(each))
                forks.add(parent)
                continue
            kept.update(held_by(each))
            if undone := left.intersection(ids) - kept:
                # Branches that interleave are two runs at once, and neither undoes the other.
                return undone if own in forks else set()
            if ids[-1] in kept:
                break
            ancestor = parent
        return set()

    def _wait_for_own_checkpoint(self) -> None:
        """It is written in the background, and until then the newest may be another branch's."""
        own = {**self._config["configurable"], "checkpoint_id": self.checkpoint_id}
        deadline = time.monotonic() + _MAX_WAIT_SECONDS
        with suppress(NotImplementedError):
            while self._can_read and self._can_wait and time.monotonic() < deadline:
                if self.saver.get_tuple({**self._config, "configurable": own}):
                    return
                time.sleep(0.01)
