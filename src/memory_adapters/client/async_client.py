"""The client for asyncio. Each call runs `Client`'s in a worker thread."""

import asyncio
import copy
import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memory_adapters.client.client import Client, scope_of
from memory_adapters.core.validation import wrong_type
from memory_adapters.core.workers import in_worker

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_ITEMS_AT_ONCE = 500


def _constructing(
    constructor: Callable[Concatenate[Client, _Arguments], None],
) -> Callable[Concatenate["AsyncClient", _Arguments], None]:
    @functools.wraps(constructor)
    def construct(
        self: "AsyncClient", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> None:
        self._client = Client.__new__(Client)
        constructor(self._client, *args, **kwargs)

    return construct


def _awaitable(
    method: Callable[Concatenate[Client, _Arguments], _Result], *, writes: bool = False
) -> Callable[Concatenate["AsyncClient", _Arguments], Coroutine[Any, Any, _Result]]:
    @functools.wraps(method)
    async def call(
        self: "AsyncClient", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        work = functools.partial(method, self._client, *args, **kwargs)
        return await in_worker_of(self._client, work, writes=writes)

    return call


async def in_worker_of(
    client: Client, work: Callable[[], _Result], *, writes: bool = False
) -> _Result:
    """Await blocking work on this client's backend, in one of our own threads."""
    connection = scope_of(client).open_connection
    return await in_worker(work, connection and connection.place, writes=writes)


async def _in_pages(client: Client, items: Iterator[_Result]) -> AsyncIterator[_Result]:
    while some := await in_worker_of(client, lambda: [*islice(items, _ITEMS_AT_ONCE)]):
        for item in some:
            yield item


def _async_iterable(
    method: Callable[Concatenate[Client, _Arguments], Iterator[_Result]],
) -> Callable[Concatenate["AsyncClient", _Arguments], AsyncIterator[_Result]]:
    @functools.wraps(method)
    def call(
        self: "AsyncClient", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> AsyncIterator[_Result]:
        return _in_pages(self._client, method(self._client, *args, **kwargs))

    return call


class AsyncClient:
    """`Client`, awaitable. It is tied to no event loop, and its listings are async iterators."""

    _client: Client

    __init__ = _constructing(Client.__init__)
    store = _awaitable(Client.store, writes=True)
    store_many = _awaitable(Client.store_many, writes=True)
    recall = _awaitable(Client.recall)
    search = _awaitable(Client.search)
    context = _awaitable(Client.context)
    get = _awaitable(Client.get)
    history = _awaitable(Client.history)
    list = _async_iterable(Client.list)
    update = _awaitable(Client.update, writes=True)
    delete = _awaitable(Client.delete, writes=True)
    restore = _awaitable(Client.restore, writes=True)
    erase = _awaitable(Client.erase, writes=True)
    forget = _awaitable(Client.forget, writes=True)
    forget_session = _awaitable(Client.forget_session, writes=True)
    count = _awaitable(Client.count)
    sync = _awaitable(Client.sync, writes=True)
    alias = _awaitable(Client.alias, writes=True)
    authorize = _awaitable(Client.authorize, writes=True)
    decisions = _async_iterable(Client.decisions)
    close = _awaitable(Client.close)

    def for_user(self, user_id: str) -> Self:
        """A client with the same settings, bound to `user_id`. It needs no `await`."""
        other = copy.copy(self)
        other._client = self._client.for_user(user_id)
        return other

    def __await__(self) -> Generator[Any, None, Self]:
        """Every other method is awaited, so `await mem.for_user(id)` works as well."""
        return asyncio.sleep(0, self).__await__()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<Async{repr(self._client)[1:]}"


def sync_client(client: object) -> Client:
    """The `Client` behind a client of either kind."""
    if isinstance(client, AsyncClient):
        client = client._client
    if not isinstance(client, Client):
        raise wrong_type("client", "a Client", client)
    return client
