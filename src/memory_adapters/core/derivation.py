"""What marks a memory as derived from others, and the rules that writers and readers share."""

import re
import unicodedata
from functools import partial
from typing import Literal

from pydantic import Field

from memory_adapters.core.escaping import in_pieces
from memory_adapters.core.fields import Label, Record, Time
from memory_adapters.core.namespaces import Namespace, compartment, owner_of

MAX_SOURCES = 200
MAX_ENDED = 50
DERIVED_LABEL = "derived"
"""Names the compartment that holds a namespace's derived items."""
SAME_AS = "same_as"
"""The type of the relation that makes two names one entity."""
_NOT_PART_OF_A_NAME = {"the", "inc", "ltd", "llc", "plc", "corp", "gmbh"}

Kind = Literal["fact", "relation", "summary"]
Stance = Literal["stated", "planned", "supposed", "denied"]


class Source(Record):
    """A stored turn that a derived item rests on, in the version that was read."""

    id: Label
    version: int = Field(ge=1, lt=2**63)
    quote: Label | None = None
    """The turn's own words. A summary rests on whole turns, and has none."""


class Relation(Record):
    subject: Label
    type: Label
    object: Label
    subject_type: Label | None = None
    object_type: Label | None = None


class Derivation(Record):
    """How a model's fact, relation or summary came from stored turns."""

    kind: Kind
    sources: tuple[Source, ...] = Field(min_length=1, max_length=MAX_SOURCES)
    """The item has the speaker of the first."""
    stance: Stance = "stated"
    relation: Relation | None = None
    ends: tuple[Label, ...] = Field(default=(), max_length=MAX_ENDED)
    """The ids of the earlier items that this one revises or contradicts."""
    ended_by: Label | None = None
    """The id of a later item that revises or contradicts this one."""
    ended_at: Time | None = None


def derived_compartment(namespace: Namespace) -> Namespace:
    return compartment(namespace, DERIVED_LABEL)


def is_derived_compartment(namespace: Namespace) -> bool:
    return namespace == derived_compartment(owner_of(namespace))


def entity_words(text: str) -> list[str]:
    """Folded words. In scripts that use no spaces, each character is one."""
    folded = in_pieces(partial(unicodedata.normalize, "NFKC"), text).casefold()
    return re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+[+#]*", folded)


def entity_key(name: str) -> str:
    """The same for "The Acme Corp." and "acme"."""
    words = entity_words(name)
    return " ".join([word for word in words if word not in _NOT_PART_OF_A_NAME] or words)
