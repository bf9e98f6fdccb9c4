"""LangGraph's durable local store, `SqliteStore`, with its vector index."""

import sqlite3
from uuid import uuid4

from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from benchmarks.speed.model import WIDTH
from benchmarks.speed.systems import TOP_K, USER

if not hasattr(sqlite3.Connection, "enable_load_extension"):  # It needs sqlite-vec.
    import pysqlite3 as sqlite3


class System:
    def __init__(self, location, model):
        def embed(texts):
            return [vector.tolist() for vector in model.embed(texts)]

        # As `SqliteStore.from_conn_string` connects.
        connection = sqlite3.connect(
            f"{location}/store.db", check_same_thread=False, isolation_level=None
        )
        index = {"dims": WIDTH, "embed": embed, "fields": ["content"]}
        self._store = SqliteStore(connection, index=index)
        self._store.setup()

    def add(self, turns):
        self._store.batch([PutOp((USER,), uuid4().hex, turn) for turn in turns])

    def store(self, turn):
        self._store.put((USER,), uuid4().hex, turn)

    def search(self, question):
        found = self._store.search((USER,), query=question, limit=TOP_K)
        return [item.value["content"] for item in found]
