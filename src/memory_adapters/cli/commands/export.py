import sys
from functools import partial
from typing import Any

import click

from memory_adapters.backends.locations import configured_url, is_http
from memory_adapters.cli.options import backend_option, open_client, tenant_option
from memory_adapters.cli.output import progress_bar


@click.command("export")
@click.argument("file", default="-")
@backend_option
@click.option(
    "--user",
    multiple=True,
    metavar="ID",
    help="Only this user and the namespaces below it.  [default: everything]",
)
@tenant_option
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv"]),
    help="jsonl comes back whole; csv is for reading.  [default: csv for a .csv name, or jsonl]",
)
def command(
    file: str, backend: str | None, user: tuple[str, ...], tenant: str | None, format: Any
) -> None:
    """Write a user's memories or a whole database to FILE, or to standard output."""
    from memory_adapters.transfer.exporting import (
        export_database,
        export_memories,
        require_database,
    )

    target = sys.stdout.buffer if file == "-" else file
    is_served = is_http(backend or configured_url())
    if not is_served:
        require_database(backend)
    if user or tenant is not None or is_served:
        client = open_client(backend, user, None, tenant)
        export = partial(export_memories, client, all_namespaces=not user)
    else:
        export = partial(export_database, backend)
    with progress_bar("records") as progress:
        count = export(target, format=format, progress=progress)
    if file != "-":
        click.echo(f"Exported {count:,} {'memory' if count == 1 else 'memories'}.", err=True)
