"""Finds where to go on after an error, so that one mistake gives one message."""

import re

from ..ir.syntax import SUFFIX_NAME
from .lexemes import STRING

_PIECE = re.compile(rf"{STRING}|//.*|[{{}}]|\n(?P<indent>[ \t]*)(?=(?P<first>[^\s/]))")
_LONGEST_LINE = 10_000
_INDENT = re.compile(r"[ \t]*")
_NAME = re.compile(rf"[%^#!]{SUFFIX_NAME}")
_STARTS_STATEMENT = re.compile(r'[%^#!"]|\w+\.\w|(?:return|call|module)\b')
# Where an op starts, and where one of its regions opens and closes.
Braces = tuple[int, int, int]


def _indent(text: str, position: int) -> int:
    """Of the line that holds the position. The search is bounded, since a whole file may be one line."""
    start = text.rfind("\n", max(0, position - _LONGEST_LINE), position) + 1
    return next(_INDENT.finditer(text, start)).end() - start


def overreaching(text: str, regions: list[Braces]) -> int | None:
    """The first `{` whose `}` is indented less than its op, and so was meant for a region further out."""
    return next((opener for op, opener, closer in regions if _indent(text, closer) < _indent(text, op)), None)


def next_statement(text: str, statement: int, resumed: int) -> int:
    """The end of the broken statement that starts at `statement`, whose regions up to `resumed` were read.

    That is the first line outside its braces that is indented no deeper than it, or else the brace that closes the
    region around it. A brace that is indented less than the statement closes that region whatever the count says.
    """
    indent, depth = _indent(text, statement), 0
    for piece in _PIECE.finditer(text, resumed):
        if piece["first"] is not None:
            here = len(piece["indent"])
            if piece["first"] == "}" and here < indent:
                return piece.start()
            if depth <= 0 and here <= indent and (piece["first"] == "}" or _STARTS_STATEMENT.match(text, piece.end())):
                return piece.start()
        else:
            depth += {"{": 1, "}": -1}.get(piece[0], 0)
    return len(text)


def names_in(text: str, start: int, end: int) -> list[str]:
    return _NAME.findall(text, start, end)
