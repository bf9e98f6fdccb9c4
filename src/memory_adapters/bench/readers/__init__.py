"""Finds benchmark files, tells their formats apart by content, and reads them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memory_adapters.bench.dataset import Conversation
from memory_adapters.bench.readers import beam, cases, locomo, longmemeval
from memory_adapters.bench.readers.files import load_json
from memory_adapters.errors import InvalidInput


def read_conversations(path: str | os.PathLike[str]) -> Iterator[Conversation]:
    """The conversations of a benchmark's file, or of all such files in a folder."""
    path = Path(path)
    found = False
    for file in _json_files(path) if path.is_dir() else [path]:
        for conversation in _read_file(file):
            found = True
            yield conversation
    if not found:
        raise InvalidInput(f"{path} holds no LoCoMo, LongMemEval or BEAM data, and no cases.")


def _json_files(folder: Path) -> list[Path]:
    files = (
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith((".json", ".json.gz"))
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
        and not beam.is_by_product(path)
    )
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), str(path)))


def _read_file(path: Path) -> Iterator[Conversation]:
    records = load_json(path)
    if not (isinstance(records, list) and records and isinstance(records[0], dict)):
        return
    try:
        if locomo.recognises(records[0]):
            yield from locomo.read(records)
        elif longmemeval.recognises(records[0]):
            yield from longmemeval.read(records)
        elif cases.recognises(records[0]):
            yield from cases.read(records, path.name.partition(".")[0])
        elif beam.recognises(records[0]):
            yield from beam.read(records, path)
    except InvalidInput:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise InvalidInput(f"{path} departs from its benchmark's format: {cause}") from error
