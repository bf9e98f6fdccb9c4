"""Turns what a user passes as `embedder` into an encoder: a model, an object or an endpoint."""

import json
import os
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from memory_adapters.core.validation import check_label
from memory_adapters.engine.embedding.encoders import BuiltWith, open_encoder, own_encoder
from memory_adapters.engine.embedding.interface import Encoder, Vectors, unit
from memory_adapters.errors import BackendUnavailable, InvalidInput

_ENDPOINT = re.compile(r"(?!https?://)(\S+?)@(https?://.*)")
_TEXTS_A_REQUEST = 32  # The most that Text Embeddings Inference takes by default.
_REQUEST_SECONDS = 60.0

_Embed = Callable[[list[str]], Any]


def choose_encoder(embedder: object, built_with: BuiltWith | None = None) -> Encoder:
    """With no embedder named: the environment's, else the database's own, else the default."""
    if embedder is None:
        embedder = os.environ.get("MEMORY_ADAPTERS_EMBEDDER") or None
    if embedder is None:  # What a database names is never taken for an endpoint.
        return own_encoder(built_with)
    if isinstance(embedder, str) and (endpoint := _ENDPOINT.fullmatch(embedder)):
        return _from_endpoint(*endpoint.groups())
    if isinstance(embedder, str) and embedder.startswith(("http://", "https://")):
        raise InvalidInput("An endpoint's URL needs its model: embedder='MODEL@https://host/v1'.")
    if isinstance(embedder, str | os.PathLike):
        return open_encoder(embedder, built_with)
    return embedder if isinstance(embedder, Encoder) else _from_object(embedder)


class _CheckedEncoder:
    """Calls code that is not ours, and checks what it returns."""

    loads_by_name = False

    def __init__(self, name: str, passages: _Embed, queries: _Embed | None = None) -> None:
        self.name = check_label(name, "The embedder's name")
        self._passages, self._queries = passages, queries or passages

    def encode(self, passages: Sequence[str]) -> Vectors:
        return self._call(self._passages, passages)

    def encode_queries(self, texts: Sequence[str]) -> Vectors:
        return self._call(self._queries, texts)

    def _call(self, embed: _Embed, texts: Sequence[str]) -> Vectors:
        try:
            returned = list(embed(list(texts)))
        except Exception as error:
            raise BackendUnavailable(f"The embedder {self.name!r} failed: {error!r}") from error
        fault = InvalidInput(
            f"The embedder {self.name!r} must return one vector of finite numbers for each text, "
            "all of one width."
        )
        try:
            vectors = np.asarray(returned, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise fault from error
        well_formed = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size
        if not well_formed or not np.isfinite(vectors).all():
            raise fault
        return np.array([unit(vector) for vector in vectors])


def _from_object(embedder: Any) -> Encoder:
    """Known by their methods, so that no framework has to be imported."""

    def has(method: str) -> bool:
        return callable(getattr(embedder, method, None))

    queries = partial(map, embedder.embed_query) if has("embed_query") else None
    if has("embed") and hasattr(embedder, "name"):
        return _CheckedEncoder(embedder.name, embedder.embed, queries)
    if has("embed_documents"):
        return _CheckedEncoder(_name_of(embedder), embedder.embed_documents, queries)
    if has("get_text_embedding_batch"):
        queries = partial(map, embedder.get_query_embedding)
        return _CheckedEncoder(_name_of(embedder), embedder.get_text_embedding_batch, queries)
    if has("get_embedding_dimension") or has("get_sentence_embedding_dimension"):
        lock = threading.Lock()  # Its tokenizer fails when two threads use it at once.

        def encode(method: str, texts: list[str]) -> Any:
            with lock:  # Before version 5, it has `encode` alone.
                return getattr(embedder, method, embedder.encode)(texts, show_progress_bar=False)

        passages = partial(encode, "encode_document")
        return _CheckedEncoder(_name_of(embedder), passages, partial(encode, "encode_query"))
    raise InvalidInput(
        "embedder must be a model's name, a folder, 'none', MODEL@URL, a LangChain or LlamaIndex "
        "embeddings object, a SentenceTransformer, or an object with `name` and `embed(texts)`, "
        f"not {type(embedder).__name__}."
    )


def _name_of(embedder: object) -> str:
    """Its class and its model. Nothing else is read, as its other settings may hold a key."""
    embedder = getattr(embedder, "underlying_embeddings", embedder)  # LangChain's cache.
    kind = type(embedder).__name__
    # Azure's classes keep a default in `model`, whichever model the deployment runs.
    fields = ["deployment", "azure_deployment"] if kind.startswith("Azure") else []
    found = [getattr(embedder, f, None) for f in (*fields, "model", "model_name", "model_id")]
    found.append(getattr(getattr(embedder, "tokenizer", None), "name_or_path", None))
    return next((f"{kind}:{model}" for model in found if model and isinstance(model, str)), kind)


def _from_endpoint(model: str, url: str) -> Encoder:
    from memory_adapters.backends.http.transport import ModelTransport

    key = os.environ.get("MEMORY_ADAPTERS_EMBEDDER_API_KEY")
    if not key and url.startswith("https://api.openai.com/"):
        key = os.environ.get("OPENAI_API_KEY")
    transport = ModelTransport(url, key, attempts=3)

    def embed(texts: list[str]) -> list[Any]:
        vectors = []
        for start in range(0, len(texts), _TEXTS_A_REQUEST):
            # OpenAI refuses an empty text.
            batch = [text or " " for text in texts[start : start + _TEXTS_A_REQUEST]]
            body = json.dumps({"model": model, "input": batch}).encode()
            reply = transport.post(
                "/embeddings", body, timeout=_REQUEST_SECONDS, deadline=_REQUEST_SECONDS
            )
            try:  # Some services leave the index out, and keep the order.
                items = sorted(json.loads(reply)["data"], key=lambda item: item.get("index", 0))
                vectors += [item["embedding"] for item, _ in zip(items, batch, strict=True)]
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise transport.wrong_reply("/embeddings") from error
        return vectors

    return _CheckedEncoder(f"endpoint:{model}", embed)
