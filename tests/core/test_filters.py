import pytest

from memory_adapters import Client
from memory_adapters.core import filters

VALUES = [None, True, False, 0, 1, 1.0, 2**70, "1", "", [], {}, [1], [True], [[1.0]], [[1]]]
VALUES += [{"a": 1, "b": [0]}, {"b": [0], "a": 1.0}, {"a": True, "b": [0]}, [["a", 1]]]


@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_in_agrees_with_equality(value):
    for choice in VALUES:
        where = filters.check_where({"x": {"$in": [choice]}}, "where")
        assert filters.matches_where({"x": value}, where) == filters.json_equal(value, choice)


@pytest.mark.parametrize(("symbol", "found"), [("$in", 100), ("$nin", 200)])
def test_in_looks_at_each_choice_once_not_once_a_memory(monkeypatch, symbol, found):
    mem = Client(backend=":memory:", embedder="none")
    mem.store_many({"content": "note", "metadata": {"n": n}} for n in range(300))
    looks, hashable = [], filters._hashable
    monkeypatch.setattr(filters, "_hashable", lambda value: looks.append(value) or hashable(value))
    where = {"n": {symbol: list(range(200, 5200))}}
    assert len(mem.search("note", 1000, where=where, min_confidence=0)) == found
    assert len(list(mem.list(where=where))) == found
    assert len(looks) == 2 * (5000 + 300)
