"""Finds a model's files, in a folder or on the hub, and reads how its publisher says to run it."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from memory_adapters.engine.embedding import conversion
from memory_adapters.errors import BackendUnavailable, InvalidInput, MemoryAdaptersError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2@sha256:659136377a596148"
"""It ends in its digest, since version 0.1.0 stored mean-pooled vectors under the bare name."""
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
DIGEST_MARK = "@sha256:"

_TOKENIZER, _WEIGHTS, _CONFIG = "tokenizer.json", "model.safetensors", "config.json"
_POOLING, _LENGTH = "1_Pooling/config.json", "sentence_bert_config.json"
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
# A tensor's "location" entry: the length of a file's name, and the name, which cannot climb.
_EXTERNAL_DATA = re.compile(rb"\n\x08location\x12([\x01-\x7f])((?:[\w-][\w.-]*/)*[\w. -]+)")
_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
# These models' prompts are in their README alone.
_E5 = re.compile(r"/(multilingual-)?e5-(small|base|large)(-v2)?$")
_OUR_REFERENCE = "memory_adapters"
_RETRY_MINUTES = 5
_failures: dict[str, tuple[float, Exception]] = {}

_Find = Callable[[str], Path | None]


class Preset(NamedTuple):
    revision: str
    digest: str
    files: tuple[str, ...]


PRESETS = {
    DEFAULT_MODEL: Preset(
        "751bff37182d3f1213fa05d7196b954e230abad9", "725986aa64cb0045", (_TOKENIZER, _GRAPHS[0])
    ),
    # Mirrors may lack the publisher's ONNX file, so everyone converts, and gets the same vectors.
    MULTILINGUAL_MODEL: Preset(
        "d0638e6c9b1f30388df3fd3187951b547c422883",
        "659136377a596148",
        (_TOKENIZER, _WEIGHTS, _CONFIG, _POOLING, _LENGTH),
    ),
}
_PRESET_OF_DIGEST = {preset.digest: name for name, preset in PRESETS.items()}


class Usage(NamedTuple):
    """How a model is run. The defaults are how version 0.1.0 ran every model.

    It is part of the digests that databases hold, so its fields cannot change.
    """

    pooling: str = "mean"
    max_tokens: int = 512
    query_prompt: str = ""
    passage_prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False


class ModelFiles(NamedTuple):
    name: str
    """A preset's name, or one that ends in the digest."""
    digest: str
    """Covers all that decides the vectors."""
    graph: Path
    """An ONNX file, or safetensors that `config` describes."""
    tokenizer: Path
    usage: Usage
    config: dict[str, Any] | None
    has_dense_layer: bool


def _read_json(find: _Find, name: str) -> Any:
    try:
        return json.loads(path.read_bytes()) if (path := find(name)) else {}
    except ValueError as error:
        raise InvalidInput(f"The model's {name} is not JSON: {error}") from error


