"""Writes this version's databases, export and list of public names.

    python -m tests.compatibility.write_fixtures

Once a version is released, its folder never changes: every later version must pass on it.
"""

import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from memory_adapters.transfer import export_database
from tests.compatibility.everything import fill_database
from tests.compatibility.surface import public_surface
from tests.support.postgres import PostgresServer

VERSIONS = Path(__file__).with_name("versions")


def write_fixtures(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        database = str(Path(scratch, "memory.db"))
        # It opens this fixture and nothing else.
        (folder / "fixture-key.txt").write_text(fill_database(database))
        export_database(database, folder / "export.jsonl")
        with (
            closing(sqlite3.connect(database)) as source,
            closing(sqlite3.connect(folder / "database.sqlite")) as copy,
        ):
            source.backup(copy)
    (folder / "names.txt").write_text("".join(f"{line}\n" for line in public_surface()))
    write_postgres_fixture(folder, fill_database)


def write_postgres_fixture(folder, fill):
    with PostgresServer() as server, server.empty_store() as url:
        (folder / "postgres-key.txt").write_text(fill(url))
        options = ["--inserts", "--no-owner", "--no-privileges", "--no-comments"]
        dump = subprocess.check_output([server.programs / "pg_dump", *options, url], text=True)
    # Without psql's own commands and a setting that PostgreSQL 15 lacks, any client can run it.
    dump = re.sub(r"(?m)^(\\|--|SET transaction_timeout|$).*\n", "", dump)
    (folder / "database.postgres.sql").write_text(dump)


if __name__ == "__main__":
    write_fixtures(VERSIONS / version("memory_adapters"))
