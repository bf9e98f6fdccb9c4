"""The conversations that weights are fitted on, and the ways in which each is varied."""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.fit.plain_pairs import plain_pairs
from memory_adapters.bench.dataset import Conversation, Item, Question
from memory_adapters.bench.readers import cases, read_conversations
from memory_adapters.bench.readers.plain_use import OFF_TOPIC, off_topic_questions

DATA = Path(__file__).with_name("data")
PAIRS, PLAIN_PAIRS = "Pairs", "Plain pairs"
ALONE, AMONG_OTHERS, MUCH_USED = "alone", "as published", "much used"

_PAIRS_IN_A_NAMESPACE, _HAYSTACKS_POOLED = 16, 5
_START = datetime(2025, 1, 6, 9, tzinfo=UTC)
_TEMPLATES = (
    "You are a helpful assistant for our customers. Answer politely and briefly, and use what you "
    "know about the person where it helps. If you are not sure of something, say so. Message: {}",
    "{}\nWork step by step. Check your result before you give it, and list any assumptions that "
    "you had to make. The expected output is a short answer in plain text, with no preamble.",
    "Sorry in advance for the long message, it has been one of those weeks and I am typing this on "
    "the bus with one hand. {} No rush at all, whenever you get a moment is fine.",
)


def labelled_lines(name: str) -> list[list[str]]:
    lines = (DATA / name).read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def read_pairs() -> list[dict[str, str]]:
    return json.loads((DATA / "pairs.json").read_bytes())


def off_topic() -> list[Question]:
    own = [
        Question(text=t, kind=OFF_TOPIC, answerable=False)
        for (t,) in labelled_lines("off_topic.txt")
    ]
    return off_topic_questions() + own


def everyday(chats: Sequence[Sequence[Item]]) -> Iterator[tuple[str, Conversation]]:
    """Each case three times, with the name of the variation."""
    found = list(read_conversations(DATA / "cases.json"))
    english = [each for each in found if each.dataset == cases.EVERYDAY]
    for case in found:
        others = english if case.dataset == cases.EVERYDAY else found[:18]
        yield ALONE, case
        yield AMONG_OTHERS, cases.among_others(case, others, chats)
        yield MUCH_USED, _much_used(cases.among_others(case, others, chats, seed=1))


def _much_used(case: Conversation) -> Conversation:
    """As an adapter leaves it: with old questions and empty replies. Some messages are padded."""
    chance = random.Random(case.name)
    acts = labelled_lines("acts.tsv")
    replies = [text for label, text in acts if label == "boilerplate" and text.isascii()]
    greetings = [text for label, text in acts if label == "smalltalk"]
    start, end = case.items[0]["at"], case.items[-1]["at"]
    added: list[Item] = []
    for number, question in enumerate(chance.sample(case.questions, len(case.questions) // 2)):
        when = {"session": f"asked {number}", "at": start + (end - start) * chance.random()}
        wording = chance.choice(["{}", "{}", "quick one, {}", "{} thanks"]).format(question.text)
        added.append({"content": wording, "speaker": "user", **when})
        added.append({"content": chance.choice(replies), "speaker": "assistant", **when})
    case = cases.with_turns(case, added)
    questions = [
        replace(each, text=chance.choice(_TEMPLATES).format(each.text))
        if not each.history and each.evidence and chance.random() < 0.25
        else each
        for each in case.questions
    ]
    for text in chance.sample(greetings, 3):
        questions.append(replace(questions[0], **_NO_EVIDENCE, text=text, kind="nothing"))
    return replace(case, questions=questions)


_NO_EVIDENCE = {
    "answerable": False,
    "history": (),
    **dict.fromkeys(("evidence", "stale", "current"), frozenset()),
}


def with_shared_filler(haystacks: Sequence[Conversation]) -> Iterator[Conversation]:
    """LongMemEval at a tenth of the cost of embedding it. Each question keeps the sessions that
    hold its evidence, and its others are drawn from those of the first few questions."""
    pool = [
        session
        for each in haystacks[:_HAYSTACKS_POOLED]
        for session, is_filler in _sessions(each)
        if is_filler
    ]
    yield from haystacks[:_HAYSTACKS_POOLED]
    for haystack in haystacks[_HAYSTACKS_POOLED:]:
        sessions = list(_sessions(haystack))
        drawn = random.Random(haystack.name).sample(pool, len(sessions))
        items: list[Item] = []
        for (session, is_filler), other in zip(sessions, drawn, strict=True):
            when = {name: session[0][name] for name in ("at", "session")}
            items += [each | when for each in other] if is_filler else session
        yield cases.with_items(haystack, items)


def _sessions(haystack: Conversation) -> Iterator[tuple[list[Item], bool]]:
    """Each, with whether it holds no evidence."""
    cited = {
        haystack.items[place]["session"]
        for each in haystack.questions
        for place in each.evidence | each.stale
    }
    return ((own, own[0]["session"] not in cited) for own in cases.sessions_of(haystack.items))


def pair_namespaces() -> Iterator[Conversation]:
    """A few pairs share a namespace, and each is asked about."""
    pairs = read_pairs()
    pairs = random.Random(0).sample(pairs, len(pairs))
    for number, start in enumerate(range(0, len(pairs), _PAIRS_IN_A_NAMESPACE)):
        yield _of_pairs(PAIRS, str(start), pairs[start : start + _PAIRS_IN_A_NAMESPACE], number)
    for number, group in enumerate(plain_pairs()):
        yield _of_pairs(PLAIN_PAIRS, f"set {number}", group, number // 2)


def _of_pairs(
    dataset: str, name: str, pairs: Sequence[dict[str, str]], number: int
) -> Conversation:
    speaker = "user" if number % 2 else None
    items = [
        {"content": text, "speaker": speaker, "at": _START + timedelta(days=3 * place)}
        for place, text in enumerate(pair[part] for part in ("earlier", "later") for pair in pairs)
    ]
    questions = []
    for place, pair in enumerate(pairs):
        earlier, later = frozenset([place]), frozenset([len(pairs) + place])
        cited = {"evidence": later, "current": later, "stale": earlier}
        cited = cited if pair["relation"] == "revises" else {"evidence": earlier}
        questions.append(Question(text=pair["question"], kind=pair["relation"], **cited))
    return Conversation(dataset=dataset, name=name, items=items, questions=questions)
