"""What the server adds to a recall, and what it carries for many clients.

Run from the repository: python -m benchmarks.server [--workers N] [--backend postgresql://…]
"""

import argparse
import itertools
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from memory_adapters import Client
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.engine.tables.access import Access
from tests.support.servers import Server

PEOPLE = ["Ines", "Omar", "Noor", "Ada", "Kenji", "Zoë", "Tomas", "Priya", "Lars", "Mei"]
VERBS = ["repaired", "sold", "painted", "borrowed", "lost", "ordered", "cleaned", "photographed"]
THINGS = ["bicycle", "violin", "beehive", "kayak", "telescope", "piano", "tent", "camera", "loom"]
TOWNS = ["Porto", "Tartu", "Oslo", "Kyoto", "Lyon", "Quito", "Perth", "Accra"]
CLIENT_PROCESSES = 4
WARM_UP_CALLS = 20


def statement(pick):
    return f"{pick(PEOPLE)} {pick(VERBS)} an old {pick(THINGS)} while staying in {pick(TOWNS)}."


def question(pick):
    return f"What happened to the {pick(THINGS)} that {pick(PEOPLE)} had in {pick(TOWNS)}?"


def milliseconds(call, text):
    started = time.perf_counter()
    call(text)
    return (time.perf_counter() - started) * 1000


def percentiles(times):
    return "p50 {:.2f} ms, p99 {:.2f} ms".format(*np.percentile(times, [50, 99]))


def compare_with_local(place, recalls):
    """The same questions on the same memories, taking turns."""
    location = database_location(place.server.database)
    local = Client(
        backend=LocalBackend.open(location, None, Access.of_tenant(place.tenant)), user_id="reader"
    )
    remote, pick = place.client("reader"), random.Random(1).choice
    times = {local: [], remote: []}
    for turn in range(WARM_UP_CALLS + recalls):
        text = question(pick)
        for client in (local, remote) if turn % 2 else (remote, local):
            times[client].append(milliseconds(client.recall, text))
    here, there = (each[WARM_UP_CALLS:] for each in times.values())
    print(f"recall, local:     {percentiles(here)}")
    print(f"recall, over HTTP: {percentiles(there)}")
    print(f"HTTP adds {np.median(there) - np.median(here):.2f} ms to the p50")


def run_clients(options, method, numbers, start, seconds):
    """Each client has a thread and a connection, and calls again as soon as it is answered."""

    def run(number):
        pick, times = random.Random(number).choice, []
        user, text = ("reader", question) if method == "recall" else (f"user-{number}", statement)
        with Client(user_id=user, **options) as client:
            client.count()
            time.sleep(max(0, start - time.time()))
            while time.time() < start + seconds:
                times.append(milliseconds(getattr(client, method), text(pick)))
        return times

    with ThreadPoolExecutor(len(numbers)) as threads:
        return list(itertools.chain(*threads.map(run, numbers)))


def load(place, clients, seconds):
    groups = [range(first, clients, CLIENT_PROCESSES) for first in range(CLIENT_PROCESSES)]
    with ProcessPoolExecutor(CLIENT_PROCESSES, get_context("spawn")) as processes:
        # A first round starts the processes and fills each worker's index.
        for method, is_timed in (("recall", False), ("recall", True), ("store", True)):
            start = time.time() + 2
            jobs = [
                processes.submit(run_clients, place.options, method, group, start, seconds)
                for group in groups
                if group
            ]
            times = [each for job in jobs for each in job.result()]
            if is_timed:
                rate = len(times) / (time.time() - start)
                print(f"{method}, {clients} clients: {rate:.0f} a second, {percentiles(times)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", help="A scratch database. By default, a temporary file.")
    defaults = {"memories": 2_000, "recalls": 500, "clients": 32, "seconds": 8, "workers": 1}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    print(f"{options.memories:,} memories, {options.workers} worker(s), {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        database = options.backend or Path(folder) / "served.db"
        with Server(database, "--workers", str(options.workers)) as server:
            place, pick = server.new_place(), random.Random(0).choice
            place.client("reader").store_many(statement(pick) for _ in range(options.memories))
            compare_with_local(place, options.recalls)
            load(place, options.clients, options.seconds)


if __name__ == "__main__":
    main()
