"""Runs one of the grammars of Gaalop's languages, which bring their own terminals, and words its errors."""

from __future__ import annotations

from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from ...ir import DiagnosticError, Location
from ...ir.diagnostics import Source
from ...ir.locations import SourceLocation
from ..files import grammar_file

_DESCRIPTIONS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "INDEX": "an index",
    **dict.fromkeys(("PLUS", "MINUS", "STAR", "SLASH", "DOT", "WEDGE", "TILDE"), "an operator"),
    **dict.fromkeys(("MARK", "DRAW", "NULL_SPACE", "PRAGMA"), "a statement"),
}


@cache
def _parser(language: str) -> Lark:
    return Lark(grammar_file(language).rules, parser="lalr")


def _describe(parser: Lark, terminal: str) -> str:
    pattern = parser.get_terminal(terminal).pattern
    if pattern.type == "re" and terminal not in _DESCRIPTIONS:
        return "an instruction"
    return _DESCRIPTIONS.get(terminal) or f"'{pattern.value}'"


def _syntax_error(parser: Lark, source: Source, error: UnexpectedInput) -> DiagnosticError:
    token = error.token if isinstance(error, UnexpectedToken) else None
    at_end = token is not None and token.type == "$END"
    offset = len(source.text.rstrip()) if at_end else error.pos_in_stream or 0
    if "/*" in source.text[max(offset - 1, 0) : offset + 2]:
        return source.error(offset, "this comment is never closed")
    found = "the end of the file" if at_end else repr(str(token or source.text[offset])[:40])
    accepted = error.interactive_parser.accepts() if error.interactive_parser else getattr(error, "allowed", ())
    expected = sorted({_describe(parser, terminal) for terminal in accepted if terminal != "$END"})
    return source.error(offset, f"expected {' or '.join(expected)}, found {found}")


def parse_tree(language: str, source: Source) -> Tree[Token]:
    parser = _parser(language)
    try:
        return parser.parse(source.text)
    except UnexpectedInput as error:
        raise _syntax_error(parser, source, error) from None


def locate(source: Source, token: Token) -> Location:
    return SourceLocation(source, token.start_pos or 0)
