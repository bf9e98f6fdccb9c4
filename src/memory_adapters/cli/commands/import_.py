import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from memory_adapters.backends.locations import configured_url, is_http
from memory_adapters.cli.options import (
    backend_option,
    embedder_option,
    json_option,
    open_client,
    tenant_option,
)
from memory_adapters.cli.output import progress_bar

if TYPE_CHECKING:
    from memory_adapters.transfer import ImportReport


@click.command("import")
@click.argument("file")
@backend_option
@click.option(
    "--user",
    multiple=True,
    metavar="ID",
    help="Who gets them.  [default: where an export came from, or the default namespace]",
)
@embedder_option
@tenant_option
@click.option("--from-user", metavar="ID", help="Take only this one of the file's users.")
@click.option(
    "--format", type=click.Choice(["json", "csv", "text"]), help="[default: from the content]"
)
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/04/2024.")
@click.option("--encoding", metavar="NAME", help="Such as cp1250.  [default: detected]")
@click.option("--dry-run", is_flag=True, help="Check the file and count, but store nothing.")
@json_option
def command(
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


def _summary(report: "ImportReport", dry_run: bool) -> str:
    verb, done = ("restore", "Restored") if report.restored else ("import", "Imported")
    parts = [f"{report.added:,} {'memory' if report.added == 1 else 'memories'}"]
    if report.state_added:
        parts.append(f"{report.state_added:,} pieces of chat histories and checkpoints")
    known = f"; {report.already_there:,} already there" if report.already_there else ""
    first = f"{f'Would {verb}' if dry_run else done} {' and '.join(parts)}{known}."
    return "\n".join([first, *report.notes])
