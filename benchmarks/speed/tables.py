"""The tables that set us beside the peers. Each takes the stores and the command's options."""

import time
from contextlib import ExitStack

from benchmarks.speed.contestants import BARE, OURS
from benchmarks.speed.timing import milliseconds, print_table, searching, take_turns

_WRITES = ("store", "update", "erase")
_NOT_RUN = "not run"
# After a question, any message may be an answer, so its history is embedded too.
_BLOCKS = {"A block for a new question": "That is all.", "A block for a follow-up": "Shall I?"}


def _questions(stores, options):
    return stores.turns.questions(about_first=min(options.sizes))[: options.questions]


def _entrants(options, size):
    return [OURS, *(options.peers if size in options.sizes else ())]


def _all_sizes(options):
    return [*options.sizes, *([options.large] if options.large else [])]


def _compare(what, columns, figures, options, *, best=min):
    """A row for each system, and our ratio to the best peer. `figures` is by system and column."""
    rows = [
        [each.title, *(figures.get((each, column), _NOT_RUN) for column in columns)]
        for each in (OURS, *options.peers, BARE)
        if any((each, column) in figures for column in columns)
    ]
    ratios = []
    for column in columns:
        peers = [figures[each, column] for each in options.peers if (each, column) in figures]
        ratios.append(figures[OURS, column] / best(peers) if peers else "")
    headings = [each if isinstance(each, str) else f"{each:,}" for each in columns]
    print_table([what, *headings], [*rows, ["**Ours ÷ the best peer's**", *ratios]])


def _after_an_exchange(worker, turns, ending):
    """Two turns that were never stored, the second with this ending, and then the question."""

    def play(number, question):
        first, second = (turns[7 * number + step]["content"] for step in (0, 1))
        said = {0: f"Well. {first}", 1: f"{second} {ending}", 2: question}
        messages = [{"role": "assistant" if n % 2 else "user", "content": said[n]} for n in said]
        return worker.time("block", messages)

    return play


def queries(stores, options):
    """Warm queries against size."""
    sizes = _all_sizes(options)
    with ExitStack() as running:
        players = {}
        for size in sizes:
            for each in (*_entrants(options, size), BARE):
                folder = running.enter_context(stores.copy(each, size))
                players[each, size] = searching(running.enter_context(stores.worker(each, folder)))
            folder = running.enter_context(stores.copy(OURS, size))
            worker = running.enter_context(stores.worker(OURS, folder))
            for name, ending in _BLOCKS.items():
                players[name, size] = _after_an_exchange(worker, stores.turns, ending)
        times = take_turns(players, _questions(stores, options))
    medians = {key: milliseconds(each) for key, each in times.items()}
    _compare("Query p50, ms", sizes, medians, options)
    print_table(
        ["p50", *(f"{size:,}" for size in sizes)],
        [
            ["Our query ÷ the model", *(medians[OURS, n] / medians[BARE, n] for n in sizes)],
            *([f"{name}, ms", *(medians[name, n] for n in sizes)] for name in _BLOCKS),
            *(
                [f"{name} ÷ our query", *(medians[name, n] / medians[OURS, n] for n in sizes)]
                for name in _BLOCKS
            ),
        ],
    )
    tails = {key: milliseconds(each, 95) for key, each in times.items()}
    _compare("Query p95, ms", sizes, tails, options)
    if options.plot:
        from benchmarks.speed.plot import plot_latency

        plot_latency(
            {key: each for key, each in medians.items() if key[0] not in _BLOCKS}, options.plot
        )


def _writing_first(worker, write, turns, size):
    def play(number, question):
        return worker.time(write, turns[size + number]), worker.time("search", question)

    return play


def loop(stores, options):
    """One write and then one query, as an agent does. Each kind has a process and a store."""
    sizes, writes, after = _all_sizes(options), {}, {}
    for size in sizes:
        kinds = [(OURS, None), *((OURS, write) for write in _WRITES)]
        kinds += [(each, "store") for each in (*_entrants(options, size)[1:], BARE)]
        with ExitStack() as running:
            players = {}
            for each, write in kinds:
                folder = running.enter_context(stores.copy(each, size))
                worker = running.enter_context(stores.worker(each, folder))
                players[each, write] = (
                    _writing_first(worker, write, stores.turns, size)
                    if write
                    else searching(worker)
                )
            times = take_turns(players, _questions(stores, options))
        warm = milliseconds(times.pop((OURS, None)))
        for (each, write), pairs in times.items():
            writing, asking = map(milliseconds, zip(*pairs, strict=True))
            writes.setdefault(write, {})[each, size] = writing
            if each is OURS:
                after[write, size] = asking / warm
    print_table(
        ["Our query p50 ÷ a warm one's", *(f"{size:,}" for size in sizes)],
        [[f"After `{write}`", *(after[write, size] for size in sizes)] for write in _WRITES],
    )
    _compare("One store, p50, ms", sizes, writes["store"], options)


def ingest(stores, options):
    """Batches of 500 into an empty store, embedding included. Peers take the least size only."""
    rates = {}
    for size in options.sizes:
        entrants = [OURS, *(options.peers if size == min(options.sizes) else ()), BARE]
        seconds = dict.fromkeys(entrants, 0.0)
        with ExitStack() as running:
            workers = {
                each: running.enter_context(
                    stores.worker(each, running.enter_context(stores.empty()))
                )
                for each in entrants
            }
            for worker in workers.values():
                worker.time("store", stores.turns[size])  # Loads the model.
            for batch in stores.turns.batches(size):
                for each, worker in workers.items():
                    seconds[each] += worker.time("add", batch)
        rates |= {(each, size): size / seconds[each] for each in entrants}
    _compare("Turns a second", options.sizes, rates, options, best=max)
    print_table(
        ["", *(f"{size:,}" for size in options.sizes)],
        [["Ours ÷ the model's", *(rates[OURS, n] / rates[BARE, n] for n in options.sizes)]],
    )


def start(stores, options):
    """From a new process to its first answer, and what the store takes on disk."""
    size, questions = max(options.sizes), _questions(stores, options)[: options.starts + 1]
    entrants, figures = [*_entrants(options, size), BARE], {}
    times = {each: [] for each in entrants}
    with ExitStack() as copies:
        folders = {each: copies.enter_context(stores.copy(each, size)) for each in entrants}
        for each in entrants[:-1]:
            files = (path for path in folders[each].rglob("*") if path.is_file())
            figures[each, "Disk, MB"] = sum(path.stat().st_size for path in files) / 1e6
        for question in questions:
            for each in entrants:
                worker = stores.worker(each, folders[each])
                started = time.perf_counter()
                with worker:
                    worker.time("search", question)
                    times[each].append(time.perf_counter() - started)
    for each in entrants:  # The first start may have compiled or read what the others find ready.
        figures[each, "First answer, ms"] = milliseconds(times[each][1:])
    _compare(f"{size:,} memories", ["First answer, ms", "Disk, MB"], figures, options)
