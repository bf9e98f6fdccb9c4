"""Optional packages: names the extra to install, and loads a module only when it is used."""

from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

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


def lazy_exports(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """Return the package's `__getattr__`. `modules` maps each name to its module in the package."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return find
