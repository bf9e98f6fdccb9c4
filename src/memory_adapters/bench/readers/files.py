"""Loads a JSON file, gzipped or not, whatever its name."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from memory_adapters.errors import InvalidInput

_GZIP_MAGIC = b"\x1f\x8b"


def load_json(path: Path) -> Any:
    try:
        data = path.read_bytes()
        return json.loads(gzip.decompress(data) if data.startswith(_GZIP_MAGIC) else data)
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise InvalidInput(f"Cannot read {path} as JSON: {error}") from error