def _read_usage(find: _Find, source: str) -> Usage:
    """From the files that sentence-transformers reads."""
    read = partial(_read_json, find)
    pooling, length = read(_POOLING), read(_LENGTH)
    modes = [key[13:] for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    mode = pooling.get("pooling_mode") or "+".join(_POOLINGS.get(m, m) for m in modes) or "mean"
    max_tokens = length.get("max_seq_length") or min(
        read("tokenizer_config.json").get("model_max_length") or 512,
        read(_CONFIG).get("max_position_embeddings") or 512,
    )
    settings = read("config_sentence_transformers.json")
    prompts = {name: text for name, text in (settings.get("prompts") or {}).items() if text}
    if not prompts and _E5.search(source):
        prompts = {"query": "query: ", "passage": "passage: "}
    default = prompts.get(settings.get("default_prompt_name"), "")
    passage = next((prompts[n] for n in ("document", "passage", "corpus") if n in prompts), default)
    query = prompts.get("query", default)
    return Usage(
        mode,
        min(max_tokens, conversion.MAX_TOKENS),
        query,
        passage,
        pools_prompt=pooling.get("include_prompt", True) or not (query or passage),
        lower_case=length.get("do_lower_case", False),
    )


def _sha256(path: Path) -> str:
    status = path.stat()
    return _hash_once(path, status.st_size, status.st_ctime_ns)


@cache
def _hash_once(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _external_data(graph: Path, digest: str) -> list[str]:
    """The files in which an ONNX graph keeps its weights, relative to its own folder."""
    found = _EXTERNAL_DATA.findall(graph.read_bytes())
    return sorted({name[: ord(length)].decode() for length, name in found})


def _digest(identity: list[object]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def _read_model(find: _Find, source: str) -> ModelFiles | None:
    tokenizer = find(_TOKENIZER)
    name, graph = next(((name, path) for name in _GRAPHS if (path := find(name))), ("", None))
    config = None if graph else _read_json(find, _CONFIG)
    if config and config.get("model_type") in conversion.ARCHITECTURES:
        graph = find(_WEIGHTS)
    if not tokenizer or not graph:
        return None
    usage = _read_usage(find, source)
    identity: list[object] = [usage, _sha256(tokenizer), _sha256(graph)]
    if config:
        identity += [config, conversion.VERSION]
    elif _digest(identity) not in _PRESET_OF_DIGEST:  # Reading a graph would slow every start.
        for data in _external_data(graph, _sha256(graph)):
            if not (path := find((Path(name).parent / data).as_posix())):
                return None
            identity.append(_sha256(path))
    digest = _digest(identity)
    name = _PRESET_OF_DIGEST.get(digest, source + DIGEST_MARK + digest)
    dense = any(module["type"].endswith("Dense") for module in _read_json(find, "modules.json"))
    return ModelFiles(name, digest, graph, tokenizer, usage, config, dense)


def _in_folder(folder: Path, name: str) -> Path | None:
    return folder / name if os.path.isfile(folder / name) else None


def _incomplete(model: object) -> InvalidInput:
    return InvalidInput(
        f"The embedder {model} must hold {_TOKENIZER}, and one of {', '.join(_GRAPHS)} with any "
        f"data files that it refers to, or a BERT or ModernBERT model's {_WEIGHTS} and {_CONFIG}. "
        "Pass any other model as a SentenceTransformer."
    )


def files_in_folder(folder: Path, recorded: str = "") -> ModelFiles:
    """If `recorded` is what version 0.1.0 called this model, it runs as it did then."""
    files = _read_model(partial(_in_folder, folder), "folder")
    if files is None:
        raise _incomplete(f"folder {folder}")
    is_legacy = recorded == f"onnx-sha256:{_sha256(files.graph)[:16]}"
    return files._replace(name=recorded, usage=Usage()) if is_legacy else files


def repository_of(name: str) -> str:
    return name.partition(DIGEST_MARK)[0]


def files_from_hub(name: str, legacy: bool = False) -> ModelFiles:
    """With `legacy`, the model has the name that version 0.1.0 gave it, and runs as it did then."""
    # Another program may have cached only some of a model's files under "main". So the hub is
    # asked once, and our own reference then marks the snapshot as whole.
    revisions = ["main", _OUR_REFERENCE] if legacy or name in PRESETS else [_OUR_REFERENCE]
    try:
        files = _cached(name, *revisions) or _download_unless_failed(name)
    except BackendUnavailable:
        if not (cached := _cached(name, "main")):
            raise
        files = cached
    return files._replace(name=name, usage=Usage()) if legacy else files


def _read_from_hub(name: str, find: _Find) -> ModelFiles | None:
    """A preset counts only if its content is what was tested."""
    if name not in PRESETS:
        return _read_model(find, name)
    files = _read_model(lambda file: find(file) if file in PRESETS[name].files else None, name)
    return files if files and files.name == name else None


def hub_home() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(os.environ.get("HF_HOME") or base).expanduser()


def _cached(name: str, *references: str) -> ModelFiles | None:
    """Read the hub's documented cache layout, since importing its client slows every start."""
    root = Path(os.environ.get("HF_HUB_CACHE") or hub_home() / "hub").expanduser()
    repository = root / f"models--{repository_of(name).replace('/', '--')}"
    for reference in references:
        if path := _in_folder(repository / "refs", reference):
            snapshot = repository / "snapshots" / path.read_text().strip()
            if files := _read_from_hub(name, partial(_in_folder, snapshot)):
                return files
    return None


def _download_unless_failed(name: str) -> ModelFiles:
    """An unreachable hub takes half a minute to say so, which every call would otherwise pay."""
    retry_at, failure = _failures.get(name, (0, None))
    if failure and time.monotonic() < retry_at:
        raise type(failure)(*failure.args)
    try:
        return _download(name)
    except MemoryAdaptersError as error:
        _failures[name] = time.monotonic() + _RETRY_MINUTES * 60, error
        raise


def _download(name: str) -> ModelFiles:
    # Some mirrors serve no revision but main, and a preset is checked by its content anyway.
    for revision in ["main", PRESETS[name].revision] if name in PRESETS else ["main"]:
        if files := _read_from_hub(name, cache(partial(_fetch, name, revision))):
            snapshot = files.tokenizer.parent
            with suppress(OSError):  # Without it, the hub is only asked again at the next start.
                (snapshot.parents[1] / "refs" / _OUR_REFERENCE).write_text(snapshot.name)
            return files
    if name in PRESETS:
        raise InvalidInput(
            f"The copy of {name} on the hub or in its cache is not the one that this library was "
            f"tested with (revision {PRESETS[name].revision}), so its vectors would not match."
        )
    raise _incomplete(name)


def _fetch(name: str, revision: str, file: str) -> Path | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repository_of(name), file, revision=revision))
    except (errors.RemoteEntryNotFoundError, errors.RevisionNotFoundError):
        return None
    except Exception as error:  # The hub's client lets several HTTP libraries' errors through.
        # A mirror may leave out the header by which the client knows that a file does not exist.
        status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
        if status == 404 and name not in PRESETS:  # A preset needs each of its files.
            return None
        wanted = ", ".join(PRESETS[name].files) if name in PRESETS else "files"
        raise BackendUnavailable(
            f"The embedding model {repository_of(name)} is not cached and could not be downloaded "
            f"from huggingface.co ({type(error).__name__}); this process tries again after "
            f"{_RETRY_MINUTES} minutes. Connect to the network once; or copy its {wanted} into a "
            "folder and pass embedder=FOLDER; or pass embedder='none' to match on words alone. "
            "MEMORY_ADAPTERS_EMBEDDER sets either."
        ) from error
