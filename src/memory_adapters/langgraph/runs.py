"""Finds the user of a call, when `user_id` is a function of the run's config."""

import sys
from collections.abc import Mapping
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.client import Client

_SECTIONS = ("configurable", "metadata")


class TracedThreadId(str):
    """A thread id that remembers the config with which it was read or written.

    LangGraph calls a saver with configs made from those that the saver returned, and for a
    subgraph's state it copies nothing but the thread id. Only the id can carry the user there.
    """

    origin: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, thread_id: str, config: Mapping[str, Any]) -> Self:
        traced = cls(thread_id)
        traced.origin = {
            section: {
                name: value
                for name, value in (config.get(section) or {}).items()
                if not name.startswith(("__", "checkpoint_")) and name != "thread_id"
            }
            for section in _SECTIONS
        }
        return traced

    def __str__(self) -> str:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str.__str__(self),)  # A config may hold secrets, so a pickle gets none of it.


def complete_config(config: RunnableConfig | None) -> Mapping[str, Any] | None:
    """This config, or else the running node's. Its thread id's origin fills in what it lacks."""
    given: Mapping[str, Any] | None = config or var_child_runnable_config.get()
    # LangGraph's server passes no user to its thread and store routes, but it knows who signed in.
    server: Any = sys.modules.get("langgraph_api.utils")
    if hasattr(server, "merge_auth") and server.get_auth_ctx():
        given = server.merge_auth(dict(given or {}))
    if not given:
        return None
    thread_id = given.get("configurable", {}).get("thread_id")
    if not isinstance(thread_id, TracedThreadId):
        return given
    return {
        **given,
        **{name: {**thread_id.origin[name], **(given.get(name) or {})} for name in _SECTIONS},
    }


class RunScoped(Adapter):
    """What the saver, the store and the memory have in common."""

    @property
    def client(self) -> Client:
        """The client of this adapter's namespace. Inside a node, that of the run's user."""
        return self._bound().client

    def _bound(self, config: RunnableConfig | None = None) -> AdapterMemory:
        return self._memory.for_run(complete_config(config))
