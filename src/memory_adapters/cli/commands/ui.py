import click

from memory_adapters.cli.options import with_client
from memory_adapters.client.client import Client


@click.command("ui")
@with_client
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1.  [default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(client: Client, port: int, no_browser: bool) -> None:
    """Look into memories and correct them, in a browser. Needs the server extra."""
    from memory_adapters.server.inspector.standalone import run

    def announce(address: str) -> None:
        click.echo("The inspector is at this address, for you alone. Ctrl-C stops it.", err=True)
        click.echo(address)

    run(client, port, opens_browser=not no_browser, announce=announce)
