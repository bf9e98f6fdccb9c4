"""Input at each limit and just past it, under caps: python -m benchmarks.faults.limits"""

import argparse
import json
import os
import resource
import time
import traceback
from functools import reduce
from itertools import repeat
from pathlib import Path

from memory_adapters import Client, InvalidInput, Principal
from memory_adapters.backends.http.operations import OPERATIONS
from memory_adapters.client.client import scope_of
from memory_adapters.core import limits
from memory_adapters.langgraph import BecomerStore
from memory_adapters.protocols.messages import Span, StateBatch

KINDS = [f"kind {number}" for number in range(limits.MAX_ACTION_KINDS + 1)]
# Seconds of processor time, and bytes beyond those of the warm process.
CAPS_TO_REFUSE = 2, 400_000_000
CAPS_TO_ACCEPT = 600, 2_000_000_000
MAX_GROWTH = 8
"""For four times the input. In proportion is 4, and quadratic is 16."""
_MIN_SECONDS, _MIN_BYTES = 0.1, 20_000_000  # Below these, a ratio is noise.
SLOW_TO_ACCEPT = {"MAX_BATCH_ITEMS", "MAX_BATCH_CHARS", "MAX_TOP_K", "MAX_SPANS"}


def new_client(**options):
    principal = Principal("writer", KINDS[:-1])
    return Client(backend=":memory:", embedder="none", principal=principal, **options)


def text_of(size):
    return ("Bees make honey. " * (size // 17 + 1))[:size]


def store_and_find(content="bees", options=None, **arguments):
    client = new_client(**options or {})
    client.store(content, **arguments)
    client.context("bees", min_confidence=0)


def store_characters(size):
    whole, rest = divmod(size, 1_000_000)
    # Empty metadata counts as two characters.
    new_client().store_many(
        [*repeat(text_of(999_998), whole), *(["x" * max(rest - 2, 1)] * bool(rest))]
    )


def search_for(top_k):
    client = new_client()
    client.search("bees", top_k)
    client.store_many(repeat("bees", top_k))
    client.search("bees", top_k, min_confidence=0)


def read_spans(count):
    route = next(each for each in OPERATIONS if each.path.endswith("/read_state"))
    spans = route.request(namespace=(), spans=[Span.of(b"key")] * count).spans
    write_state(b"key", b"value").read(spans)


def write_state(key, value):
    state = scope_of(new_client()).state("A benchmark")
    state.write(StateBatch(put=[(key, value)]))
    return state


def read_state(size):
    whole, rest = divmod(size, 1_000_000)
    state = write_state(b"a", bytes(999_999))  # A key's byte counts too.
    state.write(StateBatch(put=[(b"b", b"")]))
    state.read([Span.of(b"a")] * whole + [Span.of(b"b")] * rest)


def put_item(size):
    # The limit also counts the labels that are stored with the value, so these leave them room.
    length = size if size > limits.MAX_ITEM_BYTES else size - 1000
    BecomerStore(client=new_client()).put(("files",), "key", {"a": "x" * length}, index=False)


def nested(depth):
    return reduce(lambda inner, _: {"in": inner}, range(depth), 1)


CASES = {
    "MAX_TEXT_CHARS": lambda size: store_and_find(text_of(size)),
    "MAX_LABEL_CHARS": lambda size: store_and_find(key="k" * size, speaker="s" * size),
    "MAX_METADATA_BYTES": lambda size: store_and_find(metadata={"a": "x" * (size - 8)}),
    "MAX_ITEM_BYTES": put_item,
    "MAX_METADATA_DEPTH": lambda size: store_and_find(metadata=nested(size)),
    "MAX_BATCH_ITEMS": lambda size: new_client().store_many(f"note {n}" for n in range(size)),
    "MAX_BATCH_CHARS": store_characters,
    "MAX_TOP_K": search_for,
    "MAX_NAMESPACE_SEGMENTS": lambda size: store_and_find(options={"namespace": ["a"] * size}),
    "MAX_NAMESPACE_BYTES": lambda size: store_and_find(options={"user_id": "u" * size}),
    "MAX_ALSO": lambda size: store_and_find(options={"also": map(str, range(size))}),
    "MAX_ACTION_KINDS": lambda size: store_and_find(action_scope=KINDS[:size]),
    "MAX_CITATIONS": lambda size: new_client().authorize("pay", [f"{n:020}" for n in range(size)]),
    "MAX_SPANS": read_spans,
    "MAX_STATE_KEY_BYTES": lambda size: write_state(b"k" * size, b"value"),
    "MAX_STATE_BATCH_BYTES": lambda size: write_state(b"key", bytes(size)),
    "MAX_STATE_READ_BYTES": read_state,
}


def _status_bytes(name):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(name))


def under_caps(case, size, caps, untimed):
    """Run it in a forked process. Return its refusal or None, its seconds and its bytes."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            if not untimed:
                resource.setrlimit(resource.RLIMIT_CPU, (caps[0], caps[0]))
            resource.setrlimit(resource.RLIMIT_AS, (_status_bytes("VmSize") + caps[1],) * 2)
            resident, started, refusal = _status_bytes("VmRSS"), time.process_time(), None
            try:
                case(size)
            except InvalidInput as error:
                refusal = str(error)
            cost = time.process_time() - started, _status_bytes("VmHWM") - resident
            os.write(writing, json.dumps([refusal, *cost]).encode())
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as result:
        outcome = result.read()
    os.waitpid(pid, 0)
    if not outcome:
        raise SystemExit(f"With a size of {size:,} it failed, or broke the caps of {caps}.")
    return json.loads(outcome)


def try_limit(name, *, quick):
    """A quick run judges no time, so that the tests pass on a slow or busy machine."""
    case, limit = CASES[name], getattr(limits, name)
    refusal, seconds, _ = under_caps(case, limit + 1, CAPS_TO_REFUSE, quick)
    if str(limit) not in (refusal or "").replace(",", ""):
        raise SystemExit(f"{name}: the refusal should name the limit, and was {refusal!r}.")
    cells = [name, f"{limit:,}", f"{seconds:.2f}", "", "", "", ""]
    if not (quick and name in SLOW_TO_ACCEPT):
        _, quarter_seconds, quarter_bytes = under_caps(case, limit // 4, CAPS_TO_ACCEPT, quick)
        refusal, seconds, size = under_caps(case, limit, CAPS_TO_ACCEPT, quick)
        growth = (
            max(seconds, _MIN_SECONDS) / max(quarter_seconds, _MIN_SECONDS),
            max(size, _MIN_BYTES) / max(quarter_bytes, _MIN_BYTES),
        )
        if refusal or max(growth[1:] if quick else growth) > MAX_GROWTH:
            raise SystemExit(f"{name}: at the limit, {refusal=} and {growth=}.")
        cells[3:] = f"{seconds:.2f}", f"{size / 1e6:.0f}", *(f"{each:.1f}" for each in growth)
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="skip the slowest inputs; judge no time"
    )
    quick = parser.parse_args().quick
    store_and_find()  # Loads what every case needs.
    print("| Limit | Value | Refused in, s | Accepted in, s | MB | Time growth | Memory growth |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for name in CASES:
        try_limit(name, quick=quick)


if __name__ == "__main__":
    main()
