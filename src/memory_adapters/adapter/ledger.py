"""The record of which turns of a conversation are saved, and how a new copy of it differs.

Callers send a conversation whole, trimmed, summarised or one exchange at a time. Where a rewind
and a trim would look the same, nothing is withdrawn.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from memory_adapters.adapter.messages import Message
from memory_adapters.client.scope import Scope, ledger_prefix
from memory_adapters.core.speakers import ASSISTANT, USER
from memory_adapters.errors import Unsupported
from memory_adapters.language.english.vocabulary import is_a_nudge
from memory_adapters.language.words import read_words
from memory_adapters.protocols.messages import Span, StateBatch

Rewound = Callable[[list[str]], Collection[str]]
"""Given the ids of saved messages that a conversation now lacks, gives those that were undone."""

_FORMAT = 1
_MIN_ENTRIES_KEPT = 400


def never_rewound(ids: list[str]) -> Collection[str]:
    """A `Rewound` for a conversation that only grows, or starts again."""
    return ()


class Entry(NamedTuple):
    digest: str
    role: str | None
    message_id: str | None
    memory_id: str | None
    """None for a turn that was seen and not stored."""
    history: int
    """How many turns came before it in the call that saved it."""


@dataclass
class Difference:
    turns: list[Message]
    places: list[int | None]
    """Each turn's place in the ledger, or None if it is not there."""
    abandoned: set[int]
    """The places of the turns that were edited, regenerated or rewound."""
    edited: dict[int, int]
    """For each turn that is an edit, the place of the entry that it replaces."""


def _digest(value: object, size: int) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=size).hexdigest()


def digest_of(turn: Message) -> str:
    # So short that a secret which a filter removed cannot be worked out from it.
    return _digest((turn.speaker, turn.text.strip()), 4)


def _has_history(turns: Sequence[Message] | Sequence[Entry]) -> bool:
    """Whether they are more than one exchange."""
    return (ASSISTANT, USER) in pairwise(turn.role for turn in turns)


