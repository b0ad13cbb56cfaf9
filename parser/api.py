"""`parse` and `parse_file`: choose a syntax, read it and verify the result."""

from __future__ import annotations

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ..ir import Diagnostic, DiagnosticError, Operation, did_you_mean
from ..ir import verify as verify_module
from ..ir.collector import collector_paused
from ..ir.diagnostics import Source


class _Syntax(NamedTuple):
    """How to tell a syntax. The module of its name has `read(source, **options)`."""

    suffix: str
    opening: str
    options: tuple[str, ...] = ()


_SKIPPED = r"(?:\s++|//.*+|/\*(?s:.*?)\*/)*+"
SYNTAXES = {
    "pir": _Syntax(".pir", r"\{(?!-#)"),
    "gapp": _Syntax(".gapp", r"(?:resetMv|assignMv|assignInputsVector|setVector|setMv)\b", ("algebra",)),
    "gaalop": _Syntax(".clu", r"#pragma\b|[?:!]?[A-Za-z_]\w*+(?<!return)\s*+(?:=(?s:[^;<]*+);|;)", ("algebra",)),
    "mlir": _Syntax(".mlir", ""),
}
# What is often brought by mistake.
_OTHER_FORMATS = {
    "ML\udcefR": "this is MLIR bytecode; turn it into text with mlir-opt or stablehlo-translate",
    r"HloModule\s": "this is XLA's HLO; take StableHLO from JAX with jit(f).lower(...).as_text(), without compile()",
    r'\{\s*"base_code"': "this is Paddle's saved program; load it in Paddle, and give Stair the text of str(program)",
    r"(?s).{0,15}\x00": "this is a binary file, or text in UTF-16; Stair reads text in UTF-8",
}


def detect_syntax(text: str, filename: str) -> str:
    by_suffix = (name for name, syntax in SYNTAXES.items() if filename.lower().endswith(syntax.suffix))
    by_opening = (name for name, syntax in SYNTAXES.items() if re.match(f"{_SKIPPED}(?:{syntax.opening})", text))
    return next(by_suffix, None) or next(by_opening)


def parse(
    text: str, *, filename: str = "<input>", syntax: str | None = None, verify: bool = True, **options: Any
) -> Operation:
    """Read a module. Without `syntax`, the file's suffix or else its first words tell which it is."""
    if not isinstance(text, str):
        raise TypeError(f"parse takes a string, not a {type(text).__name__}; parse_file takes a path")
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    source = Source(text, filename)
    for opening, advice in _OTHER_FORMATS.items():
        if re.match(opening, text):
            raise DiagnosticError([Diagnostic(advice, filename)])
    syntax = syntax or detect_syntax(text, filename)
    if syntax not in SYNTAXES:
        raise DiagnosticError(f"there is no syntax '{syntax}'{did_you_mean(syntax, SYNTAXES)}")
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := [name for name in options if name not in SYNTAXES[syntax].options]:
        raise DiagnosticError(f"the syntax '{syntax}' takes no option '{unknown[0]}'")
    with collector_paused():
        module = import_module(f".{syntax}", __package__).read(source, **options)
        if verify:
            verify_module(module)
    return module


def decode(data: bytes) -> str:
    """Strings in IR are bytes, so those that are not UTF-8 are kept as surrogate escapes."""
    return data.decode("utf-8", "surrogateescape")


def parse_file(
    path: str | os.PathLike[str], *, syntax: str | None = None, verify: bool = True, **options: Any
) -> Operation:
    try:
        text = decode(Path(path).read_bytes())
    except OSError as error:
        raise DiagnosticError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    return parse(text, filename=os.fspath(path), syntax=syntax, verify=verify, **options)
