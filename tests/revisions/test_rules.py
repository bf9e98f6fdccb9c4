"""Which statements revise which. No embedder takes part, so the words alone decide."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.revisions.measure import item, read_pairs
from memory_adapters import Client

PAIRS = list(read_pairs("development"))
# Telling a club from a company takes knowledge that the rules do not have.
WRONGLY_TAKEN = {"I joined Toastmasters"}


@pytest.fixture(scope="module")
def store():
    with Client(backend=":memory:", embedder="none") as client:
        yield client


def is_superseded(store, earlier, later):
    mem = store.for_user("ada")
    old, new = mem.store_many([item(earlier, 1), item(later, 9)])
    hits = mem.search(old.content.strip() or "x", min_confidence=0)
    mem.delete([old.id, new.id])
    marks = {hit.memory.id: hit.superseded_by for hit in hits}
    assert marks.get(new.id) is None
    return marks.get(old.id) == new.id


def test_words_alone_find_most_revisions(store):
    revising = [pair for pair in PAIRS if pair.revises and len(pair.earlier) < 100]
    missed = {each.later for each in revising if not is_superseded(store, each.earlier, each.later)}
    assert len(missed) <= 0.15 * len(revising), missed


def test_things_that_both_hold_are_left_alone(store):
    holding = [pair for pair in PAIRS if not pair.revises]
    taken = {each.later for each in holding if is_superseded(store, each.earlier, each.later)}
    assert taken <= WRONGLY_TAKEN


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
