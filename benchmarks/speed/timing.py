"""Lets several systems take turns, and prints what they took."""

import time

import numpy as np

_WARM_UP = 5
_QUESTIONS_A_TURN = 10
_LONGEST_TURN_SECONDS = 0.5


def take_turns(players, questions):
    """Call each `player(number, question)` for a few questions, then the next player.

    A slow one skips the rest of its turn. Returns the list of each one's results.
    """
    numbered = list(enumerate(questions))
    for play in players.values():
        for each in numbered[:_WARM_UP]:
            play(*each)
    results = {name: [] for name in players}
    for start in range(_WARM_UP, len(numbered), _QUESTIONS_A_TURN):
        for name, play in players.items():
            deadline = time.monotonic() + _LONGEST_TURN_SECONDS
            for each in numbered[start : start + _QUESTIONS_A_TURN]:
                results[name].append(play(*each))
                if time.monotonic() > deadline:
                    break
    return results


def searching(worker, *arguments):
    return lambda _, question: worker.time("search", question, *arguments)


def milliseconds(seconds, percentile=50):
    return float(np.percentile(seconds, percentile)) * 1000


def print_table(heading, rows):
    for cells in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(map(_cell, cells)), "|")
    print(flush=True)


def _cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
