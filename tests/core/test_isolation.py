import pytest

from memory_adapters import Client, InvalidInput, NotFound
from memory_adapters.client.client import scope_of
from memory_adapters.core.records import Memory
from memory_adapters.protocols.messages import StateBatch


def texts(client):
    return [memory.content for memory in client.list()]


def test_lookalike_users_list_count_and_recall_only_their_own(place):
    users = ["li_na", "li-na", "LI_NA", "li%", "li_na ", "default", "None", None]
    for user in users:
        place.client(user).store(f"A note of {user!r}")
    for user in users:
        mem, own = place.client(user), [f"A note of {user!r}"]
        assert (texts(mem), mem.count(), mem.recall("note", 20, min_confidence=0)) == (own, 1, own)


def test_naming_another_user_does_not_move_a_memory(mem):
    mem.store("user_id: bob", metadata={"user_id": "bob", "namespace": ["bob"]})
    for name in ("user_id", "namespace", "stored_by", "id"):
        with pytest.raises(InvalidInput, match=name):
            mem.store_many([{"content": "for bob", name: "bob"}])
    assert (mem.count(), mem.for_user("bob").count()) == (1, 0)


@pytest.mark.parametrize("children", [False, True])
def test_the_default_namespace_is_not_everyone(place, children):
    default, ada = place.client(), place.client("ada")
    default.store("mine")
    ada.store("hers")
    default.forget(children=children)
    assert (texts(default), texts(ada)) == ([], ["hers"])


def test_forget_with_children_works_on_whole_segments(place):
    names = [("shop",), ("shop", "north"), ("shop", "north", "till"), ("shop", "northgate")]
    clients = [place.client(namespace=name) for name in names]
    for client in clients:
        client.store("stock")
    clients[1].forget(children=True)
    assert [client.count() for client in clients] == [1, 0, 0, 1]


@pytest.mark.parametrize("user", ["", " ", "\n", 7, b"ada", ("ada",), "a\0", "\0store", "a" * 2001])
def test_a_bad_user_id_never_falls_back(mem, place, user):
    mem.store("mine")
    for call in (
        lambda: place.client(user),
        lambda: mem.for_user(user),
        lambda: mem.forget(user_id=user),
        lambda: mem.store("x", user_id=user),
        lambda: mem.alias(user),
    ):
        with pytest.raises(InvalidInput, match="user_id"):
            call()
    assert texts(mem) == ["mine"]


def test_for_user_needs_a_user(mem):
    with pytest.raises(InvalidInput):
        mem.for_user(None)


def test_user_id_for_one_call(mem):
    mem.store("Ada likes tea")
    mem.store("Bob likes tea", user_id="bob")
    mem.sync(user_id="bob")
    assert mem.recall("likes tea", user_id="bob") == ["Bob likes tea"]
    mem.forget("bob")
    assert (texts(mem), texts(mem.for_user("bob"))) == (["Ada likes tea"], [])


def test_also_reaches_search_and_get_alone(place):
    shared = place.client("team").store("The standup is at nine")
    mem = place.client("ada", also="team")
    assert (mem.get(shared.id), mem.recall("standup")) == (shared, [shared.content])
    assert mem.for_user("bob").recall("standup") == [shared.content]
    assert (mem.count(), texts(mem)) == (0, [])
    for call in (mem.history, mem.delete, mem.erase, lambda id: mem.update(id, "x")):
        with pytest.raises(NotFound):
            call(shared.id)


@pytest.mark.parametrize("user", ["ada", None])
def test_a_compartment_is_hidden_from_recall_and_goes_with_forget(place, user):
    mem = place.client(user)
    items = scope_of(mem).compartment("store", "items")
    items.replace([Memory(content="walrus", key="k", namespace=items.namespace)])
    assert (mem.recall("walrus"), len(items.search("walrus"))) == ([], 1)
    mem.forget()
    assert (items.get(["k"]), items.search("walrus")) == ([], [])


class TestAlias:
    def test_memories_children_and_state_move(self, mem, place):
        visitor, task = place.client("web"), place.client(namespace=("web", "t.r"))
        moved = visitor.store("I keep bees")
        assert visitor.recall("bees") == ["I keep bees"]
        task.store("a draft")
        scope_of(visitor).state("test").write(StateBatch(put=[(b"k", b"v")]))
        mem.alias("web")
        assert mem.get(moved.id).namespace == ("ada",)
        assert mem.recall("bees") == visitor.recall("bees") == ["I keep bees"]
        assert texts(place.client(namespace=("ada", "t.r"))) == texts(task) == ["a draft"]
        assert scope_of(mem).state("test").get(b"k") == b"v"

    def test_one_key_in_both_joins_by_time(self, mem):
        own = mem.store("Tartu", key="home", at="2025-01-01")
        mem.for_user("web").store("Porto", key="home", at="2025-06-01")
        mem.alias("web")
        assert texts(mem) == ["Porto"]
        assert [each.content for each in mem.history(own.id)] == ["Tartu", "Porto"]

    def test_neither_sides_end_takes_the_other_with_it(self, mem):
        own = mem.store("Tartu", key="home", at="2025-01-01")
        visitor = mem.for_user("web")
        later = visitor.store("Porto", key="home", ttl=60)
        visitor.delete(later)
        with pytest.raises(InvalidInput, match="later one is deleted"):
            mem.alias("web")
        visitor.restore(later)
        mem.alias("web")
        assert (mem.get(own.id).content, mem.get(own.id).expires_at) == ("Porto", None)

    def test_chains_follow_and_repeats_are_harmless(self, mem):
        mem.for_user("phone").alias("web")
        mem.alias("phone")
        mem.alias("phone")
        mem.for_user("web").alias("ada")
        mem.for_user("web").store("hello")
        assert texts(mem) == ["hello"]

    def test_anothers_alias_cannot_be_taken(self, mem):
        bob = mem.for_user("bob")
        bob.store("Bob's")
        bob.alias("web")
        with pytest.raises(InvalidInput, match="already an alias"):
            mem.alias("web")
        assert (texts(mem), texts(bob)) == ([], ["Bob's"])

    def test_clashing_state_is_refused_and_nothing_moves(self, mem):
        visitor = mem.for_user("web")
        visitor.store("theirs")
        for client, value in ((mem, b"1"), (visitor, b"2")):
            scope_of(client).state("test").write(StateBatch(put=[(b"k", value)]))
        with pytest.raises(InvalidInput, match="different state"):
            mem.alias("web")
        assert (texts(mem), texts(visitor)) == ([], ["theirs"])

    def test_forget_ends_the_alias(self, mem):
        mem.alias("web")
        mem.forget()
        mem.for_user("web").store("a new visitor")
        assert texts(mem) == []

    @pytest.mark.parametrize("namespace", [None, ("web", "below")])
    def test_impossible_targets_are_refused(self, place, namespace):
        with pytest.raises(InvalidInput):
            place.client(namespace=namespace).alias("web")


def test_a_key_given_to_a_local_database_draws_a_warning():
    with pytest.warns(UserWarning, match="user_id="):
        Client("alice", backend=":memory:")
