import gzip
import io
import json
import unicodedata
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memory_adapters import InvalidInput
from memory_adapters.transfer import import_memories, readers
from memory_adapters.transfer.readers import documents

SAMPLES = Path(__file__).with_name("samples")
TABLE = 'content,speaker,at,importance\n"Tea, no milk",Zoë,2024-03-25,0.8\nFigs,Noor,2024-04-03,\n'
OBJECTS = [
    {"content": "Tea, no milk", "speaker": "Zoë", "at": "2024-03-25", "importance": 0.8},
    {"Content": "Figs", "SPEAKER": "Noor", "createdAt": "03.04.2024", "importance": None},
]
JSON_LINES = "\n\n".join(json.dumps(each, ensure_ascii=False) for each in OBJECTS)


@pytest.fixture
def read(ada, write):
    def read(content, name="file", **options):
        import_memories(ada, write(content, name), **options)
        return list(ada.list())

    return read


def turns(memories):
    return [(each.speaker, each.content, f"{each.at:%Y-%m-%d %H:%M}") for each in memories]


@pytest.mark.parametrize(
    "content",
    [
        *(
            text.encode(encoding)
            for text in (TABLE, JSON_LINES)
            for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
        ),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE + TABLE.partition("\n")[0],
        gzip.compress(TABLE.encode(), mtime=0),
        f"```csv\n{TABLE}```\n",
        f"Content\n{TABLE}",
        "sep=;\nMy notes;;;\n\n Content ;SPEAKER;At;Importance;\nTea, no milk;Zoë;25.03.2024;0,8;\n"
        ";;;;\nFigs;Noor;03.04.2024\n",
        "content\tspeaker\tdate\timportance\nTea, no milk\tZoë\t3/25/24\t80%\nFigs\tNoor\t4/3/24",
        OBJECTS,
        {"memories": OBJECTS},
        json.dumps(OBJECTS, indent=2),
    ],
    ids=lambda content: ascii(content)[:24],
)
def test_files_as_people_save_them_read_alike(read, content):
    assert [
        (it.content, it.speaker, it.at, it.importance, it.metadata) for it in read(content)
    ] == [
        ("Tea, no milk", "Zoë", datetime(2024, 3, 25, tzinfo=UTC), 0.8, {}),
        ("Figs", "Noor", datetime(2024, 4, 3, tzinfo=UTC), 0.5, {}),
    ]


def test_all_of_stores_fields_and_further_columns(read):
    (memory,) = read(
        'content,session,key,ttl,metadata,Topic\nFigs,7,diet,1.000.000,"{""n"": 1}",food'
    )
    assert (memory.session, memory.key) == ("7", "diet")
    assert memory.metadata == {"Topic": "food", "n": 1}
    assert (memory.expires_at - memory.at).total_seconds() == pytest.approx(1_000_000, abs=60)


