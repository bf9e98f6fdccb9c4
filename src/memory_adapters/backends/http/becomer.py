"""The backend that calls the hosted BECOMER service, or anything with its four routes."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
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
        self.base_url, self._deadline = self._transport.url, deadline
        if base_url is None and (api_key or "").strip().startswith(KEY_PREFIX):
            raise InvalidInput(
                "This key is for your own server, so it was not sent to the hosted service. "
                "Pass backend='http://host:8765' too, or set MEMORY_ADAPTERS_URL."
            )

    def add(self, memories: Sequence[Memory]) -> list[Memory]:
        """One request for each, so an error says how many arrived before it."""
        for arrived, memory in enumerate(memories):
            try:
                self._post("/v1/store", memory.namespace, {"content": memory.content})
            except MemoryAdaptersError as error:
                if len(memories) > 1:
                    error.args = (f"{arrived} of {len(memories)} memories arrived. Then: {error}",)
                raise
        return list(memories)

    def search(self, query: Query) -> list[Hit]:
        """The service gives no scores, so the hits of several namespaces are interleaved."""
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

    def _recall(self, namespace: Namespace, query: Query) -> list[Hit]:
        fields = {"query": query.text, "top_k": query.top_k}
        texts = self._post("/v1/recall", namespace, fields).get("memories")
        with suppress(InvalidInput):
            if isinstance(texts, list) and all(isinstance(text, str) for text in texts):
                contents = (without_surrogates(text) for text in texts if text.strip())
                return [Hit(memory=Memory(content=each, namespace=namespace)) for each in contents]
        raise self._transport.wrong_reply("/v1/recall")

    def _post(self, path: str, namespace: Namespace, fields: dict[str, Any]) -> dict[str, Any]:
        """The service cannot recognise a repeated store, so a store is never sent twice."""
        user_id, is_store, reply = user_id_of(namespace), path == "/v1/store", None
        body = to_json(fields if user_id is None else fields | {"user_id": user_id})
        timeout = self._deadline or TIMEOUT_SECONDS
        answer = self._transport.post(
            path, body, timeout=timeout, deadline=self._deadline, repeatable=not is_store
        )
        with suppress(ValueError, RecursionError):
            reply = json.loads(answer)
        if isinstance(reply, dict) and reply.get("ok") is False:
            raise BackendUnavailable(f"{self.base_url}{path} answered that it did not succeed.")
        if not isinstance(reply, dict) or (is_store and reply.get("ok") is not True):
            raise self._transport.wrong_reply(path)
        return reply
