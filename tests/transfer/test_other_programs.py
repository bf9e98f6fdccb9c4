"""Files that other programs wrote are understood, or the report says what was not."""

import io
import json
import zipfile
from pathlib import Path

import pytest

from memory_adapters import AgentMemory, Client, InvalidInput
from memory_adapters.transfer import import_memories
from tests.support.release import run_release

SAMPLES = Path(__file__).with_name("samples")
DUCKS = [("user", "I keep ducks."), ("assistant", "How many?")]


@pytest.fixture
def ines(ada):
    return ada.for_user("ines")


@pytest.fixture
def read(ines, write):
    """Import a sample or some content, and return the memories and the notes as one text."""

    def read(content, name="file", **options):
        file = content if isinstance(content, Path) else write(content, name)
        report = import_memories(ines, file, **options)
        assert import_memories(ines, file, **options).added == 0
        return list(ines.list()), " ".join(report.notes)

    return read


def said(memories):
    return [(each.speaker, each.content) for each in memories]


def contents(memories):
    return [each.content for each in memories]


def times(memories):
    return [f"{each.at:%Y-%m-%d %H:%M}" for each in memories]


def test_mem0s_javascript_client(read):
    memories, notes = read(SAMPLES / "mem0-javascript.json")
    assert (contents(memories), times(memories)) == (["Keeps three ducks"], ["2025-02-01 10:00"])
    assert notes == "Records of other users left out: 1."


@pytest.mark.parametrize(
    "content",
    [
        "content,User ID\nHers,ines\nHis,karl",
        "content;owner\nHis;karl\nHers;ines\nNobody's;",
        [{"content": "Hers", "userID": "ines"}, {"content": "His", "userID": 0}],
        [{"content": "Hers", "namespace": ["ines"]}, {"content": "His", "namespace": ["karl"]}],
        [{"content": "Hers", "user": "ines"}, {"content": "His", "metadata": {"user_id": "karl"}}],
        [{"memory": "Hers", "user": "ines"}, {"memory": "His", "metadata": {"user_id": "karl"}}],
        [
            {"user_id": who, "memories": [{"memory": it}]}
            for who, it in [("ines", "Hers"), (7, "His")]
        ],
        [
            {"entityType": "person", "name": "A", "observations": [it], "userId": who}
            for who, it in [("ines", "Hers"), ("karl", "His")]
        ],
        [{"userId": who, "messages": [it]} for who, it in [("ines", "Hers"), ("karl", "His")]],
        [
            {"account": {"uuid": who}, "chat_messages": [{"sender": "human", "text": it}]}
            for who, it in [("ines", "Hers"), ("karl", "His")]
        ],
    ],
    ids=lambda content: ascii(content)[:30],
)
def test_users_stay_apart_wherever_a_file_names_them(read, ada, write, content):
    memories, notes = read(content)
    assert [each.content.removeprefix("A: ") for each in memories] == ["Hers"]
    assert "other users left out" in notes
    with pytest.raises(InvalidInput, match="--from-user"):
        import_memories(ada, write(content))