def test_a_long_cell_and_tsv_with_bare_quotes(read):
    memories = read(f'content\tspeaker\n"Hi," she said\tNoor\n{"long " * 40_000}end\tNoor')
    assert (memories[0].content, len(memories[1].content)) == ('"Hi," she said', 200_003)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25T16:30:00+02:00", "2024-03-25 14:30 UTC", "25.03.2024 14:30", "25/3/24 14:30:00",
        "3/25/2024, 2:30 PM", "2024/03/25 14:30", "25-Mar-2024 14:30", "1711377000",
        "1711377000000",
        "Monday, March 25th, 2024 at 2:30pm", "Mon, 25 Mar 2024 09:00:00 -0530", "45376.6041667",
        "Mon Mar 25 2024 16:30:00 GMT+0200 (Eastern European Time)", "2024年3月25日 14:30",
        "25 march 2024 16:30 utc+2", "25. 3. 2024. 14:30", "14:30 25/03/2024",
        "25-Mar-24 2:30 p.m.",
    ],
)  # fmt: skip
def test_dates(read, text):
    assert read([{"content": "x", "at": text}])[0].at == datetime(2024, 3, 25, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("other", "options", "month"),
    [("25/03/2024", {}, 4), ("03/25/2024", {}, 3), ("2024-01-01", {"date_order": "mdy"}, 3)],
)
def test_a_later_row_or_the_flag_settles_day_and_month(read, other, options, month):
    assert read(f"content,at\nA,03/04/2024\nB,{other}", **options)[0].at.month == month


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("content,at\nA,2024-01-01\nB,03/04/2024", "a", r"Line 3: '03/04/2024'.*--date-order"),
        ("content,at\nA,03/04/2024\nB,25/03/2024\nC,03/25/2024", "a", "Line 2.*--date-order"),
        ("content,at\nA,2024-01-01\nB,31.02.2024", "a", "Line 3: at is not a date"),
        ("content,at\nA,2024", "a", "Line 2: at is not a date"),
        ("content,speaker\nA,Noor\n,Noor", "a", "Line 3: content is missing"),
        ("content,speaker\nTea, no milk,Noor", "a", "Line 2: It has 3 cells"),
        ('content,speaker\nA,Noor\n"Tea,Noor\nB,Noor', "a", "Line 3: A quote"),
        ("content,Content\nA,B", "a.csv", "the same field"),
        ('content,ttl\nA,"3,600"', "a", "ambiguous"),
        ("text,speaker\nA,Noor", "a.csv", "no column named content"),
        ('{"content": "A"}\n{"content": "B"', "a", "Line 2: The JSON is broken"),
        ('[{"content": "A"}', "a", "The JSON is broken"),
        ('[{"content": "A"}, 7]', "a", "item 2: An entry must be"),
        ('[{"content": "ok \\ud83e"}]', "a", "lone surrogate"),
        ('{"text": "A"}', "a", "content is missing or empty. The fields here are: text"),
        ('{"role": "user", "text": "A"}', "a", "content is missing"),
        ('{"entityType": "x", "name": null, "observations": ["A"]}', "a", "unknown shape"),
        ('{"role": "user", "content": 7}', "a", "content must be text"),
        ('{"content": "A", "at": true}', "a", "at is not a date"),
        ('{"mapping": {"a": 7}}', "a", "unknown shape"),
        ("[" * 1_000_000, "a", "nests too deeply"),
        ("not JSON", "a.json", "The JSON is broken"),
        (" \n", "a", "is empty"),
        (b"%PDF-1.7\n", "a", "not plain text"),
        ("content\nZoë and Chloé".encode()[:-1], "a", "--encoding"),
        ("content,at\nA,March 2024", "a", "at is not a date"),
        ("content,at\nA,25 March", "a", "at is not a date"),
        ("content,at\nA,03 04 2024", "a", "at is not a date"),
        ("content,at\nA,2024-03-25 14:30 CST", "a", "at is not a date"),
        (b"PK\x03\x04 and no more", "a", "archive is damaged"),
        (gzip.compress(TABLE.encode(), mtime=0)[:-9], "a", "archive is damaged"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_file_names_its_cause_and_stores_nothing(read, ada, content, name, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content, name)
    assert ada.count() == 0


def test_json_copied_with_its_fence_and_a_comment(read):
    assert len(read(f"```json\n// Two notes\n{JSON_LINES}\n```", "a.json")) == 2


def test_notes_about_columns_are_no_table(read):
    assert len(read("Plan the form.\nIt needs a title, content, date\nAsk Noor.")) == 3


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Mieszkam w Łodzi", "cp1250"),
        ("I live in Łodzi", "cp1250"),
        ("It costs £5 – “cheap”", "cp1252"),
        ("I paid €20 for crème brûlée", "cp1252"),
        ("Привет", "cp1251"),
    ],
)
def test_a_code_page_is_detected_and_named(ada, write, text, encoding):
    report = import_memories(ada, write(f"content\n{text}".encode(encoding)))
    assert [each.content for each in ada.list()] == [text]
    assert f"Windows-{encoding[2:]}, which is a guess that --encoding" in report.notes[0]


