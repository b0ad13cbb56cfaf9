"""The grammar files that lie beside this package."""

from pathlib import Path
from typing import Any

from ..ir import Grammar


def grammar_file(name: str, description: str = "", /, **bindings: Any) -> Grammar:
    rules = (Path(__file__).parent / "grammars" / f"{name}.lark").read_text(encoding="utf-8")
    return Grammar(rules, description, **bindings)
