"""Runs a script in this process, and ends the process if it reaches beyond this machine."""

import os
import runpy
import sys


def _stay_on_this_machine(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        print(f"The script reached for {host}.", file=sys.stderr, flush=True)
        os._exit(1)  # A framework would swallow an exception.


def run_offline(script, folder):
    sys.addaudithook(_stay_on_this_machine)
    sys.path.insert(0, os.path.abspath("examples"))
    sys.argv = [script]
    os.chdir(folder)
    runpy.run_path(script, run_name="__main__")
