"""Writers whose clocks disagree."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from memory_adapters import Client, InvalidInput


@pytest.fixture
def lead(database_place):
    return Client(**database_place.options_as("lead", {"refund"}), embedder="none")


@pytest.mark.parametrize("seconds", [2, 14 * 3600])
def test_a_writer_whose_clock_is_behind_can_cancel_an_order(lead, monkeypatch, seconds):
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda true=time.time_ns: true() + seconds * 10**9)
        order = lead.store("Refund order 7", key="order", action_scope={"refund"})
    stored = lead.store_many({"content": text, "key": "order"} for text in ("Wait", "Cancelled"))
    assert list(lead.list()) == stored[1:]
    assert lead.history(order) == [order, *stored]
    assert not lead.authorize("refund", order.id)


def test_a_date_that_is_given_is_kept(lead):
    soon = datetime.now(UTC) + timedelta(hours=1)
    later = lead.store("Later", key="plan", at=soon)
    assert lead.store("Earlier", key="plan", at=soon - timedelta(minutes=1)).at < soon
    assert list(lead.list()) == [later]


def test_a_cancellation_is_never_buried_in_silence(lead):
    lead.store("Refund order 7", key="order", action_scope={"refund"}, at="9999-01-01")
    with pytest.raises(InvalidInput, match="dated in the future"):
        lead.store("Cancelled", key="order")
