import pytest

from memory_adapters.language.english.attributes import may_revise
from tests.support.scripted_distiller import fact, relation

PARIS, LONDON, ROME = "Ada is in Paris.", "Ada moved to London.", "Ada moved to Rome."
WHERE = "Where is Ada?"


def say_paris(chat, **options):
    return chat.say("I am in Paris", fact(PARIS), at="2024-01-10", **options)


def say_london(chat, tool="UPDATE", **options):
    chat.reader.choices |= {LONDON: (tool, PARIS), PARIS: (tool, LONDON)}
    return chat.say("I moved to London", fact(LONDON), at="2024-06-10", **options)


def test_london_ends_paris_until_its_source_goes(chat_anywhere):
    chat = chat_anywhere
    say_paris(chat)
    chat.distill()
    move = say_london(chat)
    assert chat.distill().ended == 1

    assert chat.served(WHERE) == chat.served("Is Ada in Paris?") == [LONDON]
    assert chat.served(WHERE, as_of="2024-03-01") == [PARIS]
    paris, london = chat.items()
    assert (paris.derived.ended_by, paris.derived.ended_at) == (london.id, move.at)
    assert [turn.content for turn in chat.mem.list()] == ["I am in Paris", "I moved to London"]
    chat.mem.delete(move)
    assert chat.served(WHERE) == [PARIS]
    chat.mem.restore(move)
    assert chat.served(WHERE) == [LONDON]
    chat.mem.erase(move)
    assert chat.served(WHERE) == [PARIS]


@pytest.mark.parametrize("tool", ["UPDATE", "DELETE"])
@pytest.mark.parametrize("runs", [1, 2])
def test_the_later_statement_wins_whichever_is_stored_first(chat, tool, runs):
    say_london(chat, tool)
    if runs == 2:
        chat.distill()
    say_paris(chat)
    chat.distill()
    assert chat.served(WHERE) == [LONDON]


def test_erasing_the_middle_of_a_chain_revives_nothing(chat):
    say_paris(chat)
    london = say_london(chat)
    chat.say("I moved to Rome", fact(ROME), at="2024-09-10")
    chat.reader.choices[ROME] = ("UPDATE", LONDON)
    chat.distill()
    chat.mem.erase(london)
    assert chat.served(WHERE) == [ROME]


def test_neither_a_plan_nor_another_speaker_ends_a_fact(chat):
    say_paris(chat)
    chat.say("I might have moved to London", fact(LONDON))
    chat.say("Ada moved to Rome", fact(ROME), speaker="assistant")
    chat.reader.choices = {LONDON: ("DELETE", PARIS), ROME: ("DELETE", PARIS)}
    assert chat.distill().ended == 0
    assert set(chat.served(WHERE)) == {PARIS, ROME}


def test_a_denial_ends_a_fact_and_is_not_served(chat):
    say_paris(chat)
    chat.say("I am not in Paris", fact(PARIS, stance="denied"))
    chat.reader.choices[f"It is not so that: {PARIS}"] = ("DELETE", PARIS)
    assert chat.distill().ended == 1
    assert chat.served(WHERE) == []


def test_a_repeat_is_not_kept_until_the_first_is_erased(chat):
    first = say_paris(chat)
    again = chat.say("As I said, I am in Paris", fact(PARIS))
    chat.reader.choices[PARIS] = ("NOOP", PARIS)
    assert chat.distill().added == {"fact": 1}
    chat.mem.erase(first)
    assert chat.distill().turns == 1
    assert [item.derived.sources[0].id for item in chat.items()] == [again.id]


@pytest.mark.parametrize(
    ("joined", "served", "sources"),
    [
        ("Ada has a dog, Rex, who is 4.", "Ada has a dog, Rex, who is 4.", 2),
        ("Ada has a dog, Rex, who is 9.", "Ada's dog is 4.", 1),
    ],
)
def test_a_joined_fact_is_grounded_in_both_turns(chat, joined, served, sources):
    chat.say("I have a dog, Rex.", fact("Ada has a dog, Rex."))
    chat.distill()
    chat.say("My dog is 4.", fact("Ada's dog is 4."))
    chat.reader.choices["Ada's dog is 4."] = ("UPDATE", "Ada has a dog, Rex.", joined)
    chat.distill()
    assert chat.served("dog") == [served]
    assert len(chat.items()[-1].derived.sources) == sources


