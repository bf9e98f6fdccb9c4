"""Signals apart from the topic: what kind of question it is, who spoke, how, and when."""

import numpy as np

from memory_adapters.engine.ranking.shortlist import AFTER, BEFORE, OWN, Shortlist, Signals
from memory_adapters.language.english import dates
from memory_adapters.language.english.traits import COUNTED

_MONTHS_AHEAD_IN_A_MEMORY = 5
_MAX_MEMORIES_FITTED_ON = 30_000
_ENDS_ASKING = COUNTED.index("ends_asking")


def request(shortlist: Shortlist) -> Signals:
    """These are the same for all candidates. They change how much the others count."""
    question, topic = shortlist.question, shortlist.topic
    for name, is_set in question.cues.items():
        yield f"request.{name}", is_set
    named = np.count_nonzero(topic.named)
    yield "request.names_speaker", named > 0
    yield "request.names_speakers", named > 1
    is_personal = named or question.cues["about_me"] or question.cues["about_someone"]
    yield "request.is_about_the_world", question.cues["is_question"] and not is_personal
    yield "request.names_date", bool(question.periods)
    yield "request.is_vague", topic.is_vague
    yield "request.terms", np.log1p(np.count_nonzero(topic.telling))
    yield "request.unknown_terms", topic.weights @ [not len(each) for each, _ in topic.postings]
    yield "request.unknown_name", topic.has_unknown_name
    yield "request.memories", np.log(min(len(shortlist.corpus.live), _MAX_MEMORIES_FITTED_ON))


def speaker(shortlist: Shortlist) -> Signals:
    topic, speakers, cues = shortlist.topic, shortlist.speakers, shortlist.question.cues
    named, is_assistant = topic.named[speakers], topic.is_assistant[speakers]
    yield "speaker.named", named
    yield "speaker.not_named", ~named & topic.named.any()
    yield "speaker.user", topic.is_user[speakers]
    yield "speaker.assistant", is_assistant
    yield "speaker.assistant_asked_for", is_assistant & cues["asks_what_you_said"]
    yield "speaker.assistant_in_summary", is_assistant & cues["asks_summary"]


def form(shortlist: Shortlist) -> Signals:
    corpus, positions, cues = shortlist.corpus, shortlist.positions, shortlist.question.cues
    logs = np.log1p(corpus["traits"]["counts"][positions].T, dtype=np.float64)
    counts = dict(zip(COUNTED, logs, strict=True))
    for name, values in counts.items():
        yield f"form.{name}", values
    lengths = corpus["length"][positions]
    yield "form.length", np.log1p(np.minimum(lengths, 600))
    yield "form.relative_length", np.log((lengths + 1) / shortlist.scan.usual_length).clip(-3, 3)
    instructs = corpus["instructs"][positions] & ~shortlist.topic.is_assistant[shortlist.speakers]
    yield "form.instruction", instructs
    yield "form.instruction_for_advice", instructs & cues["asks_advice"]
    yield "form.wish_for_advice", (counts["wishes"] > 0) & cues["asks_advice"]
    yield "form.liking_for_advice", (counts["liking"] > 0) & cues["asks_advice"]
    yield "form.numbers_asked_for", counts["numbers"] * cues["asks_amount"]
    yield "form.denial_asked_for", (counts["denial"] > 0) & cues["asks_whether"]
    yield "time.words_asked_for", (counts["time"] > 0) & cues["asks_when"]


def place(shortlist: Shortlist) -> Signals:
    together, before = shortlist.together, shortlist.around[:, BEFORE]
    answers = shortlist.corpus["traits"]["counts"][before, _ENDS_ASKING] * together[:, BEFORE]
    yield "conversation.is_turn", shortlist.is_turn
    yield "conversation.answers", answers
    yield "conversation.answers_the_words", answers * shortlist.scan.words[before]
    yield "conversation.opens", together[:, AFTER] & ~together[:, BEFORE]
    yield "conversation.turns_before", together[:, :OWN].sum(axis=1) / OWN
    yield "conversation.turns_after", together[:, AFTER:].sum(axis=1) / OWN


def time(shortlist: Shortlist) -> Signals:
    mentions = shortlist.corpus["traits"]["mentions"][shortlist.positions]
    is_dated, days = mentions["unit"][:, 0] > 0, shortlist.days
    yield "form.dated", is_dated
    yield "time.date_asked_for", is_dated & shortlist.question.cues["asks_when"]
    said_in, said_near, said_after, tells_of = np.zeros((4, len(days)))
    if periods := shortlist.question.periods:
        firsts, lasts = np.array(periods).T[:, :, None]
        distance = np.maximum(np.maximum(firsts - days, days - lasts), 0).min(axis=0)
        said_in, said_near = distance == 0, 1 / (1 + distance / 3)
        said_after = (days > lasts).any(axis=0) / (1 + distance / 14)
        for row in np.flatnonzero(is_dated):
            tells_of[row] = _overlap(mentions[row].tolist(), int(days[row]), periods)
    yield "time.said_in_period", said_in
    yield "time.said_near_period", said_near
    yield "time.said_after_period", said_after
    yield "time.tells_of_period", tells_of
    yield "time.tells_of_another", said_near * is_dated * (tells_of == 0)
    yield "time.in_period", np.maximum(said_in, tells_of)


def _overlap(mentions: list[tuple[int, ...]], said_on: int, periods: list[dates.Days]) -> float:
    """How well a date in a memory fits a period asked for: 1 if it lies within."""
    best = 0.0
    for mention in map(dates.Mention._make, mentions):
        if mention.unit:
            told = dates.resolve(mention, said_on, months_ahead=_MONTHS_AHEAD_IN_A_MEMORY)
            for asked in periods:
                common = min(told.last, asked.last) - max(told.first, asked.first) + 1
                best = max(best, (max(common, 0) / (told.last - told.first + 1)) ** 0.25)
    return best
