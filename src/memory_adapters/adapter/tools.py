"""What a model's tools for forgetting and pinning do and say, in any framework."""

from collections.abc import Callable, Sequence
from functools import partial

from pydantic import BaseModel, Field

from memory_adapters.adapter import forgetting
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.client import Client
from memory_adapters.client.prompt.budget import quote_all
from memory_adapters.core.records import PINNED_IMPORTANCE, Hit, Memory
from memory_adapters.errors import InvalidInput, NotAuthorized, NotFound

_ID = "The memory's id, as a search of memory shows it."

FORGET_DESCRIPTION = (
    "Forget a fact when the user asks you to. Search memory for it first. This hides that memory "
    "and the turns that repeat it."
)
PIN_DESCRIPTION = (
    "Pin a memory so that it is recalled whatever the topic, as for an allergy or a standing "
    "instruction. Search memory for it first."
)


class ForgetArguments(BaseModel):
    id: str = Field(description=_ID)
    fact: str = Field("", description="If the memory says several things, the words to forget.")


class PinArguments(BaseModel):
    id: str = Field(description=_ID)
    pinned: bool = Field(True, description="False unpins it.")


def forget_and_report(client: Client, id: str, fact: str, max_tokens: int) -> str:
    """Hide a memory and its echoes, and tell the model what is left for it to judge."""

    def quoted(advice: str, memories: Sequence[Memory]) -> str:
        hits = [Hit(memory=each) for each in reversed(memories)]
        block = quote_all(hits, fact, max_tokens // 2, show_ids=True)
        return block and f"\n{advice}\n{block}"

    hidden, said_more, kept = forgetting.forget(client, id.strip(), fact)
    return (
        f"Forgotten. Memories hidden: {len(hidden)}. Do not repeat the fact in your reply."
        + quoted("These were hidden whole. Save again anything unrelated in them:", said_more)
        + quoted("These were kept. Forget any that gives the same fact away:", kept)
    )


def pin_and_report(client: Client, id: str, pinned: bool) -> str:
    client.update(id.strip(), importance=PINNED_IMPORTANCE if pinned else None)
    return "Pinned." if pinned else "Unpinned."


def forget(memory: AdapterMemory, id: str, fact: str = "") -> str:
    """`forget_and_report`, under an adapter's settings."""
    work = partial(forget_and_report, id=id, fact=fact, max_tokens=memory.max_tokens)
    return _answer(memory, "forget", work)


def pin(memory: AdapterMemory, id: str, pinned: bool = True) -> str:
    """`pin_and_report`, under an adapter's settings."""
    return _answer(memory, "pin", partial(pin_and_report, id=id, pinned=pinned))


def _answer(memory: AdapterMemory, verb: str, work: Callable[[Client], str]) -> str:
    """A model's mistake is answered in words, so that it can try again and the run goes on."""
    client = memory.client

    def answer() -> str:
        try:
            return work(client)
        except (InvalidInput, NotAuthorized, NotFound) as error:
            return f"Could not {verb} it. {error}"

    if memory.read_only:
        return f"Could not {verb} it: this memory is read-only."
    failed = f"Could not {verb} it: memory failed."
    return memory.attempt(f"{verb} a memory", answer, writes=True) or failed
