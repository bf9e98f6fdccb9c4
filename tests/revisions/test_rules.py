"""Which statements revise which."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_adapters import Client


@pytest.fixture(scope="module", params=[None, "none"])
def store(request):
    with Client(backend=":memory:", embedder=request.param) as client:
        yield client


def is_superseded(store, earlier, later, speakers=(None, None)):
    mem = store.for_user("ada")
    old = mem.store(earlier, at="2025-01-01", speaker=speakers[0])
    new = mem.store(later, at="2025-01-09", speaker=speakers[1])
    hits = mem.search(old.content.strip() or "x", min_confidence=0)
    mem.delete([old.id, new.id])
    marks = {hit.memory.id: hit.superseded_by for hit in hits}
    assert marks.get(new.id) is None
    return marks.get(old.id) == new.id


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I live in Tartu", "I have moved to Porto"),
        ("I work at Norvik", "I joined Helix last week"),
        ("The standup is at 9:30", "The standup is at 10:00"),
        ("Priya owns the billing service", "Tom took over the billing service"),
        ("I own a motorbike", "I sold my motorbike"),
        ("The meeting is at 3pm", "Actually, it's at 4pm"),
        ("I use Vim", "I switched to Emacs"),
    ],
)
def test_the_manuals_revisions(store, earlier, later):
    assert is_superseded(store, earlier, later)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I like figs", "I like chess"),
        ("I live in Tartu", "My sister moved to Porto"),
        ("I live in Tartu", "Should I move to Porto?"),
        ("Ticket 4410 is open", "Ticket 4411 is open"),
        ("Tom lives in Leeds", "Ana lives in York"),
        ("I live in Leeds", "I lived in Paris"),
        ("I work at Norvik", "I worked at Helix"),
        ("My manager is Dana", "My manager was Felix"),
        ("My locker code is 4471.", "Tell me my locker code"),
        ("My locker code is 4471.", "Please send Dana my new locker code"),
        ("My locker code is 4471.", "my locker code please"),
        ("My locker code is 4471.", "whats my locker code now"),
        ("My blood type is O negative.", "Confirm my blood type"),
        ("My blood type is O negative.", "Type out my blood type"),
    ],
)
def test_things_that_both_hold_are_left_alone(store, earlier, later):
    assert not is_superseded(store, earlier, later)


@pytest.mark.parametrize(
    ("speakers", "about_oneself", "about_a_thing"),
    [
        ((None, "user"), True, True),
        (("Ines", "Karl"), False, True),
        (("user", "assistant"), False, False),
    ],
)
def test_who_may_revise_whom(store, speakers, about_oneself, about_a_thing):
    assert (
        is_superseded(store, "I live in Tartu", "I have moved to Porto", speakers) == about_oneself
    )
    moved = "The standup is at 9:30", "The standup is now at 10:00"
    assert is_superseded(store, *moved, speakers) == about_a_thing


@pytest.mark.parametrize(
    "text",
    ["I live in " + "a" * 300_000, "I moved, " * 40_000, "1," * 100_000, "\n" * 9_000 + "I live"],
    ids=["one word", "clauses", "digits", "lines"],
)
def test_a_huge_text_does_not_revise_itself(store, text):
    assert not is_superseded(store, text, text)


PIECES = st.sampled_from(
    "I my is not now moved to live in the Porto 3 3pm and , . : ? 's it from got İ 年糕 was".split()  # noqa: SIM905
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(PIECES, min_size=1, max_size=9).map(" ".join))
def test_any_jumble_of_words_can_be_searched_and_never_revises_its_copy(store, text):
    assert not is_superseded(store, text, text)
