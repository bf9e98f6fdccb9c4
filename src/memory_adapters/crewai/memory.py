"""The memory that a crew or an agent is given."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn, Self
from uuid import uuid4

from crewai.memory.types import MemoryMatch, MemoryRecord
from crewai.memory.unified_memory import Memory
from pydantic import PrivateAttr

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.client import Client
from memory_adapters.client.prompt.format import format_context
from memory_adapters.core import limits
from memory_adapters.core.validation import check_count, check_flag, check_items, wrong_type
from memory_adapters.crewai.caller import current_caller
from memory_adapters.crewai.records import matches_of, record_of
from memory_adapters.crewai.reports import Said, split_report
from memory_adapters.crewai.signals import announced_query, announced_save, errors_stop_the_crew
from memory_adapters.errors import Unsupported

# CrewAI rebuilds a dumped memory as its stock class. With no model, and this as its embedder and
# storage, that object opens and sends nothing, and can be recognised. Checkpoints hold this mark.
_NO_STOCK_PART = ["memory_adapters", 1]

_Method = Callable[..., Any]


def is_left_by_a_dump(memory: object) -> bool:
    return type(memory) is Memory and memory.embedder == _NO_STOCK_PART


def _refused(method: str, instead: str) -> _Method:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise Unsupported(f"BecomerMemory has no {method}(). Use {instead}.")

    return refuse


def _refuse_scopes(scope: str | None, **others: object) -> None:
    for name, value in {"scope": scope != "/" and scope, **others}.items():
        if value:
            raise Unsupported(
                f"BecomerMemory cannot honour {name}=. Keep memories apart with user_id, task_id "
                "and role."
            )


class BecomerMemory(Memory):
    """Recalls before each task and stores the task and its answer after it, with no model call.

    It takes the adapters' common keywords. Given to a crew with a `task_id` and no `role`, it gives
    each agent its role's private namespace as well as the shared one.
    """

    _memory: AdapterMemory = PrivateAttr()
    _roles: set[str] = PrivateAttr(default_factory=set)
    """The roles that a crew has used it for, whose namespaces `reset` erases too."""

    def __init__(
        self, api_key: str | None = None, *, read_only: bool = False, **options: Any
    ) -> None:
        parts: dict[str, Any] = {"llm": "", "embedder": _NO_STOCK_PART, "storage": _NO_STOCK_PART}
        super().__init__(read_only=check_flag(read_only, "read_only"), **parts)
        self._memory = AdapterMemory({"api_key": api_key, **options})

    def model_post_init(self, context: Any, /) -> None:
        """The stock one opens LanceDB."""

    @property
    def client(self) -> Client:
        return self._memory.client

    def for_user(self, user_id: str) -> Self:
        """A copy for another user."""
        return self._with(self._memory.for_user(user_id))

    def recall(
        self,
        query: str,
        scope: str | None = None,
        categories: list[str] | None = None,
        limit: int | None = None,
        depth: str = "deep",
        source: str | None = None,
        include_private: bool = False,
    ) -> list[MemoryMatch]:
        """The best `limit` matches; `top_k` by default, and always for a task's prompt."""
        _refuse_scopes(scope, categories=categories)
        if not isinstance(query, str):
            raise wrong_type("query", "text", query)
        binding, in_prompt = self._for_caller()._memory, current_caller().in_prompt
        if limit is None or in_prompt is not None:
            limit = binding.top_k or 5
        check_count(limit, "limit", limits.MAX_TOP_K)

        def search() -> list[MemoryMatch]:
            hits = [*binding.block(query, in_prompt=in_prompt or (), top_k=limit).shown]
            block = format_context(hits, query, binding.max_tokens)
            return matches_of(hits, block) if block or in_prompt is None else []

        with errors_stop_the_crew():
            return announced_query(self, query, limit, search)

    def extract_memories(self, content: str) -> list[str]:
        """The request and the answer in CrewAI's report of a task; other text as it is."""
        return split_report(content)

    def remember(self, content: str, *arguments: Any, **keywords: Any) -> MemoryRecord | None:
        """Store one text, with `remember_many`'s options. None means that nothing was stored."""
        return next(iter(self.remember_many([content], *arguments, **keywords)), None)

    def remember_many(
        self,
        contents: list[str],
        scope: str | None = None,
        categories: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        importance: float | None = None,
        source: str | None = None,
        private: bool = False,
        agent_role: str | None = None,
        root_scope: str | None = None,
    ) -> list[MemoryRecord]:
        """Store all of these or none, before returning. `source` goes into their metadata."""
        _refuse_scopes(scope, categories=categories, private=private, root_scope=root_scope)
        if self.read_only:
            return []
        binding, session = self._for_caller()._memory, uuid4().hex
        if source is not None:
            metadata = {**(metadata or {}), "source": source}
        items: list[dict[str, Any]] = []
        for text in check_items(contents, "contents"):
            if not isinstance(text, str):
                raise wrong_type("A memory", "text", text)
            turn = {"speaker": text.speaker, "session": session} if isinstance(text, Said) else {}
            if item := binding.item(str(text), metadata=metadata, importance=importance, **turn):
                items.append(item)

        def store() -> list[MemoryRecord]:
            return [record_of(memory) for memory in binding.client.store_many(items)]

        with errors_stop_the_crew(), binding.error_policy("save a turn"):
            value = "\n".join(item["content"] for item in items)
            return announced_save(self, value, agent_role, store)
        return []

    def reset(self, scope: str | None = None) -> None:
        """Erase this memory's namespace, and those that it has given to a crew's roles."""
        _refuse_scopes(scope)
        for role in tuple(self._roles):
            self._memory.for_role(role).client.forget()
        self.client.forget()

    def reset_all(self) -> None:
        """The same as `reset`: the rest of the database belongs to others."""
        self.reset()

    def close(self) -> None:
        """No write is ever pending, and copies of a crew share the connection."""

    async def arecall(self, *arguments: Any, **keywords: Any) -> list[MemoryMatch]:
        return await asyncio.to_thread(self.recall, *arguments, **keywords)

    async def aremember(self, *arguments: Any, **keywords: Any) -> MemoryRecord | None:
        return await asyncio.to_thread(self.remember, *arguments, **keywords)

    async def aremember_many(self, *arguments: Any, **keywords: Any) -> list[MemoryRecord]:
        return await asyncio.to_thread(self.remember_many, *arguments, **keywords)

    forget: ClassVar[_Method] = _refused("forget", "reset() or client.erase()")
    update: ClassVar[_Method] = _refused("update", "client.update()")
    list_records: ClassVar[_Method] = _refused("list_records", "client.list()")
    list_scopes: ClassVar[_Method] = _refused("list_scopes", "client.list()")
    list_categories: ClassVar[_Method] = _refused("list_categories", "client.list()")
    info: ClassVar[_Method] = _refused("info", "client.count()")
    tree: ClassVar[_Method] = _refused("tree", "client.list()")
    scope: ClassVar[_Method] = _refused("scope", "user_id, task_id and role")
    slice: ClassVar[_Method] = _refused("slice", "also= and read_only=")

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self.__copy__()

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        yield None, self._memory

    def _with(self, binding: AdapterMemory) -> Self:
        other = self.model_copy()
        other._memory, other._roles = binding, set()
        return other

    def _for_caller(self) -> Self:
        return self._for_role(current_caller().role)

    def _for_role(self, role: str | None) -> Self:
        """This memory as a crew's agent with that role has it."""
        if role is None or self._memory.task_id is None or self._memory.role is not None:
            return self
        role = role.strip()  # A role from a YAML file ends with a line break.
        with errors_stop_the_crew():
            private = self._with(self._memory.for_role(role))
        self._roles.add(role)
        return private
