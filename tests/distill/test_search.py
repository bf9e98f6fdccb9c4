from memory_adapters import Client
from tests.support.scripted_distiller import fact, relation

QUESTION = "Which city is home to the firm that Ines works for?"
ANSWER = "Norvik Ltd based in Tromsø"


def tell_of_ines(chat):
    works = relation("Ines", "works_for", "NV")
    base = relation("Norvik Ltd", "based_in", "Tromsø")
    chat.say("Ines works for NV.", works, session="a")
    alias = chat.say("NV is short for Norvik.", relation("Norvik", "same_as", "NV"), session="b")
    chat.say("Norvik Ltd: Tromsø.", base, session="c")
    chat.mem.store_many(
        {"content": f"{name} works for a firm in the city, close to home.", "session": name}
        for name in ("Omar", "Lena", "Piet", "Sara", "Ugo", "Vera", "Wim")
    )
    chat.distill()
    return alias


def test_only_the_graph_answers_a_two_hop_question(chat_anywhere):
    chat = chat_anywhere
    alias = tell_of_ines(chat)

    assert not any("Tromsø" in text for text in chat.mem.recall(QUESTION, derived=False))
    hits = chat.mem.search(QUESTION)
    [answer] = [hit for hit in hits if "Tromsø" in hit.memory.content]
    assert (answer.memory.content, answer.why) == (ANSWER, {"graph": 1.0})
    assert "Ines works for NV" in [hit.memory.content for hit in hits]
    assert len(hits) <= 5 and hits == sorted(hits, key=lambda hit: -hit.score)
    chat.mem.erase(alias)
    assert ANSWER not in chat.mem.recall(QUESTION)


def test_the_graph_obeys_filters_and_the_least_confidence(chat):
    tell_of_ines(chat)
    assert ANSWER in chat.mem.recall(QUESTION)
    assert ANSWER not in chat.mem.recall(QUESTION, session="a")
    hits = chat.mem.search("What is Ines's shoe size?", min_confidence=0.9)
    assert hits == []


def test_the_walk_starts_from_the_one_who_asks(chat):
    chat.say("Noor is my sister.", relation("I", "has_sister", "Noor"), speaker="user", session="a")
    chat.say("Noor joined Acme.", relation("Noor", "joined", "Acme"), speaker="user", session="b")
    chat.distill()
    assert "Noor joined Acme" in chat.mem.recall("Who employs my sister?")


def test_a_filter_must_hold_for_every_source(chat):
    secret = chat.say("Noor has asthma.", metadata={"private": True, "app": "a"}, at="2024-01-01")
    both = fact("Noor runs with asthma.", also={secret.content: "asthma"})
    chat.say("Noor runs.", both, fact("Noor runs."), metadata={"app": "a"}, at="2024-02-01")
    chat.distill()
    assert len(chat.served("Noor", where={"app": "a"})) == 2
    assert chat.served("Noor", where={"private": {"$ne": True}}) == ["Noor runs."]
    assert chat.served("Noor", since="2024-01-15") == ["Noor runs."]
    assert chat.served("Noor", until="2024-01-15") == chat.served("Noor", speaker="Bo") == []


def test_withheld_items_take_no_place_in_the_top_k(chat):
    guesses = [fact(f"Ada likes tea{'!' * number}") for number in range(30)]
    chat.say("Maybe I like tea.", *guesses)
    chat.say("Tea is grown on many hills far from here.")
    chat.distill()
    hits = chat.mem.search("Ada likes tea", 2, min_confidence=0)
    assert [hit.memory.derived for hit in hits] == [None, None]


def test_an_item_is_neither_pinned_nor_authorised(open_chat, sqlite_place):
    options = sqlite_place.options_as("boss", ["refund"])
    chat = open_chat(Client(user_id="ada", embedder="none", **options))
    turn = chat.say(
        "I approve refunds.", fact("Ada approves refunds."), importance=1, action_scope=["refund"]
    )
    chat.distill()
    [item] = chat.items()
    assert chat.mem.authorize("refund", turn) and not chat.mem.authorize("refund", item)
    context = chat.mem.context("weather", min_confidence=1)
    assert turn.content in context and item.content not in context


def test_nothing_crosses_a_namespace(chat, open_chat, sqlite_place):
    chat.say("I keep bees.", fact("Ada keeps bees."))
    reader = open_chat(sqlite_place.client("bob", also=["ada"], embedder="none"))
    assert reader.distill().calls == 0
    chat.distill()
    [item], bob = chat.items(), chat.mem.for_user("bob")
    assert (bob.recall("bees", min_confidence=0), bob.get(item)) == ([], None)
    assert reader.served("bees") == ["Ada keeps bees."] and reader.items() == []


def test_a_fact_gives_way_to_a_turn_that_no_run_has_read(chat):
    chat.say("I live in Tartu.", fact("Ada lives in Tartu."), at="2024-01-01")
    chat.distill()
    chat.say("I have moved to Porto.", at="2024-06-01")
    assert chat.mem.recall("Where does Ada live?") == ["I have moved to Porto.", "I live in Tartu."]