def test_a_named_encoding(read):
    assert read("content\nПривет".encode("koi8-r"), encoding="koi8-r")[0].content == "Привет"


@pytest.mark.parametrize("size", [*range(1, 12), 1000])
def test_json_reads_alike_whole_and_streamed(monkeypatch, size):
    monkeypatch.setattr(documents, "_MAX_WHOLE_CHARS", size)
    values = [{"a": [True, None, -1.5e10, 10**30], "b": '🦉 "]\\ \udc00'}, "x" * 40, {}]
    for text in (json.dumps(values, indent=1), "\n".join(map(json.dumps, values))):
        assert [value for _, value in documents.each_value(io.StringIO(text), "")] == values
        with pytest.raises(InvalidInput, match="broken or cut short"):
            list(documents.each_value(io.StringIO(text[:-1]), ""))


def test_an_empty_cell_as_pandas_writes_it(read):
    assert read('[{"content": "Figs", "speaker": NaN}]')[0].speaker is None


def test_plain_notes(read):
    text = "[ ] call Noor\nI weigh style, content, and form.\n\nThe hives stand\nbehind the shed.\n"
    assert [each.content for each in read(text.replace("\n", "\r\n"))] == [
        "[ ] call Noor",
        "I weigh style, content, and form.",
        "The hives stand\nbehind the shed.",
    ]


def test_markdown_notes(read):
    memories = read((SAMPLES / "notes.md").read_bytes().replace(b"\n", b" \r\n"))
    assert [(it.content, it.metadata["heading"], it.at.day) for it in memories] == [
        ("Garden: Noor keeps bees.\nThey swarm in May.", "Garden", 1),
        ("Garden: Buy frames\n  - twelve, at least", "Garden > 25.03.2024", 25),
        ("Garden: Paint the hive", "Garden > 25.03.2024", 25),
        ("Garden: ```\n# not a heading\n\nweigh(hive)\n```", "Garden > 25.03.2024", 25),
        ("Garden: Ask about the café", "Garden", 1),
    ]
    assert memories[0].metadata["tags"] == "bees"