def test_a_contradicted_relation_is_ended_and_kept(chat):
    chat.say("I work at Acme.", relation("Ada", "works_at", "Acme"), at="2023-01-01")
    chat.distill()
    turn = chat.say("I work at Globex.", relation("Ada", "works_at", "Globex"), at="2024-01-01")
    chat.reader.choices["Ada works at Globex"] = ("DELETE", "Ada works at Acme")
    chat.distill()
    assert [item.derived.ended_at for item in chat.items("relation")] == [turn.at, None]
    assert chat.served("Ada") == ["Ada works at Globex"]
    assert chat.served("Ada", as_of="2023-06-01") == ["Ada works at Acme"]


@pytest.mark.parametrize("tool", ["UPDATE", "DELETE", "NOOP"])
def test_an_unrelated_fact_neither_ends_nor_repeats_another(chat, tool):
    say_paris(chat)
    sister = "Ada's sister is a nurse."
    chat.say("My sister is a nurse.", fact(sister))
    chat.reader.choices[sister] = (tool, PARIS)
    ledger = chat.distill()
    assert (ledger.ended, ledger.dropped) == (0, {"match with an unrelated item": 1})
    assert set(chat.served("Ada")) == {PARIS, sister}


RELATED = """
    Ada is in Paris. | Ada moved to London.
    I am in Paris | I moved to London last week
    The user lives in Leeds. | The user relocated to York.
    Ada lives at 12 Elm Street. | Ada's new address is 3 Oak Road.
    Ada works at Acme. | Ada joined Globex.
    Ada works at Acme. | Ada left Acme.
    Ada is a nurse. | Ada became a doctor.
    Ada is a vegetarian. | Ada eats meat again.
    Ada is single. | Ada married Karl.
    Ada is 34. | Ada is 35.
    Ada's manager is Dana. | Ada reports to Felix.
    Ada's car is red. | Ada's car is blue.
    Ada drives a Ford. | Ada drives a Tesla.
    Ada likes tea. | Ada does not like tea.
    Ada has a dog, Rex. | Ada's dog is 4.
    Ada's dog is Rex. | Ada's dog Rex died.
    The meeting is on Monday. | The meeting is on Tuesday.
    Karl lives in Rome. | Karl moved to Oslo.
    Ada vive en Madrid. | Ada vive en Lima.
"""
UNRELATED = """
    I am in Paris | My sister is a nurse
    Ada is in Paris. | Ada has a sister, Grace.
    Ada lives in Paris. | Ada's sister lives in Rome.
    Ada is in Paris. | Ada's sister works at Acme.
    Ada lives in Paris. | Karl lives in Rome.
    Ada lives in Paris. | Ada works at Acme.
    Ada lives in Paris. | Ada's boss lives in Rome.
    Ada is in Paris. | Ada is a nurse.
    Ada is a nurse. | Ada is a vegetarian.
    Ada is allergic to nuts. | Ada is learning Dutch.
    Ada likes jazz. | Ada likes sushi.
    Ada has a dog. | Ada has a piano.
    Ada ran 5 km on 3 May 2024. | Ada bought 5 hens on 3 May 2024.
    Ada's sister is a nurse. | Ada's sister plays chess.
    Ada's sister is a nurse. | Ada's brother is a nurse.
    Karl keeps bees. | Karl speaks Dutch.
"""


@pytest.mark.parametrize(
    ("pair", "is_related"),
    [
        (line.strip(), pairs is RELATED)
        for pairs in (RELATED, UNRELATED)
        for line in pairs.strip().splitlines()
    ],
)
def test_which_facts_may_revise_each_other(pair, is_related):
    one, other = pair.split(" | ")
    assert may_revise(one, other, "Ada") == may_revise(other, one, "Ada") == is_related
