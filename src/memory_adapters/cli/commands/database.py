"""The commands that may work on a whole database."""

import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from memory_adapters.backends import maintenance
from memory_adapters.backends.locations import configured_url, database_location, is_http
from memory_adapters.cli.options import (
    backend_option,
    embedder_option,
    json_option,
    open_client,
    tenant_option,
    with_client,
)
from memory_adapters.cli.output import progress_bar
from memory_adapters.client.client import Client, scope_of
from memory_adapters.core.escaping import one_line
from memory_adapters.core.namespaces import owner_of
from memory_adapters.errors import InvalidInput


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
    type=click.Choice(["jsonl", "csv", "text"]),
    help="jsonl comes back whole, csv is for spreadsheets, and text is for a person to read.  "
    "[default: csv for a .csv name, or jsonl]",
)
def export(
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


@click.command("check")
@backend_option
@embedder_option
@click.option("--dry-run", is_flag=True, help="Report what would be rebuilt, and change nothing.")
@json_option
def check(backend: str | None, embedder: str | None, dry_run: bool, as_json: bool) -> None:
    """Verify a database, and rebuild what can be derived. A damaged one is left as it is."""
    from memory_adapters.backends.local import LocalBackend
    from memory_adapters.engine.admin.check import check as verify

    location = database_location(backend)
    # Opening it would make a new database, and call that sound.
    if isinstance(location, Path) and not (location.exists() and location.stat().st_size):
        raise InvalidInput(f"There is no database to check: {location} is missing or empty.")
    local = LocalBackend.open(location, embedder)
    click.get_current_context().call_on_close(local.close)
    with progress_bar("versions") as progress:
        report = verify(
            local.engine.database, local.encoder, rebuild=not dry_run, progress=progress
        )

    if as_json:
        click.echo(json.dumps(asdict(report)))
    else:
        labelled = {"damaged": report.damaged, "stale": report.stale, "rebuilt": report.rebuilt}
        for label, findings in labelled.items():
            for finding in findings:
                click.echo(f"{label}: {one_line(finding)}")
    if report.damaged:
        raise click.ClickException("The database is damaged, and was left as it is.")
    if report.stale:
        raise click.ClickException("Run check without --dry-run to rebuild what is stale.")
    if not as_json:
        click.echo(f"OK: {report.versions:,} versions in {report.namespaces:,} namespaces.")


@click.command("reindex")
@backend_option
@embedder_option
def reindex(backend: str | None, embedder: str | None) -> None:
    """Embed every memory again, with the same embedder or another."""
    with progress_bar("versions") as progress:
        done = maintenance.reindex(backend, embedder, progress=progress)
    click.echo(f"Embedded {done:,} versions.")


@click.command("sync")
@with_client
@click.option("--all", "everyone", is_flag=True, help="Everyone's; with --user, those below it.")
def sync(client: Client, everyone: bool) -> None:
    """Erase the memories, store items and chat histories that have expired."""
    from memory_adapters.backends.local import LocalBackend

    scope = scope_of(client)
    records = scope.records("sync")
    reached = [records]
    if (
        everyone
        and isinstance(records, LocalBackend)
        and not (scope.owner or records.access.tenant)
    ):
        reached = [*map(records.for_tenant, records.tenants())]
    count = 0
    for each in reached:
        owners = {*map(owner_of, each.parts(scope.owner or None))} if everyone else {scope.owner}
        count += len(owners)
        if isinstance(each, LocalBackend):
            each.purge_each(owners)
        else:
            for namespace in owners:
                each.purge(namespace)
    click.echo(
        f"Purged what had expired in {count:,} {'namespace' if count == 1 else 'namespaces'}."
    )
