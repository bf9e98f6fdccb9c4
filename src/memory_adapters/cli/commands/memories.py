"""The commands that work on one namespace."""

import json
import sys
from typing import Any

import click

from memory_adapters.cli.options import json_option, json_value_option, with_client, with_filters
from memory_adapters.cli.output import CHECK_THE_NAMES, echo_json, echo_memory
from memory_adapters.client.client import Client, scope_of
from memory_adapters.client.scope import session_label, session_spans
from memory_adapters.core import limits
from memory_adapters.core.escaping import one_line
from memory_adapters.core.namespaces import owner_of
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
def store(client: Client, text: str, as_json: bool, **details: Any) -> None:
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
def recall(client: Client, query: str, as_json: bool, explain: bool, **options: Any) -> None:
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


@click.command("list")
@with_client
@with_filters
@click.option("--deleted", is_flag=True, help="List the deleted ones instead.")
@json_option
def list_(client: Client, as_json: bool, **filters: Any) -> None:
    """Print a namespace's memories in the order stored."""
    for memory in client.list(**filters):
        if as_json:
            echo_json(memory)
        else:
            echo_memory(memory)


@click.command("namespaces")
@with_client
@json_option
def namespaces(client: Client, as_json: bool) -> None:
    """Print each namespace and its number of memories; with --user, that user's."""
    for found in scope_of(client).records("namespaces").namespaces(scope_of(client).namespace):
        if as_json:
            echo_json(found)
        else:
            name = " / ".join(map(one_line, found.namespace)) or "(default)"
            click.echo(f"{found.memories:8}  {name}")


@click.command("decisions")
@with_client
@json_option
def decisions(client: Client, as_json: bool) -> None:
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


@click.command("forget")
@with_client
@click.option("--session", help="Erase only this conversation.")
@click.option("--children", is_flag=True, help="Also erase in the namespaces below it.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first at a terminal.")
@json_option
def forget(client: Client, session: str | None, children: bool, yes: bool, as_json: bool) -> None:
    """Erase all that a namespace holds, or one conversation, for good."""
    namespace = scope_of(client).namespace
    name = repr(" / ".join(namespace)) if namespace else "the default namespace"
    what = f"{name} and all below it" if children else name
    what = what if session is None else f"the session {session!r} in {what}"
    if not yes and sys.stdin.isatty():
        click.confirm(f"Erase {what} for good?", abort=True, err=True)
    done: dict[str, object] = {"forgotten": namespace}
    report = f"Erased {what}."
    if not _may_hold(client, session, children):  # A slip must not pass for an erasure.
        done["found"], report = False, f"Found nothing of {what}. {CHECK_THE_NAMES}"
    if session is None:
        client.forget(children=children)
    else:
        client.forget_session(session, children)
        done["session"] = session
    click.echo(json.dumps(done) if as_json else report)


def _may_hold(client: Client, session: str | None, children: bool) -> bool:
    from memory_adapters.transfer.exporting import each_history

    scope = scope_of(client)
    if not scope.connection.has_records:
        return True
    parts = scope.records("forget").parts(scope.namespace)
    parts = [each for each in parts if children or len(owner_of(each)) == len(scope.namespace)]
    if session is None:
        return bool(parts)
    spans = [span.model_copy(update={"limit": 1}) for span in session_spans(session)]
    return any(any(scope.connection.state("forget").read_state(it, spans)) for it in parts) or any(
        version.session in (session, session_label(session))
        for part in parts
        for memory in each_history(scope.connection, part)
        for version in memory.versions
    )
