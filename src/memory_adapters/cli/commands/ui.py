from typing import Any

import click

from memory_adapters.backends.locations import configured_url, is_http
from memory_adapters.cli.options import (
    backend_option,
    embedder_option,
    open_client,
    tenant_option,
    user_option,
)


@click.command("ui")
@backend_option
@user_option
@embedder_option
@tenant_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1.  [default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(backend: str | None, port: int, no_browser: bool, **others: Any) -> None:
    """Look into memories and correct them, in a browser. Needs the server extra."""
    from memory_adapters.server.inspector.standalone import run
    from memory_adapters.transfer.exporting import require_database

    def announce(address: str) -> None:
        click.echo("The inspector is at this address, for you alone. Ctrl-C stops it.", err=True)
        click.echo(address)

    if (named := backend or configured_url()) and not is_http(named):
        require_database(named, "inspect")
    with open_client(backend, **others) as client:
        run(client, port, opens_browser=not no_browser, announce=announce)
