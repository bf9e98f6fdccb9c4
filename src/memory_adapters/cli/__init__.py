"""The `memory-adapters` command. Each subcommand is a thin call into the library."""

import io
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from memory_adapters.cli import commands
from memory_adapters.core.escaping import one_line
from memory_adapters.errors import MemoryAdaptersError


class _Commands(click.Group):
    """Finds each subcommand as `command` in the module of its name, and loads only that one."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        # A module takes a trailing underscore where its name would be a keyword or a builtin.
        return sorted(module.name.rstrip("_") for module in iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                found: click.Command = import_module(f"{commands.__name__}.{module.name}").command
                return found
        return None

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
