"""The public names, as one line for each thing that a program may rely on.

A name, a parameter or a flag that is added only adds lines, so an older list stays a subset.
"""

import inspect
from importlib import import_module
from pkgutil import iter_modules

import click
from pydantic import BaseModel

from memory_adapters.cli import main
from memory_adapters.server.routes import ROUTES

_INTERNAL = ("adapter", "backends", "bench", "cli", "engine", "server")
_OURS = "memory_adapters"


def public_surface():
    lines = set(_command("memory-adapters", main))
    found = iter_modules(import_module(_OURS).__path__)
    packages = [f"{_OURS}.{it.name}" for it in found if it.ispkg and it.name not in _INTERNAL]
    for module in map(import_module, [_OURS, *packages]):
        for name in getattr(module, "__all__", ()):
            lines.update(_describe(f"{module.__name__}.{name}", getattr(module, name)))
    for route in ROUTES:
        lines.add(f"POST {route.path}")
        lines.update(f"POST {route.path} {name}" for name in route.request.model_fields)
    return sorted(lines)


def _describe(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _parameters(name, thing)
    if not inspect.isclass(thing):
        return
    if issubclass(thing, Exception):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-2])
    # What a class inherits from a framework is that framework's to keep.
    for base in (base for base in thing.__mro__ if base.__module__.startswith(_OURS)):
        members = dict.fromkeys(inspect.get_annotations(base)) | dict(vars(base))
        for member, value in members.items():
            value = getattr(value, "__func__", value)
            if member == "__init__" and not getattr(base, "_is_protocol", False):
                yield from _parameters(name, value)
            elif not member.startswith("_") and not hasattr(BaseModel, member):
                yield from _describe(f"{name}.{member}", value)


def _parameters(name, function):
    parameters = [it for it in inspect.signature(function).parameters.values() if it.name != "self"]
    for position, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{name}({position}: {parameter.name})"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}=)"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}(*, {parameter.name})"


def _command(name, command):
    yield name
    for parameter in command.params:
        yield from (f"{name} {spelling}" for spelling in parameter.opts)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from _command(f"{name} {each}", command.get_command(context, each))