def test_a_file_of_one_other_user_says_so(read):
    memories, notes = read("content,user_id\nHis,karl\nA reply,")
    assert contents(memories) == ["His", "A reply"]
    assert "names 'karl', which chooses no namespace" in notes


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("content,customerId\nA,7", "'customerId' looks like an owner"),
        ("content,Said by\nA,Karl", "'Said by' looks like a speaker"),
        ("content,from\nA,Karl", "'from' looks like a speaker"),
        ("content,type\nA,human", "'type' looks like a speaker"),
        ("content,Datum\nA,21.03.2023", "'Datum' looks like a date"),
        ("content,created\nA,last spring", "'created' looks like a date"),
        ("content,at,edited_at\nA,2024-01-01,2024-02-02", "'edited_at' looks like a date"),
        ({"content": "A", "metadata": {"timestamp": 1}}, "'timestamp' looks like a date"),
        ({"memory": "A", "customer": "karl"}, "'customer' looks like an owner"),
        ({"type": "ai", "content": "A", "additional_kwargs": {"ts": 1}}, "'ts' looks like a date"),
        ({"account_id": 7, "items": ["A"]}, "'account_id' looks like an owner"),
        ({"results": ["A"], "relations": [{}, {}]}, "under 'relations' left out: 2"),
        ("---\nauthor: Karl\n---\nA", "'author' looks like a speaker"),
        ("---\ndate: last spring\n---\nA", "'date' looks like a date"),
        ("2023-03-21 18:02 Karl: A", "start with a date or a speaker"),
        ("User: A", "start with a date or a speaker"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_no_owner_speaker_or_date_is_passed_over_in_silence(read, content, note):
    memories, notes = read(content)
    assert len(memories) == 1
    assert note in notes


def test_other_names_for_a_speaker_and_a_date(read):
    memories, notes = read("Content,Author,Date created\nFigs,Karl,21.03.2023")
    assert (said(memories), times(memories), notes) == (
        [("Karl", "Figs")],
        ["2023-03-21 00:00"],
        "",
    )


@pytest.mark.parametrize("type", ["observation", "request", "reasoning", "phone_call", "LifeEvent"])
def test_a_notes_type_does_not_make_it_a_message(read, type):
    (memory,), notes = read({"type": type, "content": "Figs"})
    assert (memory.speaker, memory.metadata, notes) == (None, {"type": type}, "")


def test_headings_are_searched_and_shown():
    ines = Client(backend=":memory:", user_id="ines")
    import_memories(ines, SAMPLES / "people.md")
    assert ines.recall("Where does Ines live?")[0] == "People > Ines: Lives in Leeds"
    assert "Ines: Lives in Leeds" in ines.context("Where does Ines live?")


@pytest.mark.parametrize(
    "text",
    [
        "Ines\n====\nLives in Leeds",
        "##\xa0Ines\nLives in Leeds",
        "Ines:\n- Lives in Leeds",
        "**Ines**\n\n* Lives in Leeds",
        "---\ntitle: Ines\n---\n# Ines\nLives in Leeds",
    ],
)
def test_other_kinds_of_heading(read, text):
    assert contents(read(text, "a.md")[0]) == ["Ines: Lives in Leeds"]


def test_rules_between_notes_are_neither_front_matter_nor_headings(read):
    memories, _ = read("---\nI like figs.\n---\nI keep bees.\n---\nI row.", "a.md")
    assert contents(memories) == ["I like figs.", "I keep bees.", "I row."]


@pytest.mark.parametrize(
    "content",
    [
        SAMPLES / "front-matter.md",
        SAMPLES / "front-matter-list.md",
        "\n---\n# Hm\ntags: [trip, family]\n\nDate: 2 May 2024\n...\nWe rented the blue cottage.",
        '+++\ntags = ["trip", "family"]\ndate = 2024-05-02\n+++\nWe rented the blue cottage.',
    ],
    ids=["spaced name", "list", "flow", "toml"],
)
def test_front_matter_dates_and_tags_its_notes(read, content):
    (memory,), notes = read(content)
    assert (memory.content, times([memory])) == (
        "We rented the blue cottage.",
        ["2024-05-02 00:00"],
    )
    assert (memory.metadata["tags"], notes) == (["trip", "family"], "")


def test_front_matter_that_is_not_quite_yaml(read):
    (memory,), _ = read("---\nplace: Wales: the coast\ndate: 2024-05-02\n---\nWe swam.")
    assert (memory.metadata["place"], memory.at.year) == ("Wales: the coast", 2024)


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("chatgpt-markup.json", ["Hives need shade. Ask Leeds Beekeepers."]),
        ("claude-thinking.json", ["Plan a duck pond.", "Dig it two feet deep."]),
        (
            "claude-order.json",
            ["Plan a duck pond.", "Dig it two feet deep.", "Make it round.", "Round it is."],
        ),
        ("mcp-memory.jsonl", ["Ines: Keeps ducks", "Ines: Cycles to work", "Ines works at Norvik"]),
    ],
)
def test_only_the_words_are_kept_and_in_order(read, name, texts):
    assert contents(read(SAMPLES / name)[0]) == texts


