import click

from memory_adapters.cli.options import json_option, with_client
from memory_adapters.cli.output import echo_json
from memory_adapters.client.client import Client
from memory_adapters.core.escaping import one_line


@click.command("decisions")
@with_client
@json_option
def command(client: Client, as_json: bool) -> None:
    """Print the authority gate's trace for a namespace, oldest first."""
    for decision in client.decisions():
        if as_json:
            echo_json(decision)
            continue
        verdict = "allowed" if decision.allowed else "refused"
        who = decision.asked_by or "(default principal)"
        click.echo(
            one_line(f"{decision.at:%Y-%m-%d %H:%M:%S} {verdict} {decision.action} for {who}")
        )
        click.echo(f"    {one_line(decision.reason)}")
        for id, version in decision.cited:
            click.echo(f"    cited {id}" + (f", version {version}" if version else ""))
