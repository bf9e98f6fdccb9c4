"""Text in other languages, with the English default and with the multilingual model."""

import json
import logging
from pathlib import Path

import pytest

from memory_adapters import AgentMemory, Client

CHINESE = [
    *map(json.loads, Path(__file__).with_name("chinese.jsonl").read_text("utf-8").splitlines())
]
SPANISH = [
    "el sábado voy a la boda de Ana",
    "tengo un perro que se llama Bruno",
    "trabajo en una panadería",
]


@pytest.fixture(params=[None, "none", "multilingual"])
def mem(request):
    with Client(backend=":memory:", embedder=request.param) as client:
        yield client


@pytest.fixture
def multilingual():
    with Client(backend=":memory:", embedder="multilingual") as client:
        yield client


def test_each_chinese_question_gets_its_own_row_first(mem):
    mem.store_many(row["content"] for row in CHINESE)
    firsts = [mem.recall(row["question"], 1) for row in CHINESE]
    assert firsts == [[row["content"]] for row in CHINESE]


@pytest.mark.parametrize("stored", [1, 3])
def test_sharing_a_language_is_no_match(mem, stored):
    mem.store_many(SPANISH[:stored])
    assert mem.recall("cuál es la capital de Perú") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Ich habe zwei Katzen und einen Hund", "Wie heißt die Katze?"),
        ("Я работаю учителем в школе", "В какой школе учитель?"),
        ("mis hermanas viven en Sevilla", "¿dónde vive mi hermana?"),
    ],
)
def test_words_are_stemmed_in_their_own_language(text, query):
    with Client(backend=":memory:", embedder="none") as mem:
        mem.store_many([*SPANISH, text, "Das Auto ist in der Werkstatt", "Завтра будет дождь"])
        assert mem.recall(query)[0] == text


def test_the_multilingual_model_answers_across_languages(multilingual):
    multilingual.store_many(SPANISH)
    assert multilingual.recall("what's my dog's name?")[0] == SPANISH[1]


def test_the_multilingual_model_makes_the_whole_block(multilingual):
    multilingual.store_many(row["content"] for row in CHINESE)
    memory = AgentMemory(client=multilingual, top_k=3)
    asked = [
        ("user", "我想买点零食，但是怕过敏"),
        ("assistant", "要我帮你看看吗？"),
        ("user", "好的"),
    ]
    assert "花生" in memory.context([{"role": role, "content": text} for role, text in asked])
    assert memory.context("谢谢") == memory.context("muchas gracias") == ""


@pytest.mark.parametrize(("embedder", "times"), [(None, 1), ("none", 0), ("multilingual", 0)])
def test_the_user_is_told_once_about_the_multilingual_model(tmp_path, caplog, embedder, times):
    with (
        caplog.at_level(logging.WARNING),
        Client(backend=tmp_path / "m.db", embedder=embedder) as mem,
    ):
        mem.store("I had crème brûlée at the café in São Paulo")
        assert not caplog.records
        mem.store_many(SPANISH)
        mem.for_user("bo").store(CHINESE[0]["content"])
        mem.search(CHINESE[0]["question"])
    assert caplog.text.count('embedder="multilingual"') == times


def test_a_run_of_combining_marks_is_stored_and_found(mem):
    text = "walrus a" + "\u0301\u0316" * 75_000
    mem.store(text)
    assert mem.recall("walrus") == [text]
