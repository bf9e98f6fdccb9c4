"""How far one tenant's heaviest work slows another tenant's recalls.

Run from the repository: python -m benchmarks.neighbour [--postgres] [--only LOAD]
"""

import argparse
import os
import random
import tempfile
import threading
import time
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.server import WARM_UP_CALLS, milliseconds, question, statement
from memory_adapters import Client, MemoryAdaptersError
from memory_adapters.backends.http.remote import RemoteBackend
from memory_adapters.core import limits
from memory_adapters.protocols.messages import StateBatch
from memory_adapters.transfer import export_memories
from tests.support.postgres import PostgresServer
from tests.support.servers import Server

PAUSE_SECONDS = 0.02
TARGET = 3


def longest_text(pick):
    return " ".join(statement(pick) for _ in range(45_000))[: limits.MAX_TEXT_CHARS]


def batch(options, pick, _):
    texts = [statement(pick) for _ in range(limits.MAX_BATCH_ITEMS)]
    return lambda: Client(user_id="batch", **options).store_many(texts)


def text(options, pick, _):
    content = longest_text(pick)
    return lambda: Client(user_id="text", **options).store(content)


def state(options, _, __):
    remote = RemoteBackend(options["backend"], options["api_key"])
    largest = StateBatch(put=[(b"checkpoint", os.urandom(limits.MAX_STATE_BATCH_BYTES))])
    return lambda: remote.write_state(("state",), largest)


def search(options, pick, _):
    client, query = Client(user_id="archive", **options), longest_text(pick)
    return lambda: client.search(query, limits.MAX_TOP_K, min_confidence=0)


def erase(options, pick, _):
    client = Client(user_id="erased", **options)

    def work():
        client.erase(client.store(statement(pick)))
        client.store_many(statement(pick) for _ in range(20))
        client.forget()

    return work


def export(options, _, folder):
    client = Client(user_id="archive", **options)
    return lambda: export_memories(client, Path(folder) / "archive.jsonl")


LOADS = {load.__name__: load for load in (batch, text, state, search, erase, export)}


def make_noise(options, names, folder, ready, answered, refused):
    """Each load has a thread, which sends its next request as soon as the last is answered."""

    def repeat(work):
        while True:
            try:
                work()
                answered.value += 1
            except MemoryAdaptersError:
                refused.value += 1

    os.nice(19)  # A real neighbour's client would not share the server's cores.
    for work in [LOADS[name](options, random.Random(name).choice, folder) for name in names]:
        threading.Thread(target=repeat, args=[work]).start()
    ready.set()


def recall_times(client, seconds):
    pick, times, end = random.Random(1).choice, [], time.monotonic() + seconds
    while time.monotonic() < end:
        times.append(milliseconds(client.recall, question(pick)))
        time.sleep(PAUSE_SECONDS)
    return times


def measure(server, keys, names, seconds, folder):
    """One row of the table. The quiet times come from the same server, just before the noise."""
    reader, spawn = Client(keys[0], "reader", backend=server.url), get_context("spawn")
    for _ in range(WARM_UP_CALLS):
        reader.recall("warm up")
    quiet = np.percentile(recall_times(reader, seconds), 99)
    options = {"backend": server.url, "api_key": keys[1]}
    ready, answered, refused = spawn.Event(), spawn.Value("i"), spawn.Value("i")
    noise = spawn.Process(
        target=make_noise, args=(options, names, folder, ready, answered, refused)
    )
    noise.start()
    try:
        assert ready.wait(300), "The noisy tenant did not start."
        times = recall_times(reader, seconds)
    finally:
        noise.kill()
    p50, p99, worst = np.percentile(times, [50, 99, 100])
    verdict = "within" if p99 <= TARGET * quiet else "OVER"
    return (
        f"{quiet:.0f} | {p50:.0f} | {p99:.0f} | {worst:.0f} | {p99 / quiet:.1f}, {verdict} | "
        f"{len(times)} | {answered.value}, {refused.value}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="Start one, in place of SQLite.")
    parser.add_argument("--only", action="append", choices=[*LOADS, "all"], help="May be repeated.")
    for name, default in {"memories": 2_000, "seconds": 30}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    print(f"{options.memories:,} memories for each tenant, {os.cpu_count()} cores; times in ms")
    print("| Load | Quiet p99 | p50 | p99 | Worst | p99 / quiet | Recalls | Noise: done, failed |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        database, pick = Path(folder) / "served.db", random.Random(0).choice
        if options.postgres:
            database = stack.enter_context(PostgresServer(settings={})).url()
        with Server(database) as server:
            places = server.new_place(), server.new_place()
            for place, user in zip(places, ("reader", "archive"), strict=True):
                place.client(user).store_many(statement(pick) for _ in range(options.memories))
        keys = [place.api_key for place in places]
        for name in options.only or [*LOADS, "all"]:
            # A large request outlasts its round, so each round has a server of its own.
            with Server(database) as server:
                names = [*LOADS] if name == "all" else [name]
                row = measure(server, keys, names, options.seconds, folder)
                server.process.kill()
            print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
