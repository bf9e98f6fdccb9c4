from memory_adapters import Memory
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.engine.tables.access import Access


def test_a_replayed_add_returns_what_was_stored(sqlite_place):
    location = database_location(sqlite_place.backend)
    backend = LocalBackend.open(location, "none", Access(request_id="once"))
    first, again = (backend.add([Memory(content="I keep bees.")]) for _ in range(2))
    assert first == again == backend.get([()], [first[0].id])
    backend.close()
