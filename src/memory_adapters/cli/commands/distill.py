import json
import os
from collections.abc import Mapping

import click

from memory_adapters.cli.options import json_option, with_client
from memory_adapters.cli.output import echo_json, echo_memory, progress_bar
from memory_adapters.client.client import Client
from memory_adapters.core.derived_items import Item
from memory_adapters.core.escaping import one_line
from memory_adapters.distill import Distiller, Prices, derived_items, drop_derived
from memory_adapters.distill.chat_endpoint import KEY_VARIABLE, ChatEndpoint
from memory_adapters.distill.distiller import estimate
from memory_adapters.distill.store import Store

_MAX_FAILURES_SHOWN = 10


@click.command("distill")
@with_client
@click.option(
    "--llm-url", metavar="URL", help=f"An OpenAI-compatible endpoint. Its key: ${KEY_VARIABLE}."
)
@click.option("--model", metavar="NAME", help="The model to ask there.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=120,
    show_default=True,
    help="Seconds to wait for a reply.",
)
@click.option("--max-calls", type=int, help="Stop before the run would pass this many calls.")
@click.option("--max-tokens", type=int, help="Stop before it would pass about this many tokens.")
@click.option(
    "--prices",
    type=(float, float),
    metavar="PROMPT COMPLETION",
    help="What a million tokens of each cost.",
)
@click.option("--dry-run", "mode", flag_value="estimate", help="Estimate the run; make no call.")
@click.option("--list", "mode", flag_value="list", help="Print what has been derived.")
@click.option("--drop", "mode", flag_value="drop", help="Erase what has been derived.")
@json_option
def command(
    client: Client,
    llm_url: str | None,
    model: str | None,
    timeout: float,
    max_calls: int | None,
    max_tokens: int | None,
    prices: tuple[float, float] | None,
    mode: str | None,
    as_json: bool,
) -> None:
    """Have an LLM derive facts, summaries and a graph from the turns that it has not read.

    It sends their text to that model. After a bad reply it exits with 1; run it again to retry.
    """
    priced = Prices(prompt=prices[0], completion=prices[1]) if prices else None
    if mode == "estimate":
        _echo(vars(estimate(Store(client), priced)), as_json)
    elif mode == "list":
        _list(client, as_json)
    elif mode == "drop":
        drop_derived(client)
    elif not (llm_url and model):
        raise click.UsageError("Pass --llm-url and --model; or --dry-run, to estimate a run.")
    else:
        llm = ChatEndpoint(llm_url, model, os.environ.get(KEY_VARIABLE), timeout=timeout)
        distiller = Distiller(
            client, llm, max_calls=max_calls, max_tokens=max_tokens, prices=priced
        )
        _run(distiller, as_json)


def _run(distiller: Distiller, as_json: bool) -> None:
    with progress_bar("steps") as show:
        ledger = distiller.run(show)
    _echo(vars(ledger) if as_json else vars(ledger) | {"failures": len(ledger.failures)}, as_json)
    for failure in ledger.failures[:_MAX_FAILURES_SHOWN]:
        click.echo(one_line(failure), err=True)
    if ledger.failures:
        raise click.ClickException("Some steps failed and changed nothing. Run it again to retry.")


def _list(client: Client, as_json: bool) -> None:
    for memory in derived_items(client):
        how = Item.of(memory).how
        if as_json:
            echo_json(memory)
        else:
            ended = f", ended {how.ended_at.date()}" if how.ended_at else ""
            echo_memory(memory, f"({how.stance}{ended})")


def _echo(figures: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(figures))
        return
    for name, value in figures.items():
        if isinstance(value, Mapping):
            value = ", ".join(f"{kind} {count}" for kind, count in value.items()) or 0
        elif isinstance(value, float):
            value = f"{value:,.4f}" if name == "cost" else f"{value:,.1f}"
        if value is not None:
            click.echo(f"{name.replace('_', ' '):<19}{one_line(str(value))}")
