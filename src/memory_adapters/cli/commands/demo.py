"""A first run that needs no key and no setting."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from uuid import uuid4

import click

from memory_adapters.cli.options import backend_option, embedder_option, open_client
from memory_adapters.core.namespaces import task_segment
from memory_adapters.errors import BackendUnavailable

_FINDINGS = [
    "The payments API allows 100 requests a minute for each key.",
    "Refunds over 500 euros need a manager's approval.",
    "The staging database is rebuilt every Sunday night.",
]


@click.command("demo")
@backend_option
@embedder_option
def command(backend: str | None, embedder: str | None) -> None:
    """Show memory crossing processes and staying private. Uses a temporary file by default."""
    with ExitStack() as cleanup:
        url = backend or os.path.join(
            cleanup.enter_context(tempfile.TemporaryDirectory()), "demo.db"
        )
        # A name of its own, so that in a real database the demo touches nobody's memories.
        root = f"demo-{uuid4().hex[:8]}"
        options = ["--backend", url, *(["--embedder", embedder] if embedder else [])]
        try:
            _show(url, embedder, root, options)
        finally:
            open_client(url, (root,), embedder, None).forget(children=True)
            click.get_current_context().close()  # Lets go of the file before its folder goes.


def _show(url: str, embedder: str | None, root: str, options: list[str]) -> None:
    def store(name: str, texts: list[str]) -> None:
        open_client(url, (root, name), embedder, None).store_many(texts)
        for text in texts:
            click.echo(f"   {name} stores: {text}")

    def recall_in_new_process(name: str, question: str) -> None:
        arguments = ["recall", question, "--user", root, "--user", name, "-k", "1", "--json"]
        done = subprocess.run(
            [sys.executable, "-m", "memory_adapters", *arguments, *options],
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise BackendUnavailable(f"The second process failed: {done.stderr}")
        found = json.loads(done.stdout)["memory"]["content"] if done.stdout else "(nothing)"
        click.echo(f"   {name} asks: {question}\n     -> {found}")

    shared = task_segment("launch", None)
    click.echo("1. A researcher agent stores its findings in its task's shared namespace.")
    store(shared, _FINDINGS)
    click.echo("\n2. An executor, in a second process, asks in its own words.")
    recall_in_new_process(shared, "What is the rate limit on payments?")
    recall_in_new_process(shared, "Who has to sign off on a large refund?")
    click.echo("\n3. One user's memory is hidden from another.")
    store("alice", ["I am allergic to walnuts."])
    recall_in_new_process("alice", "What am I allergic to?")
    recall_in_new_process("bob", "What am I allergic to?")
    click.echo("\nNo LLM was called, and no key was needed.")
