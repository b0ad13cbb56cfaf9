"""The names that are promised. `python tests/test_public_names.py` prints today's, to add to the pinned list."""

import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

PACKAGES = ("ir", "dialects", "printer", "parser", "costmodel", "passes", "backends", "tools")
PINNED = Path(__file__).parent / "released" / "public-names.txt"


def public_modules():
    for package in (import_module(f"stair.{name}") for name in PACKAGES):
        inner = (found.name for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."))
        yield from (module for module in (package, *map(import_module, inner)) if hasattr(module, "__all__"))


def parameters(item):
    """What a call may pass: an op's fields, or the parameters of a function or an attrs class."""
    if getattr(item, "definition", None):
        return list(item.definition.fields)
    if inspect.isfunction(item) or (inspect.isclass(item) and hasattr(item, "__attrs_attrs__")):
        return list(inspect.signature(item).parameters)
    return []


def todays_names():
    return {
        f"{module.__name__}.{name}": parameters(getattr(module, name))
        for module in public_modules()
        for name in module.__all__
    }


def test_public_names_and_their_parameters_are_pinned():
    pinned = {name: rest for name, *rest in map(str.split, PINNED.read_text(encoding="utf-8").splitlines())}
    today = todays_names()
    assert today.keys() == pinned.keys()
    # Parameters may be added, at the end.
    assert {name: today[name][: len(promised)] for name, promised in pinned.items()} == pinned


if __name__ == "__main__":
    for name, names in sorted(todays_names().items()):
        print(name, *names)
