"""The backend that calls the hosted BECOMER service, or anything with its four routes."""

import hashlib
import json
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from memory_adapters.backends.http.transport import Transport
from memory_adapters.backends.http.wire import KEY_PREFIX
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Hit, Memory, Query
from memory_adapters.core.validation import to_json, without_surrogates
from memory_adapters.errors import BackendUnavailable, InvalidInput, MemoryAdaptersError

HOSTED_URL = "https://becomer.net"
TIMEOUT_SECONDS = 15.0
USER_ID = re.compile(r"[A-Za-z0-9_.@+-]{1,128}")

# Stored memories are found by these ids, so neither the prefix nor the digest may ever change.
_HASHED = "ns1+"


def user_id_of(namespace: Namespace) -> str | None:
    """The service's name for a namespace, which no other namespace has."""
    if not namespace:
        return None
    first = namespace[0]
    if len(namespace) == 1 and USER_ID.fullmatch(first) and not first.lower().startswith(_HASHED):
        return first
    return _HASHED + hashlib.sha256(to_json(namespace)).hexdigest()


class BecomerBackend:
    """Keeps nothing of a memory but its text."""

    text_only = True

    def __init__(
        self, api_key: str | None, base_url: str | None = None, *, deadline: float | None = None
    ) -> None:
        self._transport = Transport(HOSTED_URL if base_url is None else base_url, api_key)
        self._deadline = deadline
        if base_url is None and (api_key or "").strip().startswith(KEY_PREFIX):
            raise InvalidInput(
                "This key is for your own server, so it was not sent to the hosted service. "
                "Pass backend='http://host:8765' too, or set MEMORY_ADAPTERS_URL."
            )

    @property
    def base_url(self) -> str:
        return self._transport.url

    def add(self, memories: Sequence[Memory]) -> list[Memory]:
        """One request for each, so an error says how many arrived before it."""
        for arrived, memory in enumerate(memories):
            try:
                self._store(memory)
            except MemoryAdaptersError as error:
                if len(memories) > 1:
                    error.args = (f"{arrived} of {len(memories)} memories arrived. Then: {error}",)
                raise
        return list(memories)

    def search(self, query: Query) -> list[Hit]:
        """With no scores to merge by, the namespaces take turns."""
        if not query.text.strip():
            return []
        rankings = [self._recall(namespace, query) for namespace in query.namespaces]
        return [hit for rank in zip_longest(*rankings) for hit in rank if hit][: query.top_k]

    def forget(self, namespace: Namespace) -> None:
        self._post("/v1/forget", namespace, {"forget_all": True})

    def sync(self, namespace: Namespace) -> None:
        self._post("/v1/sync", namespace, {})

    def close(self) -> None:
        self._transport.close()

    def __repr__(self) -> str:
        return f"BecomerBackend({self.base_url!r})"

    def _store(self, memory: Memory) -> None:
        path = "/v1/store"
        reply = self._post(path, memory.namespace, {"content": memory.content}, repeatable=False)
        if reply.get("ok") is not True:
            raise self._transport.wrong_reply(path)

    def _recall(self, namespace: Namespace, query: Query) -> list[Hit]:
        path = "/v1/recall"
        reply = self._post(path, namespace, {"query": query.text, "top_k": query.top_k})
        texts = reply.get("memories")
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise self._transport.wrong_reply(path)
        try:
            return [
                Hit(memory=Memory(content=without_surrogates(text), namespace=namespace))
                for text in texts
                if text.strip()
            ]
        except InvalidInput:
            raise self._transport.wrong_reply(path) from None

    def _post(
        self, path: str, namespace: Namespace, fields: dict[str, Any], *, repeatable: bool = True
    ) -> dict[str, Any]:
        user_id = user_id_of(namespace)
        body = to_json(fields if user_id is None else fields | {"user_id": user_id})
        answer = self._transport.post(
            path,
            body,
            timeout=self._deadline or TIMEOUT_SECONDS,
            deadline=self._deadline,
            repeatable=repeatable,
        )
        try:
            reply = json.loads(answer)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise self._transport.wrong_reply(path)
        if reply.get("ok") is False:
            raise BackendUnavailable(f"{self.base_url}{path} answered that it did not succeed.")
        return reply
