"""The words with which English says that something has changed, or only seems to."""

import re

from memory_adapters.language.english.vocabulary import any_phrase

MARKERS = {
    "replaced": any_phrase(
        r"""moved switch\w* chang\w+ swapped replac\w+ traded upgraded downgraded migrat\w+ renamed
        rescheduled postponed pushed extended raised lowered bumped increased reduced dropped cut
        updated instead t(?:ook|aken|akes)_over relocated promoted transferred (?:up|down)_to"""
    ),
    "ended": any_phrase(
        r"""no_longer any_?more no_more quit stopped sold cancell?ed left ended finished over gone
        g[ai]ven?_up split_up broke_up closed retired died passed_away ditched scrapped rid_of
        off"""
    ),
    "now": any_phrase("now nowadays these_days from_now as_of going_forward since new"),
    "corrected": any_phrase(
        "actually oops sorry correction meant wait scratch make_that turns_out"
    ),
    "unreal": any_phrase(
        r"""if would could might maybe should thinking considered considering almost nearly dream\w*
        wish hop\w+ wants? applied plan\w* someday one_day lol \w+'d tempted wonder\w*"""
    ),
    "added": any_phrase("also too another second as_well in_addition both plus extra other"),
    "kept": any_phrase(r"still kept same always again stay\w* stuck"),
    "passing": any_phrase(
        r"""once tonight yesterday last_night for_(?:a|the)_(?:day|week|weekend|night) borrowed
        rented tried visit\w* skipped watched went sometimes"""
    ),
    "former": any_phrase(r"used_to back_(?:in|then|when) as_a years_ago grew_up in_(?:19|20)\d\d"),
    "denied": any_phrase(r"not never no \w+n['’]?t"),
    "first_person": any_phrase("i we im ive"),
    "relative": any_phrase(
        r"""(?:my|our|his|her)_(?:\w+_)?(?:friend|colleague|neighbou?r|sister|brother|mum|mom|mother|dad
        |father|wife|husband|partner|son|daughter|cousin|boss|parents)""".replace("\n        ", "")
    ),
}
"""Each is searched for in a text's lower case."""

REQUEST = re.compile(
    r"""^\W*(?:(?:please|pls|ok|okay|hey|hi|so|now|just|and|sorry)\W+)*(?:
        (?:can|could|would|will|do)\ you | what\w* | where | when | which | who | how
        | i\ (?:need|want|forg[eo]t|(?:can|do)\S*t\ (?:remember|recall))
        | (?:tell|give|show|send|text|email|remind|confirm|check|verify|read|repeat|list|find|look
            |share|get|fetch|say|print|display|recall)\ (?:\w+\ )?(?:me|us|my|our|the|if|whether)
    )\b""",
    re.X,
)
"""The opening, in lower case, of a question that has no question mark."""
