"""Test files in the manner of lit: cases split by `// -----`, and comments that say which errors to expect."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from ..ir import Diagnostic, Operation
from ..ir.diagnostics import Source

SEPARATOR = "// -----"
_EXPECTATION = re.compile(r"expected-(error|note)(-re)?\s*(?:@([+-]\d{1,9}|above|below))?\s*\{\{(.*)\}\}")


class _Expectation(NamedTuple):
    severity: str
    line: int
    pattern: re.Pattern[str]
    offset: int
    text: str


def split_cases(text: str) -> Iterator[str]:
    """Each case, with blank lines before it so that its line numbers are those of the file."""
    lines = 0
    for case in re.split(rf"(?m)^[ \t\ufeff]*{SEPARATOR}[ \t\r]*$", text):
        yield "\n" * lines + case
        lines += case.count("\n")


def _expectations(source: Source) -> Iterator[_Expectation]:
    found = {source.position(match.start())[0]: match for match in _EXPECTATION.finditer(source.text)}
    for line, match in found.items():
        severity, is_regex, where, text = match.groups()
        if step := {"above": -1, "below": 1}.get(where):
            while line in found:
                line += step
        else:
            line += int(where or 0)
        # In the `-re` form, only what stands in further double braces is a regular expression.
        pieces = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
        try:
            pattern = re.compile("".join(f"(?:{it})" if at % 2 else re.escape(it) for at, it in enumerate(pieces)))
        except re.error as error:
            raise source.error(match.start(), f"this is no regular expression: {error}") from None
        yield _Expectation(severity, line, pattern, match.start(), text)


def unmet(source: Source, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The errors that no comment expects, and the expectations that nothing meets. A note need not be expected."""
    pending = [("error", it) for it in diagnostics] + [("note", note) for it in diagnostics for note in it.notes]
    failures = []
    for wanted in _expectations(source):
        fitting = (it for it in pending if (it[0], it[1].line) == wanted[:2] and wanted.pattern.search(it[1].message))
        if (met := next(fitting, None)) is None:
            failures.append(
                source.diagnostic(wanted.offset, f'the expected {wanted.severity} "{wanted.text}" did not occur')
            )
        else:
            pending.remove(met)
    return [diagnostic for severity, diagnostic in pending if severity == "error"] + failures


def drop_comments(module: Operation) -> None:
    """FileCheck would otherwise find each of its own lines in the output."""
    for op in module.walk():
        for item in (op, *op.regions, *(block for region in op.regions for block in region.blocks)):
            item.comments = None
    if module.file is not None:
        aliases = [evolve(alias, comments=None) for alias in module.file.aliases]
        module.file = evolve(module.file, aliases=aliases, closing_comments=())
