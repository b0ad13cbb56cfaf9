"""Runs the PIR grammar. It gives statements whose values are still names, and words its errors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from inspect import getmembers
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedInput

from ...ir import Attribute, DiagnosticError, Type
from ...ir.diagnostics import Source
from ..errors import unexpected
from ..files import grammar_file
from ..tables import Builders
from .terms import Fault, Terms, forget_texts

Attributes = dict[str, Attribute]


class ArgumentText(NamedTuple):
    name: Token
    attributes: Attributes | None


class BlockText(NamedTuple):
    positional: Sequence[ArgumentText]
    keywords: Sequence[ArgumentText]
    # A token is a comment.
    statements: Sequence[Statement | Token]


class Statement(NamedTuple):
    """An op. Types that its form does not print are None."""

    results: Sequence[Token]
    name: Token
    operands: Sequence[Token]
    attributes: Attributes
    operand_types: Sequence[Type] | None
    result_types: Sequence[Type] | None
    blocks: Sequence[BlockText]


class FileText(NamedTuple):
    opening_comments: Sequence[Token]
    block: BlockText
    closing_comments: Sequence[Token]


_Header = tuple[Sequence[Token], Token]


def _arguments(items: Sequence[ArgumentText | Token] | None) -> list[ArgumentText]:
    return [item for item in items or () if isinstance(item, ArgumentText)]


class _Statements(Terms):
    start, argument = FileText, ArgumentText

    def values(self, names: Sequence[Token]) -> Sequence[Token]:
        return names

    def block(
        self,
        comments: Sequence[Token],
        positional: Sequence[ArgumentText | Token] | None,
        keywords: Sequence[ArgumentText | Token] | None,
        statements: Sequence[Statement | Token],
    ) -> BlockText:
        among_arguments = [item for item in (*(positional or ()), *(keywords or ())) if isinstance(item, Token)]
        return BlockText(_arguments(positional), _arguments(keywords), [*comments, *among_arguments, *statements])

    def general(self, header: _Header, *parts: Any) -> Statement:
        return Statement(*header, *parts)

    def branch(
        self,
        header: _Header,
        operands: Sequence[Token],
        attributes: Attributes | None,
        types: Sequence[Type],
        *blocks: BlockText | None,
    ) -> Statement:
        return Statement(*header, operands, attributes or {}, None, types, [block for block in blocks if block])

    def loop(self, header: _Header, condition: Token, inputs: Sequence[Token], body: BlockText) -> Statement:
        return Statement(*header, (condition, *inputs), {}, None, None, [body])


@cache
def _lark() -> Lark:
    transformer: Any = Builders(dict(getmembers(_Statements())))
    return Lark(grammar_file("pir").rules, parser="lalr", transformer=transformer)


_DESCRIPTIONS = {
    "$END": "the end of the file",
    "OP_NAME": "an op's name",
    "KEY": "an attribute's name",
    "NUMBER": "a number",
    "ADDRESS": "an address",
    "PLACE": "a place",
    "WORD": "a name",
    "COMMENT": "",
    **dict.fromkeys(("VALUE", "NULL_VALUE"), "a value"),
    **dict.fromkeys(("TYPE", "NULL_TYPE", "VEC"), "a type"),
}


def _syntax_error(error: UnexpectedInput, source: Source) -> DiagnosticError:
    text, stopped = source.text, vars(error)
    at_end = "token" in stopped and stopped["token"].type == "$END"
    offset = len(text) if at_end else error.pos_in_stream or 0
    accepted = stopped["interactive_parser"].accepts()
    if "STRING" in accepted:
        if text.startswith('"', offset):
            return source.error(offset, "this string has no closing quote before a ',', a ']' or a '}'")
        wanted = ["an attribute's value"]
    else:
        described = (_DESCRIPTIONS.get(name, f"'{_literal(name)}'") for name in accepted)
        wanted = sorted(set(filter(None, described)))
    position = len(text[:offset].rstrip())
    if at_end and "'}'" in wanted:
        return source.error(position, "the file ends before its last '}'")
    if text.startswith("<", offset) and position == offset and text[offset - 1].isalnum():
        return source.error(offset, "this '<' is not closed on its line")
    if {"'('", "'}'"} <= set(wanted) and "\n" in text[position:offset]:
        return unexpected(source, ["'}'", "an op, which starts with its results in brackets"], offset, offset)
    return unexpected(source, wanted, text.rfind("\n", 0, position) + 1, position)


def _literal(terminal: str) -> str:
    return next((known.pattern.value for known in _lark().terminals if known.name == terminal), "")


def read_statements(source: Source) -> FileText:
    try:
        file: Any = _lark().parse(source.text)
    except UnexpectedInput as error:
        raise _syntax_error(error, source) from None
    except Fault as fault:
        raise source.error(fault.offset, fault.message) from None
    finally:
        forget_texts()
    return file
