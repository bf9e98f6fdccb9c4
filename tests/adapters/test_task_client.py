import pytest

from memory_adapters import AgentNamespace, InvalidInput
from memory_adapters.langchain import BecomerRetriever


def test_an_adapters_client_takes_no_shared_namespace_along_to_another_user(sqlite_place):
    sqlite_place.client(namespace=("alice", "t.shared")).store("Alice's card PIN hint")
    policy = sqlite_place.client("org").store("The org's card PIN policy").content
    options = {"user_id": "alice", "task_id": "t", "role": "r", "also": ["org"]}
    alice = BecomerRetriever(**options, **sqlite_place.options).client
    assert len(alice.recall("card PIN")) == 2

    for bob in (alice.for_user("bob"), BecomerRetriever(client=alice, user_id="bob").client):
        assert set(bob.recall("card PIN", min_confidence=0)) - {"Hello"} == {policy}
        assert bob.store("Hello").namespace == ("bob", "t.r")
    with pytest.raises(InvalidInput, match="for_user"):
        alice.recall("card PIN", user_id="bob")


def test_a_client_that_has_a_task_takes_no_second_one():
    with pytest.raises(InvalidInput, match="bound to a task"):
        BecomerRetriever(client=AgentNamespace(task_id="t", role="r"), task_id="t", role="r")
