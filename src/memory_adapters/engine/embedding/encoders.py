"""Opens a model by its name, and keeps a database to the one it was built with."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from memory_adapters.engine.embedding import model_files
from memory_adapters.engine.embedding.interface import WORDS_ONLY, Encoder, WordsOnly
from memory_adapters.engine.embedding.model_files import (
    DEFAULT_MODEL,
    DIGEST_MARK,
    HUB_NAME,
    MULTILINGUAL_MODEL,
    PRESETS,
    repository_of,
)
from memory_adapters.engine.embedding.onnx_encoder import OnnxEncoder
from memory_adapters.engine.storage import Transaction
from memory_adapters.errors import InvalidInput

_ALIASES = dict.fromkeys(["multilingual", repository_of(MULTILINGUAL_MODEL)], MULTILINGUAL_MODEL)
_models: dict[object, OnnxEncoder] = {}


class BuiltWith(NamedTuple):
    """The encoder whose vectors a database holds."""

    name: str
    width: int
    loads_by_name: bool


ChooseEncoder = Callable[[BuiltWith | None], Encoder]


def open_encoder(model: str | os.PathLike[str], built_with: BuiltWith | None = None) -> Encoder:
    """From a model's name, a folder or "none". One process shares each model."""
    if model == WORDS_ONLY:
        return WordsOnly()
    name, recorded = os.fspath(model), built_with.name if built_with else ""
    # A database that has a hub model's name without a digest was built by version 0.1.0.
    legacy = name == recorded and name not in PRESETS
    name = name if legacy else _ALIASES.get(name, name)
    key: object
    if name not in PRESETS and os.path.isdir(folder := os.path.expanduser(name)):
        files = model_files.files_in_folder(Path(folder).resolve(), recorded)
        name, key, find_files = files.name, (files.name, files.graph), lambda: files
    elif name in PRESETS or HUB_NAME.fullmatch(name):
        key, find_files = (name, legacy), lambda: model_files.files_from_hub(name, legacy)
    else:
        raise InvalidInput(
            f"embedder {name!r} is not 'multilingual', 'none', a folder, MODEL@URL, or a model's "
            f"name such as {DEFAULT_MODEL!r}."
        )
    on_hub = bool(HUB_NAME.fullmatch(repository_of(name)))
    return _models.get(key) or _models.setdefault(key, OnnxEncoder(name, find_files, on_hub))


def own_encoder(built_with: BuiltWith | None) -> Encoder:
    """What a database opens with when no embedder is named."""
    if built_with and built_with.loads_by_name:
        return open_encoder(repository_of(built_with.name), built_with)
    return open_encoder(DEFAULT_MODEL)


def read_built_with(transaction: Transaction) -> BuiltWith | None:
    rows = transaction.execute("SELECT value FROM settings WHERE name = 'embedder'")
    return BuiltWith(*json.loads(rows[0][0])) if rows else None


def require_same(built_with: BuiltWith | None, name: str, width: int | None = None) -> None:
    """With no `width`, nothing is embedded yet, so a hub model's digest may still be unknown."""
    if built_with is None:
        return
    is_unread = width is None and name not in PRESETS and HUB_NAME.fullmatch(name)
    if is_unread and repository_of(built_with.name) in (name, "folder"):
        return
    # A model is the same wherever its files are, so names that end in a digest compare by that.
    theirs, ours = (each.rpartition(DIGEST_MARK)[2] for each in (built_with.name, name))
    if theirs == ours and width in (None, built_with.width):
        return
    raise InvalidInput(
        f"This database was built with the embedder {built_with.name!r} ({built_with.width} "
        f"dimensions), not with {name!r}{f' ({width} dimensions)' if width else ''}. Open it with "
        "the first, or embed its memories again: memory_adapters.reindex(backend, embedder), or "
        "the command `memory-adapters reindex --embedder NAME`."
    )


def record_or_require(transaction: Transaction, encoder: Encoder, width: int) -> None:
    """The first vectors written settle the database's embedder; later ones must match it."""
    built_with = read_built_with(transaction)
    if built_with is None:
        transaction.execute(
            "INSERT INTO settings (name, value) VALUES ('embedder', ?) ON CONFLICT DO NOTHING",
            (json.dumps(BuiltWith(encoder.name, width, encoder.loads_by_name)),),
        )
        built_with = read_built_with(transaction)
    require_same(built_with, encoder.name, width)
