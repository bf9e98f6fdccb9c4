"""A hit, as the metadata of a framework's own document."""

from typing import Any

from memory_adapters.core.records import Hit


def details_of(hit: Hit) -> dict[str, Any]:
    """Its metadata and what we know of it, as JSON values. Metadata cannot pose as the latter."""
    memory = hit.memory.model_dump(mode="json", include={"id", "speaker", "session", "at"})
    ranking = hit.model_dump(include={"score", "confidence", "superseded_by"})
    known = {name: value for name, value in (memory | ranking).items() if value not in (None, "")}
    return hit.memory.metadata | known
