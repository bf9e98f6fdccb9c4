"""The memory that a crew or an agent is given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any, ClassVar, NoReturn, Self
from uuid import uuid4

from crewai.memory.types import MemoryMatch, MemoryRecord
from crewai.memory.unified_memory import Memory
from pydantic import PrivateAttr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.forgetting import hide_new_echoes
from memory_adapters.adapter.memory import DEFAULT_SEARCH_TOP_K, AdapterMemory
from memory_adapters.adapter.messages import Messages, read_messages
from memory_adapters.core import limits
from memory_adapters.core.validation import check_count, check_flag, check_items, wrong_type
from memory_adapters.crewai.records import Said, announced, matches_of, record_of, split_report
from memory_adapters.errors import Unsupported

for_prompt = ContextVar[list[MemoryMatch] | None]("memory_adapters_for_prompt", default=None)
"""What `recall` gives while CrewAI builds a prompt."""

# CrewAI rebuilds a dumped memory as its stock class. With no model, and this as its embedder and
# storage, that object opens and sends nothing, and can be recognised. Checkpoints hold this mark.
NO_STOCK_PART = ["memory_adapters", 1]

_Method = Callable[..., Any]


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


class BecomerMemory(Adapter, Memory):
    """Recalls before each task and stores the task and its answer after it, with no model call.

    Given to a crew with a `task_id` and no `role`, it gives each agent its role's private
    namespace as well as the shared one.

    Args:
        api_key: The key to our server or to the hosted service.
        read_only: Recall, and save nothing.
        forget: Whether agents get the tool `forget_memory`, where the backend allows it.
        pin: The same for `pin_memory`.
        **options: The adapters' other common keywords.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    _memory: AdapterMemory = PrivateAttr()
    _by_id: list[str] = PrivateAttr()
    """Which of the tools that take a memory's id are offered."""
    _roles: set[str] = PrivateAttr(default_factory=set)
    """The roles that a crew has used it for, whose namespaces `reset` erases too."""
    # No write is ever pending, and the stock pool and locks could not be pickled.
    _save_pool = _pending_lock = _reset_lock = nullcontext()  # type: ignore[assignment]

    def __init__(
        self,
        api_key: str | None = None,
        *,
        read_only: bool = False,
        forget: bool = True,
        pin: bool = True,
        **options: Any,
    ) -> None:
        memory = AdapterMemory({"api_key": api_key, "read_only": read_only, **options})
        parts: dict[str, Any] = {"llm": "", "embedder": NO_STOCK_PART, "storage": NO_STOCK_PART}
        super().__init__(read_only=memory.read_only, **parts)
        can_change = memory.has_records and not memory.read_only
        wanted = {"forget": check_flag(forget, "forget"), "pin": check_flag(pin, "pin")}
        self._memory, self._by_id = memory, [name for name in wanted if wanted[name] and can_change]

    def model_post_init(self, context: Any, /) -> None:
        """Does nothing, where the stock memory opens LanceDB."""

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
        """Search for the best `limit` matches. A scope or categories raise `Unsupported`."""
        if (prepared := for_prompt.get()) is not None:
            return prepared
        _refuse_scopes(scope, categories=categories)
        if not isinstance(query, str):
            raise wrong_type("query", "text", query)
        memory = self._memory
        top_k = memory.top_k if limit is None else check_count(limit, "limit", limits.MAX_TOP_K)

        def search() -> list[MemoryMatch]:
            hits = memory.search(query, top_k=top_k or DEFAULT_SEARCH_TOP_K)
            return matches_of(hits, lambda: memory.context(query, top_k=top_k))

        return announced(self, "Query", search, query=query, limit=top_k or DEFAULT_SEARCH_TOP_K)

    def extract_memories(self, content: str) -> list[str]:
        """Give the request and the answer in CrewAI's report of a task, or other text as it is."""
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
        """Store all of these or none, and return their records. `source` joins their metadata."""
        _refuse_scopes(scope, categories=categories, private=private, root_scope=root_scope)
        if source is not None:
            metadata = {**(metadata or {}), "source": source}
        texts = check_items(contents, "contents")
        return self._store(texts, uuid4().hex, agent_role, metadata=metadata, importance=importance)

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
        """Does nothing: no write is ever pending, and copies of a crew share the connection."""

    async def arecall(self, *arguments: Any, **keywords: Any) -> list[MemoryMatch]:
        """As `recall`, without blocking the event loop."""
        return await self._memory.in_reader(self.recall, *arguments, **keywords)

    async def aremember(self, *arguments: Any, **keywords: Any) -> MemoryRecord | None:
        """As `remember`, without blocking the event loop."""
        return await self._memory.in_worker(self.remember, *arguments, **keywords)

    async def aremember_many(self, *arguments: Any, **keywords: Any) -> list[MemoryRecord]:
        """As `remember_many`, without blocking the event loop."""
        return await self._memory.in_worker(self.remember_many, *arguments, **keywords)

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

    def _start_afresh(self) -> None:
        self._roles = set()

    def _for_role(self, role: str) -> Self:
        """This memory as a crew's agent with that role has it."""
        if self._memory.task_id is None or self._memory.role is not None:
            return self
        role = role.strip()  # A role from a YAML file ends with a line break.
        private = self.model_copy()
        private._memory = self._memory.for_role(role)
        self._roles.add(role)
        return private

    def _matches(self, messages: Messages, **options: Any) -> list[MemoryMatch]:
        """The block for this conversation, in the form that CrewAI prints."""
        conversation = read_messages(messages)

        def recall() -> list[MemoryMatch]:
            block = self._memory.block(conversation, **options)
            # CrewAI fills in these two variables after the block has joined its template.
            text = block.text.replace("{tools}", "{ tools }")
            text = text.replace("{tool_names}", "{ tool_names }")
            return matches_of(block.shown if text else (), lambda: text)

        query = conversation[-1].text if conversation else ""
        return announced(self, "Query", recall, query=query, limit=self._memory.top_k or 0)

    def _store(
        self, texts: Sequence[str], session: str | None, role: str | None, **details: Any
    ) -> list[MemoryRecord]:
        memory, client, items = self._memory, self.client, []
        for text in () if self.read_only else texts:
            if not isinstance(text, str):
                raise wrong_type("A memory", "text", text)
            turn = {"speaker": text.speaker, "session": session} if isinstance(text, Said) else {}
            if item := memory.item(str(text), **details, **turn):
                items.append(item)
        if not items:
            return []
        value = "\n".join(item["content"] for item in items)

        def store() -> list[MemoryRecord]:
            return [*map(record_of, hide_new_echoes(client, client.store_many(items)))]

        work = partial(announced, self, "Save", store, value=value, agent_role=role)
        return memory.attempt("save a turn", work, writes=True, chars=len(value)) or []
