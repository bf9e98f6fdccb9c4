"""The options that several commands share, and the client that they name."""

import functools
import json
import os
from collections.abc import Callable
from typing import Any

import click

from memory_adapters.backends.locations import configured_url, database_location, is_http
from memory_adapters.client.client import Client
from memory_adapters.errors import InvalidInput

backend_option = click.option(
    "--backend",
    metavar="URL",
    help="A SQLite file, postgresql://… or http://…  [default: $MEMORY_ADAPTERS_URL, or a file "
    "in your data folder]",
)
embedder_option = click.option(
    "--embedder",
    metavar="NAME",
    help="'multilingual', a model's name, a folder, MODEL@URL, or 'none' for words alone.",
)
tenant_option = click.option(
    "--tenant", metavar="NAME", help="Work on this tenant's part of a server's database."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
user_option_with = functools.partial(click.option, "--user", multiple=True, metavar="ID")
user_option = user_option_with(
    help="Whose memories; repeat it for each further segment.  [default: the default namespace]"
)


def open_client(
    backend: str | None, user: tuple[str, ...], embedder: str | None, tenant: str | None
) -> Client:
    """A server's key comes from the environment, since arguments show in the process list."""
    url = backend or configured_url()
    if is_http(url):
        if tenant is not None:
            raise InvalidInput(
                "--tenant is for a database; a server takes the tenant from the key."
            )
        key = os.environ.get("MEMORY_ADAPTERS_API_KEY") or None
        return Client(key, backend=url, namespace=user or None, embedder=embedder)

    from memory_adapters.backends.local import LocalBackend
    from memory_adapters.engine.tables.access import Access

    # Opened here, so that commands which embed nothing work whatever the database was built with.
    local = LocalBackend.open(database_location(backend), embedder, Access.of_tenant(tenant))
    click.get_current_context().call_on_close(local.close)
    return Client(backend=local, namespace=user or None)


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that name a client, and pass that as the first argument."""

    @backend_option
    @user_option
    @embedder_option
    @tenant_option
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        naming = map(arguments.pop, ("backend", "user", "embedder", "tenant"))
        with open_client(*naming) as client:
            command(client, **arguments)

    return run


def _parse_json(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON: {error}") from error


def json_value_option(name: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(name, metavar="JSON", callback=_parse_json, help=help)


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--until", metavar="TIME", help="Only what was said up to this ISO time."),
        click.option("--since", metavar="TIME", help="Only what was said from this ISO time on."),
        click.option("--speaker", help="Only this speaker's."),
        click.option("--session", help="Only this session's."),
        json_value_option("--where", 'A metadata filter, such as {"stars": {"$gte": 4}}.'),
    ):
        command = option(command)
    return command
