import pytest

from memory_adapters import Client


@pytest.fixture
def lead(place):
    return Client(user_id="team", **place.options_as("lead", {"refund", "deploy"}))


@pytest.fixture
def clerk(place):
    """Writes to the lead's namespace, with no grant."""
    return Client(user_id="team", **place.options_as("clerk"))


@pytest.fixture
def order(lead):
    return lead.store("Refund order 7", key="order", action_scope={"refund"})
