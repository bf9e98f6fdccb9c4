"""Models on the hub and in folders: how they are run, and how a database knows them."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from memory_adapters import Client, InvalidInput, reindex
from memory_adapters.engine.embedding.conversion import _message
from memory_adapters.engine.embedding.encoders import open_encoder
from memory_adapters.engine.embedding.model_files import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    files_from_hub,
    repository_of,
)
from memory_adapters.engine.embedding.onnx_encoder import usable_cores
from tests.support.processes import output_of, run_python, start_python
from tests.support.release import run_release

# From sentence-transformers 6.3.0 in float32: each vector's first numbers, and its cosine to the
# first text's.
REFERENCE = {
    "what's my dog's name?": ([-0.0358, -0.0555, 0.0426, -0.0138], 1),
    "tengo un perro que se llama Bruno": ([-0.0384, -0.0581, 0.0431, -0.0070], 0.869),
    "Ich bin allergisch gegen Erdnüsse.": ([-0.0348, -0.0519, 0.0132, 0.0077], 0.746),
    "来週の火曜日に歯医者の予約があります": ([-0.0208, -0.0154, 0.0719, -0.0006], 0.763),
    "Я живу в Тарту уже пять лет": ([-0.0331, -0.0421, 0.0034, -0.0270], 0.750),
}


def test_the_multilingual_model_agrees_with_the_reference_implementation():
    encoder = open_encoder("multilingual")
    vectors = encoder.encode(list(REFERENCE))
    starts, cosines = zip(*REFERENCE.values(), strict=True)
    assert (encoder.name, vectors.shape, vectors.dtype) == (MULTILINGUAL_MODEL, (5, 384), "float32")
    np.testing.assert_allclose(vectors[:, :4], starts, atol=0.008)
    np.testing.assert_allclose(vectors @ vectors[0], cosines, atol=0.01)


def test_the_multilingual_model_answers_across_languages_and_its_database_reopens(sqlite_place):
    texts = ["el sábado voy a la boda de Ana", "tengo un perro que se llama Bruno", "我住在上海"]
    sqlite_place.client(embedder="multilingual").store_many(texts)
    mem = sqlite_place.client()
    assert mem.search("what's my dog's name?", min_confidence=0)[0].memory.content == texts[1]


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "multilingual"])
def test_no_vector_depends_on_the_texts_beside_it(model):
    encoder, texts = open_encoder(model), [*REFERENCE, ""]
    alone = [encoder.encode_queries([text])[0] for text in texts]
    np.testing.assert_array_equal(encoder.encode_queries(texts), alone)


def test_the_default_models_vectors_are_the_releases(downloaded_model):
    code = """
        from memory_adapters.engine.encoders import choose_encoder
        print([each.vector.tolist() for each in choose_encoder(None, None).encode(texts)])
    """
    texts = [*REFERENCE, "walrus " * 600]
    released = json.loads(run_release(code, texts=texts))
    assert open_encoder(DEFAULT_MODEL).encode(texts).tolist() == released


def test_a_converted_bert_agrees_with_the_reference_implementation():
    encoder = open_encoder("intfloat/e5-small-v2")
    query = encoder.encode_queries(["what's my dog's name?"])[0]
    passage = encoder.encode(["My puppy is called Bruno"])[0]
    np.testing.assert_allclose(
        [query[:4], passage[:4]],
        [[-0.0497, 0.0404, 0.0367, 0.0331], [-0.0751, 0.0523, 0.0654, 0.0495]],
        atol=0.008,
    )


def test_processes_convert_side_by_side_and_leave_one_whole_file(tmp_path):
    folder = files_from_hub("intfloat/e5-small-v2").graph.parent
    code = """
        from memory_adapters.engine.embedding.encoders import open_encoder
        print(open_encoder(folder).encode(["walrus"]).tolist())
    """
    (tmp_path / "a file").touch()  # Nothing can be cached under it.
    homes = [{"HF_HOME": str(tmp_path / name)} for name in ("shared", "shared", "a file")]
    processes = [start_python(code, env=env, folder=str(folder)) for env in homes]
    assert len({output_of(process) for process in processes}) == 1
    assert len(list(tmp_path.rglob("*.onnx"))) == 1


WORDS = ["?", "find", "keep", "walrus", "kettle"]
AXES = np.eye(len(WORDS), dtype=np.float32)
CLS = {"1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}
PROMPTS = {
    "config_sentence_transformers.json": {"prompts": {"query": "find ", "document": "keep "}}
}


def tiny_model(settings=None, table=AXES, external=True):
    """The files of a model that gives each word its row of the table."""
    location = 13, _message((1, "location"), (2, "model.onnx_data"))
    data = [location, (14, 1)] if external else [(9, table.tobytes())]
    weights = _message((1, len(WORDS)), (1, len(WORDS)), (2, 1), (8, "table"), *data)
    node = _message((1, "table"), (1, "input_ids"), (2, "tokens"), (4, "Gather"))
    ids = _message((1, "input_ids"), (2, _message((1, _message((1, 7))))))
    graph = _message((1, node), (2, "tiny"), (5, weights), (11, ids), (12, _message((1, "tokens"))))
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return {
        "onnx/model.onnx": _message((1, 8), (7, graph), (8, _message((2, 17)))),
        "onnx/model.onnx_data": table.tobytes(),
        "tokenizer.json": tokenizer.to_str().encode(),
    } | {name: json.dumps(value).encode() for name, value in (settings or {}).items()}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(
    ("settings", "passage", "query"),
    [
        ({}, [1, 0, 0, 2, 1], None),
        (CLS, [0, 0, 0, 1, 0], None),
        ({"1_Pooling/config.json": {"pooling_mode": "max"}}, [1, 0, 0, 1, 1], None),
        ({"1_Pooling/config.json": {"pooling_mode_lasttoken": True}}, [1, 0, 0, 0, 0], None),
        ({"sentence_bert_config.json": {"max_seq_length": 2}}, [0, 0, 0, 1, 1], None),
        ({"sentence_bert_config.json": {"do_lower_case": True}}, [0, 0, 0, 1, 1], None),
        (PROMPTS | {"1_Pooling/config.json": {"include_prompt": False}}, [1, 0, 0, 2, 1], None),
        (PROMPTS, [1, 0, 1, 2, 1], [1, 1, 0, 2, 1]),
    ],
)
def test_a_model_is_run_as_its_publisher_says(tmp_path, settings, passage, query):
    encoder, texts = (
        open_encoder(write(tmp_path, tiny_model(settings))),
        ["walrus kettle walrus Kettle"],
    )
    for vectors, expected in [
        (encoder.encode(texts), passage),
        (encoder.encode_queries(texts), query or passage),
    ]:
        np.testing.assert_allclose(vectors[0], expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (tiny_model({"1_Pooling/config.json": {"pooling_mode": "weightedmean"}}), "weightedmean"),
        (tiny_model() | {"1_Pooling/config.json": b"{"}, "not JSON"),
        ({k: v for k, v in tiny_model().items() if not k.endswith("_data")}, "data files"),
        ({"tokenizer.json": b"{}", "config.json": b'{"model_type": "t5"}'}, "SentenceTransformer"),
    ],
)
def test_a_model_that_cannot_be_run_so_is_refused(tmp_path, files, message):
    with pytest.raises(InvalidInput, match=message):
        open_encoder(write(tmp_path, files)).encode(["walrus"])


def test_a_dense_layer_that_is_left_out_gets_a_warning(tmp_path, caplog):
    modules = {"modules.json": [{"type": "sentence_transformers.models.Dense"}]}
    open_encoder(write(tmp_path, tiny_model(modules))).encode(["walrus"])
    assert "without its Dense layer" in caplog.text


@pytest.mark.parametrize(
    "other", [tiny_model(table=AXES[::-1]), tiny_model(CLS), tiny_model(PROMPTS)]
)
def test_a_folder_may_move_but_not_change(sqlite_place, tmp_path, other):
    sqlite_place.client(embedder=write(tmp_path / "a", tiny_model())).store("walrus")
    sqlite_place.client(embedder=write(tmp_path / "b", tiny_model())).store("kettle")
    with pytest.raises(InvalidInput, match="reindex"):
        sqlite_place.client(embedder=write(tmp_path / "c", other)).store("walrus")


@contextmanager
def hub(files, cache, names_errors=True):
    """Yield the variables that send a process to a hub of these files, and what it is asked."""
    asked, commit = [], hashlib.sha1(repr(files).encode()).hexdigest()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            content = files.get(self.path.partition("/resolve/main/")[2]) if files else None
            self.send_response(200 if content else 404 if files else 403)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
            self.send_header("Content-Length", len(content or b""))
            if files and not content and names_errors:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content or b"")

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield {"HF_ENDPOINT": url, "HF_HUB_CACHE": str(cache), "HF_TOKEN": "none"}, asked
        finally:
            server.shutdown()


STORE = """
    from memory_adapters import Client, MemoryAdaptersError
    mem = Client(backend=path, embedder=embedder)
    for text in texts:
        try:
            print(mem.store(text).content)
        except MemoryAdaptersError as error:
            print(type(error).__name__, error)
