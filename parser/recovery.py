"""Finds where to go on after an error, so that one mistake gives one message."""

import re

from ..ir.syntax import SUFFIX_NAME
from .lexemes import STRING

_PIECE = re.compile(rf"{STRING}|//.*|[{{}}]|\n(?P<indent>[ \t]*)(?=(?P<first>[^\s/]))")
_NAME = re.compile(rf"[%^#!]{SUFFIX_NAME}")
_STARTS_STATEMENT = re.compile(r'[%^#!"]|\w+\.\w|(?:return|call|module)\b')


def next_statement(text: str, statement: int, resumed: int) -> int:
    """The end of the broken statement that starts at `statement`, whose regions up to `resumed` were read.

    That is the first line outside its braces that is indented no deeper than it, or else the brace that closes the
    region around it. A brace that is indented less than the statement closes that region whatever the count says.
    """
    line = text[text.rfind("\n", 0, statement) + 1 : statement]
    indent, depth = len(line) - len(line.lstrip()), 0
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
