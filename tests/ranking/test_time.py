from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_adapters.language.english.dates import find_mentions, resolve

EPOCH = date(1970, 1, 1).toordinal()
FRIDAY = date(2025, 3, 14)


def days_meant(text, today=FRIDAY):
    periods = (resolve(mention, today.toordinal() - EPOCH) for mention in find_mentions(text))
    return [tuple(str(date.fromordinal(day + EPOCH)) for day in period) for period in periods]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("Yesterday", "2025-03-13", "2025-03-13"),
        ("the day before yesterday", "2025-03-12", "2025-03-12"),
        ("10 days ago", "2025-03-04", "2025-03-04"),
        ("three weeks ago", "2025-02-18", "2025-02-24"),
        ("a couple of months ago", "2025-01-01", "2025-01-31"),
        ("last week", "2025-03-03", "2025-03-09"),
        ("last weekend", "2025-03-08", "2025-03-09"),
        ("last Friday", "2025-03-07", "2025-03-07"),
        ("on Monday", "2025-03-10", "2025-03-10"),
        ("next Tuesday", "2025-03-18", "2025-03-18"),
        ("last year", "2024-01-01", "2024-12-31"),
        ("in the past two weeks", "2025-02-28", "2025-03-14"),
        ("in February", "2025-02-01", "2025-02-28"),
        ("in November", "2024-11-01", "2024-11-30"),
        ("in May 2023", "2023-05-01", "2023-05-31"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("on 3rd of June, 2023", "2023-06-03", "2023-06-03"),
        ("Feb 30", "2025-02-28", "2025-02-28"),
        ("on 2024-02-29", "2024-02-29", "2024-02-29"),
    ],
)
def test_the_days_that_a_phrase_means(text, first, last):
    assert days_meant(text) == [(first, last)]


@pytest.mark.parametrize("text", ["May I march on?", "port 2024", "the last day of term", "a week"])
def test_what_is_no_date(text):
    assert days_meant(text) == []


PIECES = "in on last past the next 99 31 0 a few may feb 2099 years week weekend ago sunday ,"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split())), st.sampled_from([date.min, FRIDAY, date.max]))
def test_any_phrase_resolves_on_any_day(words, today):
    for mention in find_mentions(" ".join(words)):
        first, last = resolve(mention, today.toordinal() - EPOCH)
        assert first <= last


MEALS = {
    "in February": ("I cooked paella", "2025-02-05"),
    "three weeks ago": ("I cooked ramen", "2025-05-24"),
    "last week": ("I cooked goulash", "2025-06-04"),
    "yesterday": ("I cooked curry", "2025-06-13"),
    "today": ("I cooked pancakes", "2025-06-14"),
}


@pytest.mark.parametrize("ask", ["What did I cook", "What happened"])
def test_a_date_in_the_query_counts_from_now(any_embedder, ask):
    any_embedder.store_many([{"content": text, "at": at} for text, at in MEALS.values()])
    found = [any_embedder.recall(f"{ask} {when}?", now="2025-06-14T20:00")[0] for when in MEALS]
    assert found == [text for text, _ in MEALS.values()]


def test_a_date_in_a_memory_counts_from_when_it_was_said(any_embedder):
    any_embedder.store("I ran a race last month", at="2025-03-20")
    any_embedder.store("I ran a race yesterday", at="2025-02-01")
    found = [
        any_embedder.recall(f"Which race did I run in {month}?", now="2025-06-01")[0]
        for month in ("February", "January")
    ]
    assert found == ["I ran a race last month", "I ran a race yesterday"]
