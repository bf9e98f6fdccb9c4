"""The `memory-adapters` command. Each subcommand is a thin call into the library."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from memory_adapters.core.escaping import one_line
from memory_adapters.errors import MemoryAdaptersError

_MODULES = {
    **dict.fromkeys(("store", "recall", "list", "namespaces", "decisions", "forget"), "memories"),
    **dict.fromkeys(("import", "export", "check", "reindex", "sync"), "database"),
    **dict.fromkeys(("serve", "mcp"), "servers"),
    **{name: name for name in ("bench", "demo", "distill", "keys", "ui")},
}


class _Commands(click.Group):
    """Loads only the module of the subcommand that was asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"{__name__}.commands.{_MODULES[cmd_name]}")).values()
        return next(
            each for each in members if isinstance(each, click.Command) and each.name == cmd_name
        )

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Windows gives pipes and files a legacy code page, which cannot hold most of Unicode.
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(
                    encoding=stream.encoding if stream.isatty() else "utf-8",
                    errors="strict" if stream is sys.stdin else "backslashreplace",
                )
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            # Without its context, click prints the one line and not the usage too.
            raise click.UsageError(one_line(error.format_message())) from error
        except BrokenPipeError:
            raise
        except (MemoryAdaptersError, OSError) as error:
            raise click.ClickException(one_line(str(error))) from error


@click.group(cls=_Commands)
@click.version_option(package_name="memory_adapters")
def main() -> None:
    """Lasting memory for AI agents."""
