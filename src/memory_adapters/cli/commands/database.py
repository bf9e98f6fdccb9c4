"""The commands that may work on a whole database."""

import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memory_adapters.backends import maintenance
from memory_adapters.backends.locations import configured_url, database_location, is_http
from memory_adapters.cli.options import (
    backend_option,
    embedder_option,
    json_option,
    open_client,
    tenant_option,
    user_option_with,
    with_client,
)
from memory_adapters.cli.output import CHECK_THE_NAMES, progress_bar
from memory_adapters.client.client import Client, scope_of
from memory_adapters.core.escaping import one_line
from memory_adapters.core.namespaces import owner_of
from memory_adapters.errors import InvalidInput

if TYPE_CHECKING:
    from memory_adapters.transfer import ImportReport


@click.command("import")
@click.argument("file")
@backend_option
@user_option_with(
    help="Who gets them.  [default: where an export came from, or the default namespace]"
)
@embedder_option
@tenant_option
@click.option("--from-user", metavar="ID", help="Take only this one of the file's users.")
@click.option(
    "--format", type=click.Choice(["json", "csv", "text"]), help="[default: from the content]"
)
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order of 3/4/24.")
@click.option("--encoding", metavar="NAME", help="Such as cp1250.  [default: detected]")
@click.option("--dry-run", is_flag=True, help="Check the file and count, but store nothing.")
@json_option
def import_(
    file: str,
    backend: str | None,
    user: tuple[str, ...],
    embedder: str | None,
    tenant: str | None,
    from_user: str | None,
    dry_run: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Add what FILE holds, or standard input for "-", unless it is there already.

    It reads exports of this program, JSON, CSV, notes, the agent frameworks' saved messages, the
    exports of ChatGPT, Claude, WhatsApp and Messenger, and Mem0's get_all. A whole database's
    export, read into an empty database, also restores authority and the server's keys.
    """
    from memory_adapters.transfer.importing import import_database_source, import_source
    from memory_adapters.transfer.readers import open_source

    is_operator = not (user or is_http(backend or configured_url())) and tenant is from_user is None
    origin = sys.stdin.buffer if file == "-" else file
    with open_source(origin, **reading) as source, progress_bar("records") as progress:
        if source.is_database and is_operator:
            report = import_database_source(backend, source, embedder, dry_run, progress)
        else:
            with open_client(backend, user, embedder, tenant) as client:
                report = import_source(client, source, not user, from_user, dry_run, progress)
    click.echo(json.dumps(asdict(report)) if as_json else _summary(report, dry_run))


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _summary(report: "ImportReport", dry_run: bool) -> str:
    verb, done = ("restore", "Restored") if report.restored else ("import", "Imported")
    parts = [_counted(report.added, "memory", "memories")]
    if report.state_added:
        parts.append(f"{report.state_added:,} pieces of chat histories and checkpoints")
    known = f"; {report.already_there:,} already there" if report.already_there else ""
    first = f"{f'Would {verb}' if dry_run else done} {' and '.join(parts)}{known}."
    return "\n".join([first, *report.notes])


@click.command("export")
@click.argument("file", default="-")
@backend_option
@user_option_with(help="Only this user and the namespaces below it.  [default: everything]")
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
    from memory_adapters.transfer import exporting

    target = sys.stdout.buffer if file == "-" else file
    is_served = is_http(backend or configured_url())
    if not is_served:
        exporting.require_database(backend)
    if user or tenant is not None or is_served:
        client = open_client(backend, user, None, tenant)
        export = partial(exporting.export_memories, client, all_namespaces=not user)
    else:
        export = partial(exporting.export_database, backend)
    with progress_bar("records") as progress:
        count = export(target, format=format, progress=progress)
    if user and not count:
        click.echo(f"Exported 0 memories. {CHECK_THE_NAMES}", err=True)
    elif file != "-":
        click.echo(f"Exported {_counted(count, 'memory', 'memories')}.", err=True)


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

    user, records = scope_of(client).owner, scope_of(client).records("sync")
    reached = [records]
    if isinstance(records, LocalBackend) and everyone and not (user or records.access.tenant):
        reached = [*map(records.for_tenant, records.tenants())]
    count = 0
    for each in reached:
        owners = {*map(owner_of, each.parts(user or None))} if everyone else {user}
        count += len(owners)
        if isinstance(each, LocalBackend):
            each.purge_each(owners)
        else:
            for namespace in owners:
                each.purge(namespace)
    click.echo(f"Purged what had expired in {_counted(count, 'namespace', 'namespaces')}.")
