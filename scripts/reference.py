"""Writes docs/reference.md from the docstrings of the public names.

    python scripts/reference.py

It reads the source and imports no framework, so the page is the same in every environment.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "reference.md"
INTRODUCTION = """\
# API reference

Every public name, by the package that it is imported from. A method that a framework defines is
listed only where there is something to add to that framework's own documentation. Any call that
reaches storage can also raise one of the errors below `MemoryAdaptersError`.

`python scripts/reference.py` writes this page from the docstrings.
"""
LINE_LENGTH = 100


def public_packages(source: Path = ROOT / "src") -> list[griffe.Module]:
    """The top package and each one directly below it that has an `__all__`."""
    top = griffe.load("memory_adapters", search_paths=[source], allow_inspection=False)
    below = (top.modules[name] for name in sorted(top.modules) if not top.modules[name].is_alias)
    return [package for package in (top, *below) if package.exports]


def exports(package: griffe.Module) -> Iterator[tuple[str, griffe.Object]]:
    for name in sorted(map(str, package.exports)):
        yield name, _defined(package.members[name])


def members(cls: griffe.Class) -> Iterator[tuple[str, griffe.Object]]:
    """Its public members, with those that it inherits from our own classes but `Client`."""
    for name, member in (cls.members | cls.all_members).items():
        is_clients = _defined(member).parent.name == "Client" != cls.name
        if not (is_clients or name.startswith(("_", "model_"))):
            yield name, _defined(member)


def _defined(thing: griffe.Object | griffe.Alias) -> griffe.Object:
    return thing.final_target if thing.is_alias else thing


def constructor(cls: griffe.Class) -> griffe.Function | None:
    """None where it is generated from the fields, which the page lists anyway."""
    found = cls.all_members.get("__init__")
    if not (found and found.is_function and found.lineno):
        return None
    return None if _defined(found).parent.name == "Record" else _defined(found)


def parameters(thing: griffe.Object) -> list[griffe.Parameter]:
    function = constructor(thing) if thing.is_class else thing
    found = function.parameters if function and function.is_function else ()
    return [each for each in found if each.name not in ("self", "cls")]


def sections(thing: griffe.Object) -> list[griffe.DocstringSection]:
    """A class's are followed by those of its constructor."""
    holders = [thing, constructor(thing) if thing.is_class else None]
    return [
        section
        for holder in holders
        if holder and holder.docstring
        for section in holder.docstring.parse(
            "google", warnings=False, returns_multiple_items=False, returns_named_value=False
        )
    ]


def _signature(name: str, thing: griffe.Object) -> str:
    parts, kinds = [], griffe.ParameterKind
    for each in parameters(thing):
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(each.kind, "")
        if each.kind is kinds.keyword_only and not any(part.startswith("*") for part in parts):
            parts.append("*")
        annotation = f": {each.annotation}" if each.annotation else ""
        default = "" if stars or each.default is None else f" = {each.default}"
        parts.append(f"{stars}{each.name}{annotation}{default}")
    start = f"{'async ' if 'async' in thing.labels else ''}{name}("
    end = f") -> {thing.returns}" if thing.is_function and thing.returns else ")"
    if len(line := start + ", ".join(parts) + end) <= LINE_LENGTH:
        return line
    return "".join([start, "\n", *(f"    {part},\n" for part in parts), end])


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _paragraphs(thing: griffe.Object) -> Iterator[str]:
    for section in sections(thing):
        kind, value = section.kind.value, section.value
        if kind == "text":
            yield value
        elif kind == "admonition":
            yield f"**{section.title}:** {value.description}"
        elif kind == "examples":
            yield from (f"```text\n{text}\n```" for _, text in value)
        elif kind in ("returns", "yields"):
            yield f"**{kind.title()}:** {' '.join(_one_line(each.description) for each in value)}"
        else:
            yield f"**{kind.title()}:**"
            yield "\n".join(
                f"- `{getattr(each, 'name', each.annotation)}`: {_one_line(each.description)}"
                for each in value
            )


def _attribute(name: str, member: griffe.Object) -> str | None:
    """Its line in a class's list. An attribute with neither a type nor a docstring has none."""
    if wrapped := re.fullmatch(rf"\w+\((\w+\.{name})\b.*\)", str(member.value)):
        return f"- `{name}`: as `{wrapped[1]}`."
    if not (member.docstring or (member.annotation)):
        return None
    annotation = f" (`{member.annotation}`)" if member.annotation else ""
    text = f": {_one_line(member.docstring.value)}" if member.docstring else ""
    return f"- `{name}`{annotation}{text}"


def _entry(name: str, thing: griffe.Object, level: int) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    if thing.is_function or parameters(thing):
        # Not marked as Python, because the tests run every Python block of the manual.
        yield f"```text\n{_signature(name.rpartition('.')[2], thing)}\n```"
    yield from _paragraphs(thing)
    if not thing.is_class:
        return
    if bases := [f"`{base}`" for base in thing.bases if _is_worth_naming(thing, base)]:
        yield f"A subclass of {' and '.join(bases)}."
    own = dict(members(thing))
    attributes = (_attribute(name, each) for name, each in own.items() if each.is_attribute)
    if lines := [*filter(None, attributes)]:
        yield from ("**Attributes:**", "\n".join(lines))
    for member_name, member in own.items():
        if member.is_function and member.docstring:
            yield from _entry(f"{name}.{member_name}", member, level + 1)


def _is_worth_naming(cls: griffe.Class, base: griffe.Expr) -> bool:
    """Errors and frameworks' classes are; our own mixins are not."""
    package = base.canonical_path.partition(".")[0]
    return cls.module.name == "errors" or package not in ("memory_adapters", "typing")


def page(packages: list[griffe.Module]) -> str:
    blocks = [INTRODUCTION.strip()]
    links = (f"- [`{each.path}`](#{each.path.replace('.', '')})" for each in packages)
    blocks.append("\n".join(links))
    for package in packages:
        blocks += [f"## `{package.path}`", *_paragraphs(package)]
        for name, thing in exports(package):
            blocks += _entry(name, thing, 3)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(public_packages()), encoding="utf-8")
