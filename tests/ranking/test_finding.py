"""What must be found, and what must not, at the default confidence."""

import pytest

FACTS = [
    "I keep two ferrets called Salt and Vinegar.",
    "My daughter studies geology in Leeds.",
    "I prefer window seats on trains.",
    "I am allergic to shellfish.",
    "We are renovating the kitchen this spring.",
    "My manager is called Odile.",
]
OFF_TOPIC = [
    "What is the boiling point of nitrogen?",
    "Who painted the ceiling of the Sistine Chapel?",
    "How do magnets work?",
    "Explain the offside rule in football",
]
FILLER = "The committee met as planned and went through the usual agenda without objection. "


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我的猫叫年糕", "年糕"),
        ("来週は京都へ出張します", "京都"),
        ("The maps are in D:\\maps\\old/v2", "D:\\maps\\old/v2"),
        ("Our mascot is 🦉", "🦉"),
        ("Order ZX-4471-B has shipped", "What is the status of ZX-4471-B?"),
        ("my PIN hint is walrus", "walrus"),
        ("To be or not to be", "to be or not to be"),
        (FILLER * 300 + "The spare key is under the blue flowerpot.", "Where is the spare key?"),
    ],
    ids=lambda text: text[:20],
)
def test_a_memory_is_found_by_its_own_words(any_embedder, text, query):
    any_embedder.store_many([*FACTS[:3], text, *FACTS[3:], "今天天气很好"])
    assert any_embedder.recall(query)[0] == text


@pytest.mark.parametrize("query", ['"unclosed', "tea AND NOT (", "col:*", "???", "x" * 5000])
def test_odd_queries_are_plain_text(any_embedder, query):
    any_embedder.store_many(FACTS)
    assert len(any_embedder.search(query, 10, min_confidence=0)) == len(FACTS)


@pytest.mark.parametrize("query", ["((((", "???", "...", "-"])
def test_bare_punctuation_finds_only_itself(default, query):
    default.store_many(FACTS)
    assert default.recall(query) == []
    default.store(query)
    assert default.recall(query) == [query]


def test_reports_with_one_letterhead_are_told_apart_by_their_endings(any_embedder):
    reports = [FILLER * 4 + ending for ending in ("The roof leaks.", "The boiler is new.")]
    any_embedder.store_many(reports)
    assert [any_embedder.recall(query)[0] for query in ("roof leaks", "new boiler")] == reports


def test_one_record_is_found_among_many_like_it(any_embedder):
    any_embedder.store_many([f"note {number}" for number in range(300)])
    assert [any_embedder.recall(f"note {n}")[0] for n in (7, 123)] == ["note 7", "note 123"]


@pytest.mark.parametrize(
    "query",
    ["what does this user prefer?", "What do you know about me?", "what did the researcher find?"],
)
def test_a_vague_question_gets_the_few_facts_there_are(any_embedder, query):
    any_embedder.store_many(FACTS[:3])
    assert sorted(any_embedder.recall(query)) == sorted(FACTS[:3])


def test_every_good_match_is_returned(any_embedder):
    good = [
        "The garden needs watering on Fridays.",
        "Garden tools are in the shed.",
        "My garden faces south.",
    ]
    any_embedder.store_many(FACTS + good)
    assert sorted(any_embedder.recall("What about the garden?")[:3]) == sorted(good)


def test_a_lone_memory_is_no_answer_to_everything(default):
    default.store(FACTS[0])
    assert [default.recall(query) for query in OFF_TOPIC] == [[]] * len(OFF_TOPIC)


@pytest.mark.parametrize("count", [3, 6])
def test_off_topic_questions_get_nothing(any_embedder, count):
    any_embedder.store_many(FACTS[:count])
    assert [any_embedder.recall(query) for query in OFF_TOPIC] == [[]] * len(OFF_TOPIC)


@pytest.mark.parametrize(
    ("query", "fact"),
    [("What pets do I have?", 0), ("Who is my boss?", 5), ("Can I eat prawns?", 3)],
)
def test_a_paraphrase_is_found(default, query, fact):
    default.store_many(FACTS)
    assert default.recall(query)[0] == FACTS[fact]


def test_a_mistyped_word_is_found(any_embedder):
    any_embedder.store_many(FACTS)
    assert any_embedder.recall("kitchn renovatoin")[0] == FACTS[4]


def test_an_answer_is_found_by_the_question_before_it(any_embedder):
    turns = [
        ("Ines", "Lovely weather today."),
        ("Omar", "It is, I walked here."),
        ("Ines", "Which instrument did you play as a child?"),
        ("Omar", "The oboe, for six years."),
        ("Ines", "I had no idea."),
        ("Omar", "Shall we order lunch?"),
    ]
    any_embedder.store_many([{"speaker": who, "content": text} for who, text in turns])
    assert turns[3][1] in any_embedder.recall("Which instrument did Omar play?", 2)


def test_the_speaker_named_comes_first(any_embedder):
    for speaker in ("Ines", "Omar", "Noor"):
        any_embedder.store("I went climbing.", speaker=speaker, session=speaker)
    for speaker in ("Ines", "Omar"):
        assert any_embedder.search(f"Did {speaker} go climbing?")[0].memory.speaker == speaker
