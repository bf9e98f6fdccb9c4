"""Finds an embedding model's files: in a folder, in the hub's cache, or on the hub."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from memory_adapters.errors import BackendUnavailable, InvalidInput

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_MODEL_SHA256 = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class ModelFiles:
    graph: Path
    tokenizer: Path


def _look_in(folder: Path) -> ModelFiles | None:
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    tokenizer = folder / _TOKENIZER
    return ModelFiles(graph, tokenizer) if graph and tokenizer.is_file() else None


def files_in_folder(folder: Path) -> ModelFiles:
    files = _look_in(folder)
    if files is None:
        raise InvalidInput(
            f"The embedder folder {folder} must hold {_TOKENIZER} and one of {', '.join(_GRAPHS)}."
        )
    return files


def name_of_files(files: ModelFiles) -> str:
    """Name a model by its content, so that its folder can move and cannot change unnoticed."""
    with files.graph.open("rb") as graph:
        digest = hashlib.file_digest(graph, "sha256").hexdigest()
    return DEFAULT_MODEL if digest == _DEFAULT_MODEL_SHA256 else f"onnx-sha256:{digest[:16]}"


def files_from_hub(name: str) -> ModelFiles:
    return _cached(name) or _download(name)


def _cached(name: str) -> ModelFiles | None:
    """Read the hub's documented cache layout, since importing its client slows every start."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    cache = os.environ.get("HF_HUB_CACHE") or Path(os.environ.get("HF_HOME") or base) / "hub"
    repository = Path(cache).expanduser() / f"models--{name.replace('/', '--')}"
    reference = repository / "refs" / "main"
    if not os.path.isfile(reference):
        return None
    return _look_in(repository / "snapshots" / reference.read_text().strip())


def _download(name: str) -> ModelFiles:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        tokenizer = Path(hf_hub_download(name, _TOKENIZER))
        for graph in _GRAPHS:
            try:
                return ModelFiles(Path(hf_hub_download(name, graph)), tokenizer)
            except EntryNotFoundError as error:
                if isinstance(error, LocalEntryNotFoundError):  # No answer, rather than no file.
                    raise
    except Exception as error:  # The hub's client lets several HTTP libraries' errors through.
        raise BackendUnavailable(
            f"The embedding model {name} is not cached and could not be downloaded from "
            f"huggingface.co ({type(error).__name__}). Connect to the network once; or copy its "
            f"{_TOKENIZER} and {_GRAPHS[0]} into a folder and pass embedder=FOLDER; or pass "
            "embedder='none' to match on words alone. MEMORY_ADAPTERS_EMBEDDER sets either."
        ) from error
    raise InvalidInput(f"The model {name} has no ONNX file: none of {', '.join(_GRAPHS)}.")
