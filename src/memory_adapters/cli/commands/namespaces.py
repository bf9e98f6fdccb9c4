import click

from memory_adapters.cli.options import json_option, with_client
from memory_adapters.cli.output import echo_json
from memory_adapters.client import Client
from memory_adapters.escaping import one_line


@click.command("namespaces")
@with_client
@json_option
def command(client: Client, as_json: bool) -> None:
    """Print each namespace and its number of memories; with --user, that user's."""
    for found in client._link.records("namespaces").namespaces(client._namespace):
        if as_json:
            echo_json(found)
        else:
            name = " / ".join(map(one_line, found.namespace)) or "(default)"
            click.echo(f"{found.memories:8}  {name}")
