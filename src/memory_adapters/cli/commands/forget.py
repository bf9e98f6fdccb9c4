import json
import sys

import click

from memory_adapters.cli.options import json_option, with_client
from memory_adapters.client.client import Client, scope_of


@click.command("forget")
@with_client
@click.option("--children", is_flag=True, help="Also erase the namespaces below it.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first at a terminal.")
@json_option
def command(client: Client, children: bool, yes: bool, as_json: bool) -> None:
    """Erase all that a namespace holds, for good."""
    namespace = scope_of(client).namespace
    name = repr(" / ".join(namespace)) if namespace else "the default namespace"
    what = f"{name} and all below it" if children else name
    if not yes and sys.stdin.isatty():
        click.confirm(f"Erase {what} for good?", abort=True, err=True)
    client.forget(children=children)
    click.echo(json.dumps({"forgotten": namespace}) if as_json else f"Erased {what}.")
