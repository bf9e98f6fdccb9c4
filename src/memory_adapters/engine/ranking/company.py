"""Evidence comes in company: beside the leading candidates, or saying something like them."""

from collections.abc import Mapping

import numpy as np

from memory_adapters.engine.index.vectors import Directions
from memory_adapters.engine.ranking.shortlist import (
    AFTER,
    NEIGHBOURS,
    OWN,
    Shortlist,
    Signal,
    Signals,
    Values,
)

_LEADERS = 16
_WIDEST_GAP = 100
# A plain sum of the main signals says who leads.
_LEAD = {
    "words.bm25": 3.0,
    "words.share_with_instances": 1.5,
    "meaning.standard": 1.0,
    "tokens.mean": 10.0,
    "speaker.named": 2.0,
    "speaker.assistant": -1.5,
    "time.said_near_period": 1.0,
    "time.in_period": 1.0,
}


def company(shortlist: Shortlist, known: Mapping[str, Signal]) -> Signals:
    lead = np.zeros(len(shortlist.positions))
    for name, weight in _LEAD.items():
        lead += weight * known.get(name, 0.0)
    gaps = np.minimum(lead.max() - lead, _WIDEST_GAP).round(6)
    strength, is_turn = np.exp(-gaps / 3), shortlist.is_turn
    cues = shortlist.question.cues
    is_wide = cues["asks_summary"] or cues["asks_order"]
    group = "meaning" if shortlist.question.width else "words"
    yield f"{group}.lead", strength
    yield f"{group}.lead_in_overview", strength * is_wide
    yield f"{group}.behind", np.log1p(np.sort(gaps).searchsorted(gaps))

    around = np.append(strength, 0)[shortlist.rows_around]
    for name, column in NEIGHBOURS.items():
        yield f"conversation.lead_{name}", around[:, column]
    yield "conversation.lead_earlier", around[:, :OWN].max(axis=1)
    yield "conversation.lead_later", around[:, AFTER:].max(axis=1)

    # A sitting is one day of a session. An overview wants the best turn of each.
    sessions = shortlist.corpus["session"][shortlist.positions].astype(np.int64)
    sittings = _numbered((sessions << 32) + shortlist.days)
    starts = (sittings * len(gaps) + _numbered(shortlist.speakers)) * (2.0 * _WIDEST_GAP)
    in_order = np.sort(starts + gaps)
    behind = (
        np.log1p(in_order.searchsorted(starts + gaps) - in_order.searchsorted(starts)) * is_turn
    )
    yield "conversation.behind_in_session", behind
    yield "conversation.behind_in_overview", behind * is_wide

    leaders = np.argsort(-gaps, kind="stable")[-_LEADERS:]
    strengths = strength[leaders, None]
    shares = strength[leaders] ** 2 / (strength[leaders] ** 2).sum()
    same = (sittings == sittings[leaders, None]) & is_turn
    yield "conversation.session_lead", (same * strengths).max(axis=0)
    yield "conversation.session_share", shares @ same
    if shortlist.question.width:
        alike, typical = _likeness(shortlist.directions, leaders)
        weighted = alike * strengths
        is_earlier = (shortlist.positions[leaders, None] < shortlist.positions) & is_turn
        yield "related.to_all", typical * is_turn
        yield "related.to_leaders", shares @ alike
        yield "related.to_one_leader", weighted.max(axis=0)
        yield "related.to_other_session", (weighted * ~same).max(axis=0)
        yield "related.to_earlier_leader", (weighted * is_earlier).max(axis=0)


def _numbered(values: Values) -> Values:
    """Small numbers that are equal where the values are."""
    return np.sort(values).searchsorted(values)


def _likeness(directions: Directions, leaders: Values) -> tuple[Values, Values]:
    """Cosines with the leaders, apart from what all candidates share; and how typical each is."""
    products = directions.take(leaders).cosines(directions)
    typical = directions.mean_cosines()
    usual = typical.mean()
    lengths = np.sqrt(np.maximum(1 - 2 * typical + usual, 0)) + 1e-3
    alike = (products - typical[leaders, None] - typical + usual) / lengths
    alike /= lengths[leaders, None]
    alike[products > 0.995] = 0  # Neither a memory nor its copy vouches for it.
    return alike, typical - usual