def test_all_that_an_export_loses_is_named(read):
    turn = {"sender": "human", "content": [{"type": "text", "text": "Look"}, {"type": "image"}]}
    remembered, packed = [{"conversations_memory": "Ines is a vet.\n\nShe rows."}], io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        conversation = {"chat_messages": [turn | {"files": [{"file_name": "duck.png"}]}]}
        archive.writestr("conversations.json", json.dumps([conversation]))
        for name in ("memories.json", "a.png", "b.png"):
            archive.writestr(name, json.dumps(remembered))
    _, notes = read(packed.getvalue())
    for loss in ("('memories.json'): 1", "('*.png'): 2", "Attached files", "without their images"):
        assert loss in notes
    assert contents(read(remembered)[0]) == ["Look", "Ines is a vet.", "She rows."]


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("langchain-messages-to-dict", DUCKS),
        ("llamaindex-chat-store", DUCKS),
        ("sharegpt", DUCKS),
        (
            "langchain-model-dump",
            [("user", "Where is my parcel?"), ("assistant", "It arrives on Monday.")],
        ),
        # These were saved by pydantic-ai 2.82, agent-framework 1.26 and google-adk 2.17.
        ("pydantic-ai", DUCKS),
        ("agent-framework", DUCKS),
        ("adk", [DUCKS[0], ("vet", "How many?")]),
    ],
)
def test_saved_histories(read, name, turns):
    assert said(read(SAMPLES / f"{name}.json")[0]) == turns


@pytest.mark.parametrize("form", ["model_dump", "messages_to_dict", "dumps"])
def test_what_langchain_saves(read, form):
    from langchain_core import load, messages

    history = [
        messages.SystemMessage("Never offer a discount."),
        messages.HumanMessage("Earlier…", additional_kwargs={"lc_source": "summarization"}),
        messages.HumanMessage("I keep ducks.", name="Ines"),
        messages.AIMessage("Checking.", tool_calls=[{"name": "count", "args": {}, "id": "1"}]),
        messages.ToolMessage("42", tool_call_id="1"),
        messages.AIMessage([{"type": "reasoning"}, {"type": "text", "text": "How many?"}]),
    ]
    saved = {
        "model_dump": [each.model_dump() for each in history],
        "messages_to_dict": messages.messages_to_dict(history),
        "dumps": load.dumps({"messages": history}),
    }
    memories, notes = read(saved[form])
    assert said(memories) == [("Ines", "I keep ducks."), DUCKS[1]]
    assert "messages left out: 4" in notes


@pytest.mark.parametrize("form", ["store", "buffer"])
def test_what_llamaindex_saves(read, form):
    from llama_index.core.llms import ChatMessage
    from llama_index.core.memory import ChatMemoryBuffer

    turns = [("system", "Be brief."), DUCKS[0], ("tool", "42"), DUCKS[1]]
    history = [ChatMessage(role=role, content=text) for role, text in turns]
    buffer = ChatMemoryBuffer.from_defaults(history, chat_store_key="mon", tokenizer_fn=str.split)
    memories, _ = read(buffer.to_string() if form == "buffer" else buffer.chat_store.json())
    assert (said(memories), {each.session for each in memories}) == (DUCKS, {"mon"})


@pytest.mark.parametrize("form", ["messages", "result", "team", "agent"])
async def test_what_autogen_saves(read, form):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import RoundRobinGroupChat
    from autogen_core import FunctionCall
    from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage

    replies = [[FunctionCall("1", "{}", "count")], "How many?"]

    class Model(ChatCompletionClient):
        model_info = {"function_calling": True, "vision": True}  # noqa: RUF012

        async def create(self, *_, **__):
            usage = RequestUsage(0, 0)
            return CreateResult(finish_reason="stop", content=replies.pop(0), usage=usage, cached=0)

    def count() -> str:
        return "42"

    Model.__abstractmethods__ = frozenset()
    vet = AssistantAgent("vet", Model(), tools=[count])
    team = RoundRobinGroupChat([vet], max_turns=2)
    result = await team.run(task="I keep ducks.")
    saved = {
        "messages": [each.dump() for each in result.messages],
        "result": result.model_dump_json(),
        "team": await team.save_state(),
        "agent": await vet.save_state(),
    }
    assert said(read(saved[form])[0]) == [DUCKS[0], ("vet", "How many?")]


