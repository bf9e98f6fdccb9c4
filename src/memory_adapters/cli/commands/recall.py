from typing import Any

import click

from memory_adapters.cli.options import json_option, with_client, with_filters
from memory_adapters.cli.output import echo_json, echo_memory
from memory_adapters.client.client import Client


@click.command("recall")
@click.argument("query")
@with_client
@click.option("--top-k", "-k", default=5, show_default=True, help="The most memories to print.")
@click.option("--min-confidence", type=float, help="From 0 to 1, where 0 drops nothing.")
@click.option("--as-of", metavar="TIME", help="Search what held at this ISO time.")
@click.option("--now", metavar="TIME", help='The moment that "last week" counts from.')
@with_filters
@click.option("--derived/--no-derived", default=True, help="Also search what distill made.")
@click.option("--explain", is_flag=True, help="Print each signal's share of the score.")
@json_option
def command(client: Client, query: str, as_json: bool, explain: bool, **options: Any) -> None:
    """Print the memories that bear on QUERY, best first."""
    hits = client.search(query, **options)
    for hit in hits:
        if as_json:
            echo_json(hit)
            continue
        echo_memory(hit.memory, f"(superseded by {hit.superseded_by})" if hit.superseded_by else "")
        if explain and hit.confidence is not None:
            shares = sorted(hit.why.items(), key=lambda item: -item[1])
            why = ", ".join(f"{signal} {share:.0%}" for signal, share in shares)
            click.echo(f"    confidence {hit.confidence:.2f}; {why}")
    if not hits and not as_json:
        click.echo("Nothing in memory bears on that.", err=True)
