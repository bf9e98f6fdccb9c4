import click

from memory_adapters.cli.options import json_option, with_client
from memory_adapters.cli.output import echo_json
from memory_adapters.client.client import Client, scope_of
from memory_adapters.core.escaping import one_line


@click.command("namespaces")
@with_client
@json_option
def command(client: Client, as_json: bool) -> None:
    """Print each namespace and its number of memories; with --user, that user's."""
    for found in scope_of(client).records("namespaces").namespaces(scope_of(client).namespace):
        if as_json:
            echo_json(found)
        else:
            name = " / ".join(map(one_line, found.namespace)) or "(default)"
            click.echo(f"{found.memories:8}  {name}")
