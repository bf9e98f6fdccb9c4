"""A database with a bit of everything, and the check that all of it is there."""

from datetime import UTC, datetime

from langchain_core.messages import AIMessage, HumanMessage

from memory_adapters import Client, Principal
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.engine.tables.access import Access
from memory_adapters.langchain import BecomerChatMessageHistory
from memory_adapters.langgraph import BecomerSaver, BecomerStore
from memory_adapters.server.keys import id_in, open_keys
from tests.support import graphs

AWKWARD = "ab\0cd 我的猫叫年糕 🦉\r\n\u2028 =1+1 "
METADATA = {"text": "[1, 2]", "list": [1, 2.0, None], "deep": {"flag": True}, "big": 2**70}
CENTURY = 100 * 365 * 86_400


def fill_user(**options):
    """Give one user memories, a chat history, a graph's thread and a store's item."""
    mem = Client(**options)
    mem.store(AWKWARD, speaker="Zoë", session="s1", at="2021-03-09T08:00:00.000001+02:00")
    mem.store("Noor keeps bees", metadata=METADATA, importance=0.9, ttl=CENTURY, at="2022-01-01")
    mem.store("I have moved to Porto", key="home", at="2024-06-01")
    mem.store("I live in Tartu", key="home", at="2024-01-01")
    mem.update(mem.store("The meeting is on Monday"), "The meeting is on Tuesday")
    mem.delete(mem.store("A note in the bin"))
    BecomerChatMessageHistory("chat", **options).add_messages(
        [HumanMessage("Any trains?"), AIMessage("One at nine.")]
    )
    graphs.say(graphs.chat(BecomerSaver(**options)), "first", graphs.thread())
    BecomerStore(**options).put(("shop", "north"), "hours", {"opens": 9, "text": "[1, 2]"})


def check_user(**options):
    """It goes on with the graph's thread, so it can be called only once."""
    mem = Client(**options)
    awkward, bees, home, meeting, *turns = mem.list()
    assert (awkward.content, awkward.speaker, awkward.session) == (AWKWARD, "Zoë", "s1")
    assert awkward.at == datetime(2021, 3, 9, 6, 0, 0, 1, tzinfo=UTC)
    assert (awkward.importance, awkward.expires_at, awkward.version) == (0.5, None, 1)
    assert repr(bees.metadata) == repr(METADATA)
    assert (bees.importance, bees.expires_at.year > 2100) == (0.9, True)
    assert (home.key, home.content) == ("home", "I have moved to Porto")
    assert [(each.version, each.at.month) for each in mem.history(home)] == [(2, 1), (1, 6)]
    assert [each.content[18:] for each in mem.history(meeting)] == ["Monday", "Tuesday"]
    assert [each.content for each in turns] == ["Any trains?", "One at nine."]
    assert [each.content for each in mem.list(deleted=True)] == ["A note in the bin"]
    assert mem.recall("Who keeps bees?")[0] == "Noor keeps bees"

    messages = BecomerChatMessageHistory("chat", **options).messages
    assert [(each.type, each.content) for each in messages] == [
        ("human", "Any trains?"),
        ("ai", "One at nine."),
    ]
    graph = graphs.chat(BecomerSaver(**options))
    graphs.say(graph, "second", graphs.thread())
    assert graphs.said(graph, graphs.thread()) == ["first", "second"]
    item = BecomerStore(**options).get(("shop", "north"), "hours")
    assert item.value == {"opens": 9, "text": "[1, 2]"}


def client_as(backend, access, user_id):
    local = LocalBackend.open(database_location(backend), None, access)
    return Client(backend=local, user_id=user_id)


def fill_database(backend):
    """Return a key of the tenant acme."""
    fill_user(backend=backend, user_id="ada")
    Client(backend=backend).store("A note of the default namespace")
    Client(backend=backend, namespace=("ada", "trip.planner")).store("Book the night train")
    Client(backend=backend, user_id="web-123").store("Bob plays the oboe")
    Client(backend=backend, user_id="bob").alias("web-123")
    lead = Client(backend=backend, user_id="orders", principal=Principal("lead", {"refund"}))
    order = lead.store("Refund order 7", key="order-7", action_scope=["refund"])
    lead.authorize("refund", order)
    lead.authorize("ship", order)

    with open_keys(backend) as keys:
        kept = keys.create("acme", name="clerk", namespaces=["ada"], grants=["refund"])
        lost = keys.create("acme", name="temp", grants=["refund"])
        for secret in (kept, lost):
            key = keys.find(id_in(secret))
            order = f"Refund for {key.principal.name}"
            client_as(backend, key.access(), "ada").store(order, action_scope=["refund"])
        keys.revoke(lost, withdraw=True)
    return kept


def check_database(backend, secret):
    check_user(backend=backend, user_id="ada")

    def contents(**options):
        return [each.content for each in Client(backend=backend, **options).list()]

    assert contents() == ["A note of the default namespace"]
    assert contents(namespace=("ada", "trip.planner")) == ["Book the night train"]
    assert contents(user_id="bob") == contents(user_id="web-123") == ["Bob plays the oboe"]

    orders = Client(backend=backend, user_id="orders")
    (order,) = orders.list()
    assert (order.action_scope, order.stored_by) == ({"refund"}, "lead")
    assert [(it.action, it.allowed, it.asked_by, it.memories) for it in orders.decisions()] == [
        ("refund", True, "lead", (order,)),
        ("ship", False, "lead", (order,)),
    ]
    assert orders.authorize("refund", order).allowed

    with open_keys(backend) as keys:
        kept, lost = keys.list("acme")
    assert kept.matches(secret)
    assert (kept.namespaces, kept.principal) == ([("ada",)], Principal("clerk", {"refund"}))
    assert (kept.revoked, lost.revoked is not None, lost.withdrawn) == (None, True, True)
    acme = client_as(backend, Access(tenant="acme"), "ada")
    assert [(it.content, acme.authorize("refund", it).allowed) for it in acme.list()] == [
        ("Refund for clerk", True),
        ("Refund for temp", False),
    ]
