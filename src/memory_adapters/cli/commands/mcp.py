import click

from memory_adapters.cli.options import with_client
from memory_adapters.client.client import Client
from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS


@click.command("mcp")
@with_client
@click.option("--top-k", "-k", default=5, show_default=True, help="The most memories in a recall.")
@click.option(
    "--max-tokens", default=DEFAULT_MAX_TOKENS, show_default=True, help="The size of a recall."
)
def command(client: Client, top_k: int, max_tokens: int) -> None:
    """Serve one user's memory to an MCP client, on standard input and output."""
    from memory_adapters.server import mcp

    # Opening the client loads no model, so nothing has printed yet.
    mcp.serve(mcp.create_server(client, top_k, max_tokens), mcp.claim_standard_output())