class Ledger:
    """One session's entries, as read at one moment. It holds digests and ids, and no text."""

    def __init__(self, scope: Scope, session: str | None) -> None:
        self._has_session = session is not None
        self._state = scope.bookkeeping()
        # A key for each namespace, or `alias` would refuse two users with one session name.
        self._key = ledger_prefix(session) + _digest(scope.namespace, 8).encode()
        found = dict(self._state.read([Span.under(ledger_prefix(session))])[0])
        self._stored = found.get(self._key)
        value = self._stored or next(iter(found.values()), None)
        version, entries = json.loads(value) if value else (_FORMAT, [])
        if version != _FORMAT:
            raise Unsupported("A later version of memory_adapters saved this session; upgrade.")
        self.entries = [Entry(*entry) for entry in entries]

    def compare(self, messages: Sequence[Message], rewound: Rewound | None) -> Difference:
        """With `rewound`, the messages' ids tell them apart; without it, their words and order."""
        spoken = [n for n, message in enumerate(messages) if message.role and message.text.strip()]
        turns = [messages[n] for n in spoken]
        if rewound and all(turn.id for turn in turns):
            return self._compare_ids(turns, rewound)
        places = self._align(turns)
        difference = Difference(turns, places, set(), {})
        last = max((n for n, place in enumerate(places) if place is not None), default=None)
        if last is None or not self._has_session or rewound:
            return difference
        for n, (before, own, after) in enumerate(zip(places, places[1:], places[2:], strict=False)):
            if own is None and before is not None and after == before + 2:
                difference.abandoned.add(before + 1)
                difference.edited[n + 1] = before + 1
        fork = (places[last] or 0) + 1
        # With nothing new, only a question that waits for its reply says what is to be replaced.
        next_role = turns[last + 1].role if turns[last + 1 :] else None
        next_role = next_role or (ASSISTANT if turns[last].role == USER else None)
        if (
            self._was_sent_with_the_rest(fork - 1)
            # Conversations that share only a history which was never stored are not branches.
            and any(self.entries[place].memory_id for place in places if place is not None)
            and [entry.role for entry in self.entries[fork : fork + 1]] == [next_role]
            # With only the opening in common, this may be the same chat begun afresh.
            and (fork > 1 or not _has_history(self.entries))
            and not any(message.is_summary for message in messages[spoken[last] :])
        ):
            difference.abandoned.update(range(fork, len(self.entries)))
        return difference

    def _compare_ids(self, turns: list[Message], rewound: Rewound) -> Difference:
        by_id = {entry.message_id: place for place, entry in enumerate(self.entries)}
        difference = Difference(turns, [by_id.get(turn.id) for turn in turns], set(), {})
        last = max((place for place in difference.places if place is not None), default=-1)
        for n, (turn, place) in enumerate(zip(turns, difference.places, strict=True)):
            if place is not None and self.entries[place].digest != digest_of(turn):
                difference.places[n] = None
                difference.abandoned.add(place)
                difference.edited[n] = place
        if missing := [id for entry in self.entries[last + 1 :] if (id := entry.message_id)]:
            difference.abandoned.update(by_id[id] for id in rewound(missing))
        return difference

    def _align(self, turns: Sequence[Message]) -> list[int | None]:
        """Find the turns in the ledger, in order, by the longest runs that both have."""
        digests, known = [*map(digest_of, turns)], [entry.digest for entry in self.entries]
        starts = defaultdict(list)
        for place, digest in enumerate(known):
            starts[digest].append(place)
        has_history = _has_history(turns)
        places: list[int | None] = []
        floor = 0
        while (n := len(places)) < len(turns):
            best = range(0)
            for start in starts[digests[n]]:
                if start < floor or len(known) - start < len(best):
                    continue
                end, limit = start, min(len(known), start + len(turns) - n)
                while end < limit and known[end] == digests[n + end - start]:
                    end += 1
                # One turn proves little, as "yes" and "Noted." recur; nor does one exchange.
                is_tail = end == len(known) and (n == 0 or turns[n].role == USER)
                is_opening = n == start == 0 and self._has_session
                if end - start >= len(best) and (
                    is_tail
                    or (has_history and end - start > 1)
                    or (is_opening and (has_history or self._starts_over(turns, end)))
                ):
                    best = range(start, end)
            places += best or [None]
            floor = best.stop or floor
        return places

    def _starts_over(self, turns: Sequence[Message], shared: int) -> bool:
        """Whether one exchange, whose first `shared` turns open the ledger, is the same chat."""
        # A "next" or a "yes" that is said twice asks for two things.
        asks_for_more = is_a_nudge(read_words(turns[0].text).words)
        is_regenerated = not (asks_for_more or _has_history(self.entries))
        is_trimmed = [turn.role for turn in turns[:2]] == [USER, USER]
        return self._was_sent_with_the_rest(0) and (shared > 1 or is_regenerated or is_trimmed)

    def was_stored(self, place: int | None) -> bool:
        return place is not None and self.entries[place].memory_id is not None

    def _was_sent_with_the_rest(self, place: int) -> bool:
        """Whether the call that saved the last entry also held this one."""
        return len(self.entries) - 1 - self.entries[-1].history <= place

    def write(self, difference: Difference, memory_ids: dict[int, str]) -> bool:
        """Record the new turns and drop the abandoned. False if another writer came first."""
        before: dict[int, list[Entry]] = {}
        new: list[Entry] = []
        for n, (turn, place) in enumerate(zip(difference.turns, difference.places, strict=True)):
            if place is None:
                new.append(Entry(digest_of(turn), turn.role, turn.id, memory_ids.get(n), n))
            else:
                before[place], new = new, []
        entries = []
        for place, entry in enumerate(self.entries):
            entries += before.get(place, [])
            if place not in difference.abandoned:
                entries.append(entry)
        kept = [*entries, *new][-max(len(difference.turns), _MIN_ENTRIES_KEPT) :]
        value = json.dumps([_FORMAT, kept], separators=(",", ":")).encode()
        return self._state.write(
            StateBatch(expect=[(self._key, self._stored)], put=[(self._key, value)])
        )
