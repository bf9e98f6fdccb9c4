"""The commands that serve memory to other programs."""

from typing import Any

import click

from memory_adapters.cli.options import backend_option, embedder_option, with_client
from memory_adapters.client.client import Client
from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS
from memory_adapters.server.settings import Settings

_FILE = click.Path(exists=True, dir_okay=False)


@click.command("serve", context_settings={"show_default": True})
@backend_option
@embedder_option
@click.option("--host", default=Settings.host, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=Settings.port)
@click.option("--workers", type=click.IntRange(1, 256), default=Settings.workers, help="Processes.")
@click.option(
    "--rate-limit",
    type=click.IntRange(0, 10**9),
    default=Settings.rate_limit,
    help="Requests a second, for each key in each worker; 0 for no limit.",
)
@click.option(
    "--max-body-mb",
    type=click.IntRange(1),
    default=Settings.max_body_mb,
    help="The largest request.",
)
@click.option("--access-log", is_flag=True, help="Log each request's route, status and key id.")
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate.")
@click.option("--tls-key", type=_FILE, help="The certificate's private key.")
def serve(**settings: Any) -> None:
    """Serve a database over HTTP to whoever holds a key."""
    from memory_adapters.server import process

    process.serve(Settings(**settings))


@click.command("mcp")
@with_client
@click.option("--top-k", "-k", default=5, show_default=True, help="The most memories in a recall.")
@click.option(
    "--max-tokens", default=DEFAULT_MAX_TOKENS, show_default=True, help="The size of a recall."
)
@click.option("--read-only", is_flag=True, help="Offer recall alone.")
def mcp(client: Client, **options: Any) -> None:
    """Serve one user's memory to an MCP client, on standard input and output."""
    from memory_adapters.server.mcp import claim_standard_output, create_server, serve_stdio

    # Opening the client loads no model, so nothing has printed yet.
    serve_stdio(create_server(client, **options), claim_standard_output())
