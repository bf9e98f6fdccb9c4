import shutil

import pytest

from memory_adapters.transfer import import_database
from tests.compatibility.everything import check_database
from tests.compatibility.surface import public_surface
from tests.compatibility.write_fixtures import VERSIONS
from tests.support.postgres import run_sql


@pytest.fixture(params=sorted(VERSIONS.iterdir()), ids=lambda folder: folder.name)
def released(request):
    return request.param


def test_its_database_opens(released, sqlite_place):
    shutil.copy(released / "database.sqlite", sqlite_place.backend)
    check_database(sqlite_place.backend, (released / "fixture-key.txt").read_text())


def test_its_postgres_database_opens(released, postgres_place):
    run_sql(postgres_place.backend, (released / "database.postgres.sql").read_text())
    check_database(postgres_place.backend, (released / "postgres-key.txt").read_text())


def test_its_export_comes_back(released, database_place):
    assert import_database(database_place.backend, released / "export.jsonl").restored
    check_database(database_place.backend, (released / "fixture-key.txt").read_text())


def test_its_public_names_are_still_there(released):
    promised = set((released / "names.txt").read_text().splitlines())
    assert "memory_adapters.Client.store(0: content)" in promised
    assert sorted(promised - set(public_surface())) == []
