"""Reads the model's replies. One that is not what was asked for is refused whole."""

import json
import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from memory_adapters.core.derivation import Stance
from memory_adapters.core.escaping import one_line
from memory_adapters.core.validation import without_surrogates
from memory_adapters.distill.chat_endpoint import ChatReply
from memory_adapters.errors import MemoryAdaptersError

_MAX_OFFERED = 200
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.S)


class BadReply(MemoryAdaptersError):
    """The model answered, but not in a way that can be used."""


def _cased(change: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: change(value) if isinstance(value, str) else value)


_Words = Annotated[str, _cased(without_surrogates), AfterValidator(str.strip)]


class Cited(BaseModel):
    turn: str
    quote: _Words = ""


class Offer(BaseModel):
    stance: Annotated[Stance, _cased(str.lower)] = "stated"
    sources: list[Cited] = Field(default_factory=list, max_length=20)


class OfferedFact(Offer):
    text: _Words


class OfferedRelation(Offer):
    subject: _Words
    type: _Words
    object: _Words
    subject_type: _Words | None = None
    object_type: _Words | None = None


class Extraction(BaseModel):
    facts: list[OfferedFact] = Field(max_length=_MAX_OFFERED)
    relations: list[OfferedRelation] = Field(default_factory=list, max_length=_MAX_OFFERED)


class Summary(BaseModel):
    summary: _Words


class Arguments(BaseModel):
    candidate: str
    id: str | None = None
    text: _Words | None = None


class Call(BaseModel):
    name: Annotated[Literal["ADD", "UPDATE", "DELETE", "NOOP"], _cased(str.upper)]
    arguments: Arguments


class _Calls(BaseModel):
    calls: list[Call]


_Shape = TypeVar("_Shape", bound=BaseModel)


def read(reply: ChatReply, shape: type[_Shape]) -> _Shape:
    """The reply's first JSON object, whatever fence, thinking or remark stands around it."""
    if reply.cut_short:
        raise BadReply("The model ran out of tokens before the end of its reply.")
    text = _THINKING.sub("", reply.text)
    if "{" not in text:
        raise BadReply("The reply holds no JSON: the model refused, or ignored the format.")
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        raise BadReply("The reply's JSON is broken.") from None
    return _shaped(value, shape)


def read_calls(reply: ChatReply) -> list[Call]:
    if not reply.tool_calls:
        return read(reply, _Calls).calls
    calls = [{"name": call.name, "arguments": call.arguments} for call in reply.tool_calls]
    return _shaped({"calls": calls}, _Calls).calls


def _shaped(value: object, shape: type[_Shape]) -> _Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = ".".join(map(str, fault["loc"]))
        raise BadReply(f"The reply has the wrong form: {place}: {fault['msg']}.") from None


def unknown(what: str, label: str | None) -> BadReply:
    return BadReply(f"The reply names {what} {one_line(str(label), 40)!r}, which it was not given.")
