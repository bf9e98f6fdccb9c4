"""The public `Backend` protocol on the local engine."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from memory_adapters.backends.local.caller import Caller
from memory_adapters.core.clock import from_micros
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Hit, Memory, Query
from memory_adapters.engine.derived import search as derived_search
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL
from memory_adapters.engine.embedding.onnx_encoder import OnnxEncoder
from memory_adapters.engine.ranking.question import Question, analyse
from memory_adapters.engine.ranking.reader import Reader, Sources
from memory_adapters.engine.standing import standing_facts
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import erasure, versions
from memory_adapters.engine.tables.access import once
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.language.languages import ENGLISH
from memory_adapters.protocols.blocks import BlockQuery, Candidate

_log = logging.getLogger("memory_adapters")
_Hit = TypeVar("_Hit", bound=Hit)


class Basics(Caller):
    def add(self, memories: Sequence[Memory]) -> list[Memory]:
        items, width = self._prepare(memories)
        self._advise_multilingual(entry.language for _, entry in items)
        with self._writing() as spaces:
            names = {each: spaces.resolve(each) for each in {m.namespace for m in memories}}
            positions = defaultdict(list)
            for position, memory in enumerate(memories):
                positions[names[memory.namespace]].append(position)
            # Locked in one order, so that two batches cannot wait on each other.
            groups = [(spaces.lock_name(name), positions[name]) for name in sorted(positions)]

            def add_to(space: Space, own: list[int]) -> list[tuple[str, int, int]]:
                return self._add(spaces.transaction, space, [items[each] for each in own], width)

            added = once(
                spaces.transaction, self.access, lambda: [add_to(*group) for group in groups]
            )
        stored = [memory for memory, _ in items]
        for (space, own), identities in zip(groups, added, strict=True):
            for position, (id, version, at) in zip(own, identities, strict=True):
                assigned = {"id": id, "version": version, "at": from_micros(at)}
                stored[position] = stored[position].model_copy(
                    update=assigned | {"namespace": space.namespace}
                )
        return stored

    def search(self, query: Query) -> list[Hit]:
        return self._answer(self._analyse(query, None), derived_search.search)

    def needs(self, query: BlockQuery) -> list[Candidate]:
        return self._answer(self._analyse(query, query.history), derived_search.needs)

    def standing_facts(self, namespaces: Sequence[Namespace]) -> list[Hit]:
        def find(transaction: Transaction, sources: Sources, question: Question) -> list[Hit]:
            return standing_facts(Reader(transaction, sources, None, question.model))

        query = Query(text="standing facts", namespaces=namespaces, derived=False)
        return self._answer(self._analyse(query, None), find)

    def _answer(
        self, question: Question, find: Callable[[Transaction, Sources, Question], list[_Hit]]
    ) -> list[_Hit]:
        self._advise_multilingual([question.words.language])
        with self._reading() as spaces:
            transaction, width = spaces.transaction, question.width
            found = derived_search.find_spaces(spaces, question.query)
            encoders.require_same(encoders.read_built_with(transaction), self.encoder.name, width)
            with self.engine.indexes.lend(transaction, found, width) as sources:
                hits = find(transaction, sources, question) if sources else []
            return [self._without_withdrawn_authority(spaces, hit) for hit in hits]

    def _advise_multilingual(self, languages: Iterable[str]) -> None:
        if self.encoder.name != DEFAULT_MODEL or self.engine.has_advised_multilingual:
            return
        if any(language != ENGLISH for language in languages):
            self.engine.has_advised_multilingual = True
            _log.warning(
                "The default model reads only English, so text in other languages is matched by "
                'words alone. To match it by meaning, use embedder="multilingual"; for a database '
                "that exists, run `memory-adapters reindex --embedder multilingual`."
            )

    def _without_withdrawn_authority(self, spaces: Spaces, hit: _Hit) -> _Hit:
        """A model must not be told that a memory may justify what the gate would refuse."""
        if not versions.is_withdrawn(spaces.transaction, self.access, hit.memory):
            return hit
        memory = hit.memory.model_copy(update={"action_scope": frozenset()})
        return hit.model_copy(update={"memory": memory})

    def _analyse(self, query: Query, history: Sequence[str] | None) -> Question:
        """While the model loads, which frees the interpreter, another thread reads the indexes."""
        if not isinstance(self.encoder, OnnxEncoder) or self.encoder.is_loaded:
            return analyse(query, self.encoder, history)
        with ThreadPoolExecutor(1) as beside:
            with suppress(RuntimeError):  # No thread starts once the interpreter is exiting.
                beside.submit(self._load_indexes, query)  # If it fails, so will the search.
            return analyse(query, self.encoder, history)

    def _load_indexes(self, query: Query) -> None:
        with self._reading() as spaces:
            if built_with := encoders.read_built_with(spaces.transaction):
                found = derived_search.find_spaces(spaces, query)
                with self.engine.indexes.lend(spaces.transaction, found, built_with.width):
                    pass

    def forget(self, namespace: Namespace) -> None:
        self._forget(namespace, children=False)

    def _forget(self, namespace: Namespace, *, children: bool) -> None:
        self._restructure(
            lambda spaces: erasure.forget(spaces, spaces.resolve(namespace), children=children)
        )
        self.engine.database.scrub()
