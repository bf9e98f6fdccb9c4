from typing import Any

import click

from memory_adapters.cli.options import json_option, with_client, with_filters
from memory_adapters.cli.output import echo_json, echo_memory
from memory_adapters.client.client import Client


@click.command("list")
@with_client
@with_filters
@click.option("--deleted", is_flag=True, help="List the deleted ones instead.")
@json_option
def command(client: Client, as_json: bool, **filters: Any) -> None:
    """Print a namespace's memories in the order stored."""
    for memory in client.list(**filters):
        if as_json:
            echo_json(memory)
        else:
            echo_memory(memory)