"""


def store(env, path, embedder, texts=("walrus",)):
    return run_python(STORE, env=env, path=str(path), embedder=embedder, texts=texts).strip()


def test_a_model_that_changed_on_the_hub_is_never_mixed_in(sqlite_place, tmp_path):
    path, files = sqlite_place.backend, tiny_model(CLS)
    with hub(files, tmp_path / "first") as (env, asked):
        assert store(env, path, "acme/tiny") == "walrus"
        asked.clear()
        assert (store(env, path, None), asked) == ("walrus", [])
    with hub(tiny_model(CLS, AXES[::-1]), tmp_path / "second") as (env, _):
        assert "reindex" in store(env, path, "acme/tiny")
    assert sqlite_place.client(embedder=write(tmp_path / "copy", files)).store("kettle")


@pytest.mark.parametrize("preset", [DEFAULT_MODEL, "multilingual"])
def test_a_preset_with_other_content_is_refused(tmp_path, preset):
    files = tiny_model(external=False)
    files["onnx/model_quantized.onnx"] = files["onnx/model.onnx"]
    with hub(files, tmp_path) as (env, _):
        assert "not the one that this library was tested with" in store(env, ":memory:", preset)


def test_a_mirror_may_answer_with_a_plain_404(tmp_path):
    with hub(tiny_model(CLS), tmp_path, names_errors=False) as (env, _):
        assert store(env, ":memory:", "acme/tiny") == "walrus"
        assert "could not be downloaded" in store(env, ":memory:", "multilingual")


def test_a_hub_that_fails_is_asked_once(tmp_path):
    with hub(None, tmp_path) as (env, asked):
        store(env, ":memory:", None)
        once = len(asked)
        assert store(env, ":memory:", None, ["a", "b", "c"]).count("BackendUnavailable") == 3
        assert len(asked) == 2 * once > 0


VECTOR = """
    from memory_adapters.backends.local import LocalBackend
    from memory_adapters.backends.locations import database_location
    local = LocalBackend.open(database_location(path), embedder)
    print(local.encoder.encode_queries(["walrus kettle"])[0].round(1))
