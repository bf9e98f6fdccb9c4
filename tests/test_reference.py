"""The API reference is current, and the docstrings that it is made from are complete."""

import re
from importlib import import_module

import pytest

from memory_adapters.errors import MissingExtra
from scripts import reference

PACKAGES = reference.public_packages()


def is_a_frameworks(package, name, member):
    """Whether a base class from outside defines it, and so documents it."""
    try:
        cls = getattr(import_module(package.path), name)
    except MissingExtra:
        return True  # It cannot be told here, as that framework needs an environment of its own.
    bases = (base for base in cls.__mro__ if not base.__module__.startswith("memory_adapters"))
    return any(hasattr(base, member) for base in bases)


def faults_of(name, thing):
    if not thing.docstring:
        return [f"{name} has no docstring"]
    described = set()
    # A twin, such as an async one, may start with "As `other`" in place of repeating arguments.
    if twin := re.match(r"As `(\w+)`", thing.docstring.value):
        twin = thing.parent.all_members.get(twin[1])
        described.update(each.name for each in (reference.parameters(twin) if twin else ()))
    for section in reference.sections(thing):
        if section.kind.value == "text":
            described.update(re.findall(r"`\**(\w+)", section.value))
        elif section.kind.value == "parameters":
            described.update(word for it in section.value for word in re.findall(r"\w+", it.name))
    names = (each.name for each in reference.parameters(thing) if not each.name.startswith("_"))
    return [f"{name} leaves out {each}" for each in names if each not in described]


def faults(package):
    found = []
    for name, thing in reference.exports(package):
        found += faults_of(name, thing)
        for member_name, member in reference.members(thing) if thing.is_class else ():
            if member.is_function or "property" in member.labels:
                own = faults_of(f"{name}.{member_name}", member)
                found += [] if own and is_a_frameworks(package, name, member_name) else own
    return found


def test_the_page_is_current():
    is_current = reference.PAGE.read_text(encoding="utf-8") == reference.page(PACKAGES)
    assert is_current, "Run: python scripts/reference.py"


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.path)
def test_every_public_call_is_documented_with_its_arguments(package):
    found = faults(package)
    assert not found, "\n".join(found)


def test_a_new_package_is_found_and_so_are_its_gaps(tmp_path):
    folder = tmp_path / "memory_adapters" / "new"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    (folder / "__init__.py").write_text(
        '__all__ = ["bare", "partial"]\n'
        "def bare(): ...\n"
        'def partial(a, *, b=1):\n    """Adds.\n\n    Args:\n        a: The first.\n    """\n'
    )
    (package,) = reference.public_packages(tmp_path)
    assert faults(package) == ["bare has no docstring", "partial leaves out b"]
    assert "partial(a, *, b = 1)\n```\n\nAdds." in reference.page([package])
