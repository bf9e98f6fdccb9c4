import click

from memory_adapters.backends.maintenance import reindex
from memory_adapters.cli.options import backend_option, embedder_option
from memory_adapters.cli.output import progress_bar


@click.command("reindex")
@backend_option
@embedder_option
def command(backend: str | None, embedder: str | None) -> None:
    """Embed every memory again, with the same embedder or another."""
    with progress_bar("versions") as progress:
        done = reindex(backend, embedder, progress=progress)
    click.echo(f"Embedded {done:,} versions.")