"""
MEAN_POOLED = "[0.  0.  0.  0.7 0.7]\n"


@pytest.mark.parametrize("name", ["acme/tiny", repository_of(MULTILINGUAL_MODEL)])
def test_the_releases_database_keeps_its_hub_models_mean_pooling(tmp_path, name):
    path = str(tmp_path / "m.db")
    with hub(tiny_model(CLS | PROMPTS, external=False), tmp_path / "cache") as (env, _):
        code = "import os; os.environ.update(hub); exec(textwrap.dedent(script))"
        run_release(code, hub=env, script=STORE, path=path, embedder=name, texts=["walrus"])
        for embedder in (None, name):
            assert store(env, path, embedder) == "walrus"
            assert run_python(VECTOR, env=env, path=path, embedder=embedder) == MEAN_POOLED
        assert "walrus" not in store(env, tmp_path / "new.db", "multilingual")
    with pytest.raises(InvalidInput, match="reindex"):
        Client(backend=path, embedder="multilingual").store("kettle")


def test_the_releases_database_keeps_its_folders_mean_pooling_until_a_reindex(tmp_path):
    path = str(tmp_path / "m.db")
    folder = str(write(tmp_path / "model", tiny_model(CLS, external=False)))
    run_release(STORE, path=path, embedder=folder, texts=["walrus"])
    assert store(None, path, folder) == "walrus"
    assert run_python(VECTOR, path=path, embedder=folder) == MEAN_POOLED
    reindex(path, folder)
    assert run_python(VECTOR, path=path, embedder=folder) == "[0. 0. 0. 1. 0.]\n"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": b"150000 100000\n"}, 2),
        ({"cpu.max": b"max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": b"50000\n", "cpu/cpu.cfs_period_us": b"100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": b"-1\n", "cpu/cpu.cfs_period_us": b"100000\n"}, 64),
        ({}, 64),
    ],
)
def test_threads_follow_a_containers_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores(write(tmp_path, files)) == cores
