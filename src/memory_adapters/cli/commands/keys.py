"""The commands for the server's keys."""

import json
from datetime import datetime
from typing import Any

import click

from memory_adapters.cli.options import backend_option, json_option
from memory_adapters.core.escaping import one_line
from memory_adapters.server.keys import Key, open_keys


@click.group("keys")
def command() -> None:
    """Create, list and revoke the server's keys."""


@command.command()
@backend_option
@click.option("--tenant", required=True, metavar="NAME", help="Whose memories the key opens.")
@click.option("--name", help="Who its writes are stored by.  [default: the key's id]")
@click.option(
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="ID",
    help="Reach only this namespace and those below it. May be repeated.",
)
@click.option("--read-only", is_flag=True, help="Refuse its writes.")
@click.option(
    "--grant",
    "grants",
    multiple=True,
    metavar="KIND",
    help="A kind of action that its memories may justify. May be repeated.",
)
def create(backend: str | None, tenant: str, namespaces: tuple[str, ...], **options: Any) -> None:
    """Print a new key. It cannot be shown again."""
    with open_keys(backend) as keys:
        click.echo(keys.create(tenant, namespaces=namespaces or None, **options))


@command.command("list")
@backend_option
@click.option("--tenant", metavar="NAME", help="Only this tenant's.")
@json_option
def list_(backend: str | None, tenant: str | None, as_json: bool) -> None:
    """Print each key's id and what it may do."""
    with open_keys(backend) as keys:
        for key in keys.list(tenant):
            click.echo(_as_json(key) if as_json else _line(key))


@command.command()
@backend_option
@click.argument("key", metavar="ID")
@click.option("--withdraw", is_flag=True, help="What it wrote stops justifying any action, too.")
def revoke(backend: str | None, key: str, withdraw: bool) -> None:
    """Stop a key from working, within a second. Takes its id, or the key itself."""
    with open_keys(backend) as keys:
        click.echo(_line(keys.revoke(key, withdraw=withdraw)))


def _as_json(key: Key) -> str:
    fields = key.model_dump(exclude={"type", "secret_hash"})
    return json.dumps(fields, default=datetime.isoformat)


def _line(key: Key) -> str:
    reach = ",".join("/".join(namespace) for namespace in key.namespaces or ())
    parts = [
        key.id,
        f"tenant={key.tenant}",
        f"name={key.name}" if key.name != key.id else "",
        f"namespaces={reach}" if key.namespaces is not None else "",
        f"grants={','.join(sorted(key.grants))}" if key.grants else "",
        "read-only" if key.read_only else "",
        f"created={key.created:%Y-%m-%d}",
        f"revoked={key.revoked:%Y-%m-%d}" if key.revoked else "",
        "withdrawn" if key.withdrawn else "",
    ]
    return "  ".join(one_line(part) for part in parts if part)