def test_imported_turns_are_what_an_agent_would_save(read, ada):
    parts = [{"type": "input_text", "text": "My bike"}, {"type": "input_text", "text": "is red"}]
    messages = [
        {"role": "human", "content": parts, "name": "Ines"},
        {"role": "assistant", "content": "Checking.", "tool_calls": [{"id": "1"}]},
        {"type": "function_call_output", "call_id": "1", "output": "42"},
        {"role": "model", "content": "<think>Hm.</think>Nice. data:image/png;base64,AAAA"},
    ]
    AgentMemory(client=ada).save(messages, session="one")
    expected = [("Ines", "My bike is red"), ("assistant", "Nice.")]
    assert said(read(messages)[0]) == said(ada.list()) == expected


@pytest.mark.parametrize(
    "content",
    [
        SAMPLES / "whatsapp.txt",
        "\u200e[3/21/23, 6:00:00\u202fPM] Ducks: \u200eMessages are end-to-end encrypted.\r\n"
        "[3/21/23, 6:02:00\u202fPM] Ines: The vet is booked for Friday\r\n"
        "\u200e[3/21/23, 6:03:00\u202fPM] Ines: \u200eimage omitted\r\n"
        "[3/21/23, 6:04:00\u202fPM] Karl: Good. I will bring\r\nthe travel crate\r\n",
        "21.03.23, 18:00 - Karl joined\n21.03.23,\xa018:02 – Ines: The vet is booked for Friday\n"
        "21.03.23, 18:03 - Ines: <Media omitted>\n"
        "21.03.23, 18:04 - Karl: Good. I will bring\nthe travel crate",
    ],
    ids=["android", "iphone", "notices"],
)
def test_whatsapp(read, content):
    memories, _ = read(content)
    assert said(memories) == [
        ("Ines", "The vet is booked for Friday"),
        ("Karl", "Good. I will bring\nthe travel crate"),
    ]
    assert times(memories) == ["2023-03-21 18:02", "2023-03-21 18:04"]


def test_messenger(read):
    chat = json.loads((SAMPLES / "messenger.json").read_text())
    photo = {"sender_name": "Karl", "timestamp_ms": 1675597600000, "photos": [{"uri": "a.jpg"}]}
    reply = {"sender_name": "ZoÃ«", "timestamp_ms": 1675597700000, "content": "CafÃ©?"}
    memories, notes = read({"messages": [reply, photo, *chat["messages"]]})
    assert said(memories) == [
        ("Ines", "I live in Leeds"),
        ("Karl", "I live in Ghent"),
        ("Zoë", "Café?"),
    ]
    assert times(memories)[0] == "2023-02-05 11:43"
    assert "messages left out: 1" in notes


def test_what_the_first_release_imported_is_not_doubled(tmp_path, write):
    files = [
        *SAMPLES.iterdir(),
        write("content,author,created\nFigs,Karl,2024-05-02\nFigs,Karl,2024-05-03", "table.csv"),
        write([{"role": "assistant", "content": "<think>Hm.</think>Yes"}], "think.json"),
        write(
            [{"type": "TextMessage", "source": "vet", "content": "Hi", "metadata": {}}], "a.json"
        ),
        write("---\ndate: 2024-05-02\ntags: [a, b]\n---\n# Ines\nPets:\n- Ducks", "tags.md"),
    ]
    code = """
        from memory_adapters import Client, InvalidInput
        from memory_adapters.transfer import import_memories
        for file in files:
            client = Client(backend=database, user_id=file, embedder="none")
            try:
                print(import_memories(client, file).added)
            except InvalidInput:
                print(0)
    """
    database = str(tmp_path / "old.db")
    counts = run_release(code, files=list(map(str, files)), database=database).split()
    again = {}
    for file in (file for file, count in zip(files, counts, strict=True) if count != "0"):
        client = Client(backend=database, user_id=str(file), embedder="none")
        user = "ines" if file.name == "mem0-javascript.json" else None
        again[file.name] = import_memories(client, file, from_user=user)
    assert {name: report.added for name, report in again.items() if report.added} == {}
    assert len(again) > 15
    assert "as version 0.1 read them" in again["people.md"].notes[0]