def test_a_list_of_messages(read):
    picture = {"type": "image_url", "image_url": {"url": "data:,"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "name": "Noor", "content": [picture, {"type": "text", "text": "Whose?"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "42"},
        {"role": "assistant", "content": "Yours.", "timestamp": 1614600000},
    ]
    memories = read({"id": "c1", "created_at": "2021-03-01T11:00Z", "messages": messages})
    assert turns(memories) == [
        ("Noor", "Whose?", "2021-03-01 11:00"),
        ("assistant", "Yours.", "2021-03-01 12:00"),
    ]
    assert {each.session for each in memories} == {"c1"}


def test_chatgpt_zip_and_a_later_export_of_it(read, ada, write):
    text, packed = (SAMPLES / "chatgpt.json").read_text(), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("user.json", '{"id": "user-1"}')
        archive.writestr("export/conversations-000.json", "[]")
        archive.writestr("export/conversations-001.json", text)
    memories = read(packed.getvalue())
    assert turns(memories) == [
        ("user", "What bee is this?", "2023-11-14 22:15"),
        ("assistant", "A carder bee.", "2023-11-14 22:16"),
        ("user", "Thanks", "2023-11-14 22:16"),
    ]
    assert (memories[0].session, memories[0].metadata) == ("c-1", {"title": "Bees"})
    renamed = text.replace('"Bees"', '"Insects"').replace('"current_node": "thanks",', "")
    assert import_memories(ada, write(renamed)).added == 0


def test_claude(read):
    memories = read((SAMPLES / "claude.json").read_bytes())
    assert turns(memories) == [
        ("user", "Plan a day in Porto", "2024-06-01 09:00"),
        ("assistant", "Start at the river.\nThen have lunch.", "2024-06-01 09:02"),
        ("user", "An old plain turn", "2023-08-01 10:00"),
    ]
    assert [each.session for each in memories] == ["c-1", "c-1", "c-2"]


def test_what_mem0_returns(read):
    """The samples are what `get_all` of mem0ai 2.2.1 gave."""
    bees, tea, train, reply, gate = read((SAMPLES / "mem0_one_user.json").read_bytes())
    assert (bees.speaker, bees.metadata) == ("user", {"topic": "bees", "hives": 2})
    assert (tea.content, tea.at.microsecond) == ("I drink green tea", 834495)
    assert (train.session, train.metadata) == ("trip-1", {"agent_id": "travel"})
    assert reply.speaker == "planner"
    assert gate.expires_at == datetime(2999, 3, 2, tzinfo=UTC)


def test_mem0s_users_are_not_merged(ada):
    carol = ada.for_user("carol")
    with pytest.raises(InvalidInput, match="2 users"):
        import_memories(carol, SAMPLES / "mem0_two_users.json")
    import_memories(carol, SAMPLES / "mem0_two_users.json", from_user="bob")
    assert [each.content for each in carol.list()] == ["Bob plays the oboe"]


def test_a_long_run_of_combining_marks_is_never_normalised(read, monkeypatch):
    """That would cost the square of its length."""
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata,
        "normalize",
        lambda form, text: lengths.append(len(text)) or normalize(form, text),
    )
    rows = [{"content": "Tea", "ttl": ttl} for ttl in ("６０", "a" + "\u0301\u0316" * 75_000)]
    with pytest.raises(InvalidInput, match="item 2: ttl is not a number"):
        read(rows)
    assert lengths == [2]


def test_recognising_a_format_does_not_go_back_over_spaces():
    """A pattern that did would take hours here."""
    assert readers._JSON_START.match("[" + " " * 2_000_000 + "x") is None


@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_table_with_no_content_column_is_not_taken_for_notes(ada, write, delimiter):
    table = "Note|User|Date\nada's secret|ada|2024-01-01\nbob's secret|bob|2024-01-01\n"
    with pytest.raises(InvalidInput, match="no column named content"):
        import_memories(ada, write(table.replace("|", delimiter), "saved.txt"))
    assert ada.count() == 0


def test_a_short_year_can_come_first(read):
    (memory,) = read("content,date\nFigs,24-03-25\n", date_order="ymd")
    assert memory.at == datetime(2024, 3, 25, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.csv", "content,date\nFigs,24-03-25\n", "--date-order ymd puts it first: 1."),
        ("a.csv", "content,date\nFigs,3/25/68\n", "dated in the future"),
        ("a.csv", "content,date,timezone\nFigs,2024-03-25 23:30,Asia/Tokyo\n", "'timezone' looks"),
        ("a.md", "## March 2024\n\nFigs\n", "Notes dated now"),
        ("a.md", "## Monday, 4 March 2024 - Paris\n\nFigs\n", "Notes dated now"),
    ],
)
def test_a_date_that_may_be_misread_is_noted(ada, write, name, content, note):
    assert note in " ".join(import_memories(ada, write(content, name)).notes)


@pytest.mark.parametrize(
    "about",
    [
        lambda user: {"config": {"configurable": {"user_id": user, "thread_id": "t"}}},
        lambda user: {"user": {"id": user, "name": "Someone"}, "thread_id": "t"},
    ],
)
def test_a_threads_owner_and_id_are_found_where_programs_put_them(read, about):
    threads = [
        about(user) | {"messages": [{"role": "user", "content": f"I am {user}"}]}
        for user in ("bob", "ada")
    ]
    assert [(each.content, each.session) for each in read(threads)] == [("I am ada", "t")]
