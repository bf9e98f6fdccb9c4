"""Prints records and progress."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from pydantic import BaseModel

from memory_adapters.core.escaping import one_line, printable
from memory_adapters.core.records import Memory

CHECK_THE_NAMES = "Check the names, --backend and, on a server's database, --tenant."


def echo_json(record: BaseModel) -> None:
    # ASCII alone, so that no control character reaches a terminal.
    click.echo(json.dumps(record.model_dump(mode="json")))


def echo_memory(memory: Memory, note: str = "") -> None:
    date = memory.at.date().isoformat() if memory.at else ""
    speaker = f"{one_line(memory.speaker)}: " if memory.speaker else ""
    text = printable(memory.content).replace("\n", "\n    ")
    kind = f"({memory.derived.kind})" if memory.derived else ""
    click.echo("  ".join(filter(None, [memory.id, date, kind, note, speaker + text])))


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a function that takes the number done and the total. The bar is on standard error."""
    from tqdm import tqdm

    with tqdm(unit=f" {unit}", disable=None, leave=False) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
