import sys
from typing import Any

import click

from memory_adapters.cli.options import json_option, json_value_option, with_client
from memory_adapters.cli.output import echo_json
from memory_adapters.client.client import Client
from memory_adapters.core import limits
from memory_adapters.errors import InvalidInput


@click.command("store")
@click.argument("text")
@with_client
@click.option("--speaker", help="Who said it.")
@click.option("--session", help="The conversation that it belongs to.")
@click.option("--at", metavar="TIME", help="When it was said, as ISO text.  [default: now]")
@click.option("--key", help="Revise the memory with this key, if there is one.")
@json_value_option("--metadata", "A JSON object to keep with it.")
@click.option("--importance", type=float, help="From 0 to 1, where 1 pins it.")
@click.option("--ttl", type=float, metavar="SECONDS", help="Let it expire.")
@json_option
def command(client: Client, text: str, as_json: bool, **details: Any) -> None:
    """Store TEXT, or standard input for "-", and print its id."""
    memory = client.store(_read_input() if text == "-" else text, **details)
    if as_json:
        echo_json(memory)
    else:
        click.echo(memory.id)


def _read_input() -> str:
    try:
        return sys.stdin.read(limits.MAX_TEXT_CHARS + 1).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"Standard input is not {error.encoding} text.") from error
