"""python -m benchmarks.speed TABLE LOCOMO [--work FOLDER]"""

import argparse
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.speed import crowd, tables
from benchmarks.speed.contestants import PEERS
from benchmarks.speed.stores import Stores
from benchmarks.speed.turns import Turns
from memory_adapters import MemoryAdaptersError

TABLES = {
    table.__name__: table
    for table in (tables.queries, tables.loop, tables.ingest, tables.start, crowd.crowd)
}


def parse():
    parser = argparse.ArgumentParser(
        usage=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add, peers = parser.add_argument, {each.name: each for each in PEERS}
    add("table", choices=[*TABLES, "all"])
    add("locomo", type=Path, help="LoCoMo's JSON file")
    work = user_cache_path("memory_adapters_speed")
    add("--work", type=Path, default=work, help="keeps the peers, embeddings and stores")
    add("--peers", nargs="*", choices=peers, default=list(peers), help="the peers to time")
    add("--sizes", type=int, nargs="+", default=[2_000, 20_000], help="memories, for all systems")
    add("--large", type=int, default=200_000, help="memories, for ours alone; 0 for no such run")
    add("--questions", type=int, default=305, help="of which the first 5 are not timed")
    add("--starts", type=int, default=5, help="new processes for each system")
    add("--plot", type=Path, help="a PNG file for the plot of `queries`")
    add("--namespaces", type=int, default=10_000, help="in `crowd`")
    databases = list(crowd.DATABASES)
    add("--databases", nargs="+", choices=databases, default=databases, help="in `crowd`")
    add("--postgres", nargs=2, metavar="URL", help="two scratch databases, not a temporary server")
    options = parser.parse_args()
    options.peers = [peers[name] for name in options.peers]
    return options


def main():
    options = parse()
    try:
        stores = Stores(Turns(options.locomo), options.work.resolve())
        for name in TABLES if options.table == "all" else [options.table]:
            TABLES[name](stores, options)
    except MemoryAdaptersError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
