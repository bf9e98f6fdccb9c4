"""Tells the user which extra to install when an optional package is missing."""

from importlib.util import find_spec

from memory_adapters.errors import MissingExtra


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        try:
            found = find_spec(module) is not None
        except ImportError:  # The parent of a dotted name is missing.
            found = False
        if not found:
            raise MissingExtra(
                f"This needs {module}, which comes with the extra memory_adapters[{extra}]. "
                f"In your clone of memory_adapters, run: pip install '.[{extra}]'"
            )
