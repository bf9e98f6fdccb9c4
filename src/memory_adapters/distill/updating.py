"""Has the model compare candidates with similar items, and applies what it chooses."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace

from memory_adapters.core.derivation import MAX_ENDED, SAME_AS, Relation
from memory_adapters.core.derived_items import Item, Items
from memory_adapters.distill import grounding, prompts
from memory_adapters.distill.grounding import Candidate
from memory_adapters.distill.models import Model
from memory_adapters.distill.prompts import Call
from memory_adapters.distill.store import Store
from memory_adapters.language.english.attributes import may_revise
from memory_adapters.language.words import terms

_MAX_SIMILAR = 5
_MAX_SOURCES_JOINED = 10


class Update:
    """One step's candidates. Each may end one item of its own kind and speaker, and none other."""

    def __init__(
        self, store: Store, items: Items, candidates: Sequence[Candidate], dropped: Counter[str]
    ) -> None:
        self._store, self._items, self._dropped = store, items, dropped
        self._new = {each.id: Item.of(each.as_memory()) for each in candidates}
        self.added: dict[str, Candidate] = {}
        self.ended: set[str] = set()
        # A turn that is read again gives the same items, and these need no call.
        known = {_identity(item): id for id, item in items.by_id.items()}
        self.kept_as = {id: known.setdefault(_identity(new), id) for id, new in self._new.items()}
        """For each candidate's id, the item that says it: itself, or one that was there."""
        self._unseen = [each for each in candidates if self.kept_as[each.id] == each.id]

    def decide(self, model: Model, affords_a_call: Callable[[], bool]) -> None:
        unseen, calls = self._unseen, dict[str, Call]()
        similar = {each.id: self._similar_to(each, unseen[:n]) for n, each in enumerate(unseen)}
        there = {*self._new, *self._store.current(id for own in similar.values() for id in own)}
        waiting = [(id, left) for id, own in similar.items() if (left := _among(own, there))]
        # Some models make one tool call a reply. Each is then asked only as much as it answered.
        size = len(waiting)
        while waiting and (not calls or affords_a_call()):
            answered = self._ask(model, dict(waiting[:size]))
            calls, size = calls | answered, len(answered)
            waiting = [each for each in waiting if each[0] not in answered]
        self._dropped.update("comparison past the budget" for _ in waiting)
        for candidate in unseen:
            self._apply(candidate, calls.get(candidate.id))

    def _item(self, id: str) -> Item:
        return self._new.get(id) or self._items.by_id[id]

    def _similar_to(self, candidate: Candidate, earlier: Sequence[Candidate]) -> list[str]:
        own, relation = self._new[candidate.id], candidate.how.relation
        if candidate.how.stance in ("planned", "supposed") or _is_alias(relation):
            return []

        def is_comparable(item: Item) -> bool:
            other = item.how.relation
            return (
                (item.how.kind, item.memory.speaker) == (own.how.kind, own.memory.speaker)
                and self._items.holds(item)
                and not _is_alias(other)
                and not (
                    relation
                    and other
                    and self._entities(relation).isdisjoint(self._entities(other))
                )
            )

        words = set(terms(candidate.text))
        nearest = sorted(earlier, key=lambda each: len(words.intersection(terms(each.text))))[::-1]
        found = self._store.similar(candidate.text, own.memory.speaker)
        alike = self._same_subject_and_type(relation) if relation else []
        stored = _among([*alike, *found], self._items.by_id)
        return [
            id
            for ids in (stored, [each.id for each in nearest])
            for id in [id for id in ids if is_comparable(self._item(id))][:_MAX_SIMILAR]
        ]

    def _entities(self, relation: Relation) -> set[str]:
        return {self._items.entity(relation.subject), self._items.entity(relation.object)}

    def _same_subject_and_type(self, relation: Relation) -> list[str]:
        """Latest first, under any of the subject's names."""
        subject = self._items.entity(relation.subject)
        return [
            id
            for id, item in reversed(self._items.by_id.items())
            if (other := item.how.relation)
            and other.type == relation.type
            and self._items.entity(other.subject) == subject
        ]

    def _ask(self, model: Model, similar: Mapping[str, list[str]]) -> dict[str, Call]:
        """Each candidate's call, with real ids in the place of labels."""
        listed = dict.fromkeys(id for own in similar.values() for id in own)
        known = [id for id in listed if id not in similar]
        label = {id: f"k{n}" for n, id in enumerate(known, 1)}
        label |= {id: f"c{n}" for n, id in enumerate(similar, 1)}

        def shown(id: str) -> dict[str, object]:
            item = self._item(id)
            text = item.memory.content
            said = text if item.how.stance == "stated" else f"It is not so that: {text}"
            return {"id": label[id], "text": said, "date": prompts.day_of(item.memory)}

        new = [shown(id) | {"similar": [label[e] for e in own]} for id, own in similar.items()]
        reply = model.complete(prompts.to_update([*map(shown, known)], new), prompts.UPDATE_TOOLS)
        ids, calls = {name: id for id, name in label.items()}, dict[str, Call]()
        for call in prompts.calls_in(reply):
            arguments = call.arguments
            candidate, target = ids.get(arguments.candidate, ""), ids.get(arguments.id or "")
            if candidate not in similar:
                raise prompts.unknown_label("the candidate", arguments.candidate)
            if call.name != "ADD" and target not in similar[candidate]:
                raise prompts.unknown_label("the similar item", arguments.id)
            if candidate in calls:
                raise prompts.BadReply(f"The reply decides on {arguments.candidate} twice.")
            arguments.id = None if call.name == "ADD" else target
            calls[candidate] = call
        return calls

    def _apply(self, candidate: Candidate, call: Call | None) -> None:
        if call and (named := call.arguments.id):
            target = self._item(self.kept_as.get(named, named))
            speaker = prompts.speaker_of(target.memory)
            if not may_revise(candidate.text, target.memory.content, speaker):
                self._dropped["match with an unrelated item"] += 1
            elif call.name != "NOOP":
                if call.arguments.text and call.name == "UPDATE":
                    candidate = self._joined(candidate, target, call.arguments.text)
                candidate = self._ending(candidate, target)
            elif candidate.how.stance == "stated" and target.memory.id not in self.ended:
                self.kept_as[candidate.id] = target.memory.id
                return
        self.added[candidate.id] = candidate
        self._new[candidate.id] = Item.of(candidate.as_memory())

    def _ending(self, candidate: Candidate, target: Item) -> Candidate:
        """What was said later wins, whichever was read first."""
        change: dict[str, object]
        if candidate.at < target.at:
            change, ended = {"ended_by": target.memory.id}, candidate.id
        else:
            # What the target ended must stay ended if the target is erased, so it is listed too.
            ended = target.memory.id
            change = {"ends": (ended, *target.how.ends)[:MAX_ENDED]}
        self.ended.add(ended)
        return replace(candidate, how=candidate.how.model_copy(update=change))

    def _joined(self, candidate: Candidate, target: Item, text: str) -> Candidate:
        """The model's joined sentence rests on both, if they support it."""
        if candidate.how.relation or candidate.how.stance != "stated" or text == candidate.text:
            return candidate
        sources = tuple(dict.fromkeys([*candidate.how.sources, *target.how.sources]))
        current = self._store.current(source.id for source in sources)
        quoted = [(current.get(source.id), source.quote or "") for source in sources]
        passages = [
            grounding.passage_around(turn, turn.content.index(quote), len(quote))
            for turn, quote in quoted
            if turn and quote in turn.content
        ]
        if not len(passages) == len(sources) <= _MAX_SOURCES_JOINED or candidate.at < target.at:
            return candidate
        try:
            grounding.require_support(text, grounding.Evidence(passages))
        except grounding.Ungrounded as reason:
            self._dropped[str(reason)] += 1
            return candidate
        how = candidate.how.model_copy(update={"sources": sources})
        return replace(candidate, text=text, how=how, turns=[each.turn for each in passages])


def _identity(item: Item) -> tuple[str, ...]:
    return item.how.kind, item.how.sources[0].id, item.memory.content.casefold()


def _is_alias(relation: Relation | None) -> bool:
    return relation is not None and relation.type == SAME_AS


def _among(ids: Sequence[str], present: Container[str]) -> list[str]:
    return [id for id in dict.fromkeys(ids) if id in present]
