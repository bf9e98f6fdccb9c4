"""Many small namespaces in one database, beside one of them in a database of its own."""

from contextlib import contextmanager
from itertools import cycle

from benchmarks.speed.contestants import OURS
from benchmarks.speed.stores import DISTINCT, user
from benchmarks.speed.timing import milliseconds, print_table, searching, take_turns
from memory_adapters import Client

MEMORIES_EACH = 100


def _namespaces(count):
    """Each has the next hundred turns, so every 200th holds the same as the first."""
    starts = cycle(range(0, DISTINCT, MEMORIES_EACH))
    return {user(n): range(start, start + MEMORIES_EACH) for n, start in zip(range(count), starts)}  # noqa: B905


@contextmanager
def _on_sqlite(stores, options):
    yield [
        stores.ours(f"{count}-users", lambda folder, n=count: stores.fill(folder, _namespaces(n)))
        for count in (options.namespaces, 1)
    ]


@contextmanager
def _on_postgres(stores, options):
    if options.postgres:
        yield _filled(stores, options, options.postgres)
        return
    from tests.support.postgres import PostgresServer

    with PostgresServer() as server:
        yield _filled(stores, options, [server.url(server.new_database()) for _ in range(2)])


def _filled(stores, options, urls):
    for url, count in zip(urls, (options.namespaces, 1), strict=True):
        with Client(backend=url, user_id=user(count - 1)) as last:
            if not last.count():
                stores.fill(url, _namespaces(count))
    return urls


DATABASES = {"SQLite": _on_sqlite, "PostgreSQL": _on_postgres}


def crowd(stores, options):
    """Searches every namespace once, and then those that hold the same as the lone one."""
    questions = stores.turns.questions(about_first=MEMORIES_EACH)
    twins = [user(n) for n in range(0, options.namespaces, DISTINCT // MEMORIES_EACH)]
    rows = []
    for name in options.databases:
        with (
            DATABASES[name](stores, options) as (crowded, lone),
            stores.worker(OURS, crowded) as many,
            stores.worker(OURS, lone) as one,
        ):
            firsts = [
                many.time("search", question, user(n))
                for n, question in zip(range(options.namespaces), cycle(questions))
            ]
            for twin in twins:
                many.time("search", questions[0], twin)
            players = {
                "many": lambda n, question: many.time("search", question, twins[n % len(twins)]),
                "one": searching(one, user(0)),
            }
            times = take_turns(players, questions[: options.questions])
            among, alone = milliseconds(times["many"]), milliseconds(times["one"])
            rows.append(
                [name, many.peak_megabytes(), alone, among, among / alone, milliseconds(firsts)]
            )
    title = f"{options.namespaces * MEMORIES_EACH:,} memories in {options.namespaces:,} namespaces"
    columns = ["Peak resident, MB", "p50 alone, ms", "p50 among all, ms", "Ratio"]
    print_table([title, *columns, "p50 of a namespace's first query, ms"], rows)
