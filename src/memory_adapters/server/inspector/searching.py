"""A search as an agent makes it, with the reasons for its ranking."""

from typing import Annotated, Any

from pydantic import Field

from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS
from memory_adapters.core.fields import Fraction, QueryText, Record, Time
from memory_adapters.core.records import Filter
from memory_adapters.language.tokens import count_tokens
from memory_adapters.protocols.backend import Backend
from memory_adapters.server.inspector.cards import Card
from memory_adapters.server.inspector.scope import InNamespace


class Search(InNamespace):
    """The limits are what a page can show at once."""

    query: QueryText
    top_k: Annotated[int, Field(ge=1, le=100)] = 10
    max_tokens: Annotated[int, Field(ge=1, le=32_000)] = DEFAULT_MAX_TOKENS
    min_confidence: Fraction | None = None
    as_of: Time | None = None
    filter: Filter = Filter()


class Found(Record):
    memory: Card
    score: float | None
    confidence: float | None
    superseded_by: str | None
    why: dict[str, float]


class Results(Record):
    hits: list[Found]
    context: str
    tokens: int


def search(backend: Backend, asked: Search) -> Results:
    """What `Client.search` and `Client.context` give."""
    client, query = asked.client(backend), asked.query
    options: dict[str, Any] = vars(asked.filter) | asked.model_dump(
        include={"top_k", "min_confidence", "as_of"}
    )
    hits = [
        Found(**vars(hit) | {"memory": Card.of(hit.memory, query)})
        for hit in client.search(query, **options)
    ]
    context = client.context(query, asked.max_tokens, **options)
    return Results(hits=hits, context=context, tokens=count_tokens(context))
