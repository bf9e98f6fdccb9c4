"""Holds one system in a process of its own, and times the calls that it reads from its input."""

import json
import os
import sys
import time
from importlib import import_module


def main(module, location, *model_files):
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a system prints is no answer.
    model = import_module("benchmarks.speed.model").Model(*model_files) if model_files else None
    system = import_module(f"benchmarks.speed.systems.{module}").System(location, model)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        call = getattr(model if method == "remember" else system, method)
        started = time.perf_counter()
        result = call(*arguments)
        print(json.dumps([time.perf_counter() - started, result]), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
