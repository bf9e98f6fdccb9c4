"""python -m benchmarks.faults [--kills 500] [--others 25] [--seed 1] [--database sqlite]"""

import argparse
import tempfile
from collections import Counter

from benchmarks.faults import rounds


def report(database, trial, plan):
    for name, fault, count in plan:
        tally = Counter()
        for _ in range(count):
            trial.round(fault, tally)
        struck = ", ".join(
            f"{what.split()[1]} {tally[what]}" for what in sorted(tally) if "struck" in what
        )
        cells = [
            database,
            name,
            count,
            tally["acknowledged"],
            tally["whole"],
            tally["absent"],
            struck,
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def on_sqlite(options):
    with tempfile.TemporaryDirectory() as folder:
        plan = [
            ("kill -9", rounds.kill(), options.kills),
            ("full disk", rounds.full_disk(), options.others),
            ("skewed clock", rounds.skewed_clock(), options.others),
            ("restore", rounds.sqlite_restore(f"{folder}/memory.db"), options.others),
        ]
        report("SQLite", rounds.Trial(f"{folder}/memory.db", options.seed), plan)


def on_postgres(options):
    from tests.support.pgbouncer import PGBOUNCER, pooled
    from tests.support.postgres import PostgresServer
    from tests.support.proxy import Proxy

    if not PGBOUNCER:
        raise SystemExit("Install pgbouncer first, as with: apt install pgbouncer")
    with PostgresServer() as server, server.empty_store() as url, Proxy(server.url()) as proxy:
        plan = [
            ("kill -9", rounds.kill(), options.kills),
            ("server crash", rounds.restart(server), options.others),
            ("skewed clock", rounds.skewed_clock(), options.others),
            ("restore", rounds.postgres_restore(server, url), options.others),
        ]
        report("PostgreSQL", rounds.Trial(url, options.seed), plan)
        plan = [
            (f"cut {when} the commit", rounds.cut(proxy, when), options.others)
            for when in ("before", "after")
        ]
        report("PostgreSQL", rounds.Trial(proxy.url, options.seed), plan)
        with pooled(server, server.url(server.new_database())) as pooled_url:
            plan = [("failover behind PgBouncer", rounds.failover(server), options.others)]
            report("PostgreSQL", rounds.Trial(pooled_url, options.seed), plan)


def main():
    databases = {"sqlite": on_sqlite, "postgres": on_postgres}
    parser = argparse.ArgumentParser(description="Stops with an error at the first broken promise.")
    parser.add_argument("--kills", type=int, default=500, help="rounds of kill -9")
    parser.add_argument("--others", type=int, default=25, help="rounds of each other fault")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=databases, help="default: both")
    options = parser.parse_args()
    print("| Database | Fault | Rounds | Writes acknowledged | Whole | Absent | Write struck |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for name in [options.database] if options.database else databases:
        databases[name](options)


if __name__ == "__main__":
    main()
