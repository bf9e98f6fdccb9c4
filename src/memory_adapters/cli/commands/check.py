import json
from dataclasses import asdict
from pathlib import Path

import click

from memory_adapters.backends.locations import database_location
from memory_adapters.cli.options import backend_option, embedder_option, json_option
from memory_adapters.cli.output import progress_bar
from memory_adapters.core.escaping import one_line
from memory_adapters.errors import InvalidInput


@click.command("check")
@backend_option
@embedder_option
@click.option("--dry-run", is_flag=True, help="Report what would be rebuilt, and change nothing.")
@json_option
def command(backend: str | None, embedder: str | None, dry_run: bool, as_json: bool) -> None:
    """Verify a database, and rebuild what can be derived. A damaged one is left as it is."""
    from memory_adapters.backends.local import LocalBackend
    from memory_adapters.engine.admin.check import check

    location = database_location(backend)
    # Opening it would make a new database, and call that sound.
    if isinstance(location, Path) and not (location.exists() and location.stat().st_size):
        raise InvalidInput(f"There is no database to check: {location} is missing or empty.")
    local = LocalBackend.open(location, embedder)
    click.get_current_context().call_on_close(local.close)
    with progress_bar("versions") as progress:
        report = check(local.engine.database, local.encoder, rebuild=not dry_run, progress=progress)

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
