import pytest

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
