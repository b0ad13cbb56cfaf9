"""Compiles a grammar with Lark, and works out for each LALR state what the lexer should look for."""

from __future__ import annotations

import re
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from lark import Lark, Tree
from lark.exceptions import LarkError
from lark.grammar import NonTerminal, Rule
from lark.lexer import Lexer

from ..ir import Argument, Grammar
from .files import grammar_file

if TYPE_CHECKING:
    from .cursor import Cursor

Scanner = Callable[["Cursor", str, int], Any]
END = "$END"


class Terminal(NamedTuple):
    """`scan(cursor, lexeme, start)` gives the token's value and moves the cursor past it, or gives None.

    It is tried on lexemes whose first character is in `starts`, or on all of them if that is empty.
    """

    description: str
    starts: str
    scan: Scanner


class FaultyGrammar(Exception):
    pass


_COMMON = grammar_file(
    "common",
    result_types=lambda types: tuple(types) if isinstance(types, list) else () if types is None else (types,),
    typed_argument=Argument,
    assignments=lambda *names: list(zip(names[::2], names[1::2], strict=True)),
)
_COMMON_RULES = {found[1]: found[0] for found in re.finditer(r"^(\w+):.*", _COMMON.rules, re.M)}
# Pairs that start alike, so that the lexer could not choose between them.
_CONFUSABLE = (
    ("DICTIONARY", "REGION"),
    ("DICTIONARY", "BODY"),
    ("VALUE", "VALUES"),
    ("TYPE", "TYPES"),
    ("INTEGER", "FLOAT"),
)


class _FedLexer(Lexer):
    """Stands in for Lark's lexer, since the cursor feeds the parser its tokens."""

    __future_interface__ = 2

    def __init__(self, conf: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Any:
        return iter(())


class Builders:
    """Lark's transformer: it asks for each rule's callback by name."""

    def __init__(self, functions: dict[str, Any]) -> None:
        self._functions = functions

    def __default__(self, rule: str, parts: list[Any], meta: object) -> Any:
        return Tree(rule, parts)

    def __getattr__(self, rule: str) -> Callable[[list[Any]], Any]:
        if rule.startswith("_") or rule.isupper():
            raise AttributeError(rule)
        build = self._functions.get(rule)
        return list if build is None else lambda parts: build(*parts)


class _Reduction:
    """What Lark's parser needs of a rule."""

    __slots__ = ("expansion", "origin")

    def __init__(self, rule: Any) -> None:
        self.expansion = rule.expansion
        self.origin = NonTerminal(str(rule.origin.name))


def _is_kept(rule: Any, terminal: Any) -> bool:
    return rule.options.keep_all_tokens or not terminal.filter_out


def _quicken(conf: Any) -> None:
    """Lark's rules and their names hash and compare in Python, at each step. Plain objects and strings do not."""
    reductions = {rule: _Reduction(rule) for rule in conf.callbacks if isinstance(rule, Rule)}
    conf.callbacks = {reductions.get(key, key): callback for key, callback in conf.callbacks.items()}
    conf.states = {
        number: {str(name): (action, reductions.get(target, target)) for name, (action, target) in accepted.items()}
        for number, accepted in conf.states.items()
    }


class State:
    """What may come next. Patterns are tried first, then literals, then the other terminals in their order."""

    __slots__ = ("can_end", "is_final", "literals", "patterns", "scanners", "terminals")

    def __init__(self, table: Table, accepted: dict[str, Any]) -> None:
        self.literals = {text: name for name, text in table.literals.items() if name in accepted}
        self.patterns = [(name, match) for name, match in table.patterns.items() if name in accepted]
        self.terminals = {name: terminal for name, terminal in table.terminals.items() if name in accepted}
        self.scanners: dict[str, list[tuple[str, Scanner]]] = {}
        self.can_end = END in accepted
        self.is_final = not (self.literals or self.patterns or self.terminals)

    def match_pattern(self, text: str, start: int) -> tuple[str, str, int] | None:
        """The terminal, its text and its end."""
        for name, match in self.patterns:
            if found := match(text, start):
                return name, found[0], found.end()
        return None

    def scanners_for(self, char: str) -> list[tuple[str, Scanner]]:
        found = [(name, item.scan) for name, item in self.terminals.items() if char and char in (item.starts or char)]
        if char.isascii():
            self.scanners[char] = found
        return found

    def expected(self) -> list[str]:
        words = [terminal.description for terminal in self.terminals.values()]
        words += [name.lower().replace("_", " ") for name, _ in self.patterns if not name.startswith("_")]
        return list(dict.fromkeys([*(f"'{text}'" for text in sorted(self.literals)), *filter(None, words)]))


class Table:
    def __init__(self, grammar: Grammar, terminal_for: Callable[[Any], Terminal], known: list[str]) -> None:
        rules = grammar.rules
        used = set(re.findall(r"\w+", re.sub(r'"(?:[^"\\]|\\.)*"|//.*', "", rules)))
        for name, rule in _COMMON_RULES.items():
            if name in used and not re.search(rf"^\s*[?!]?{name}:", rules, re.M):
                rules += f"\n{rule}"
                used.update(re.findall(r"[A-Z]+", rule))
        bound = {name: item for name, item in grammar.bindings.items() if name.isupper()}
        self.terminals = {name: terminal_for(bound.get(name, name)) for name in (*bound, *known) if name in used}
        rules = re.sub(r"^[ \t]+", "", rules, flags=re.M)
        declared = f"%declare {' '.join(self.terminals)}" if self.terminals else ""
        builders: Any = Builders(_COMMON.bindings | grammar.bindings)
        try:
            lark = Lark(f"{rules}\n{declared}\n", parser="lalr", lexer=_FedLexer, transformer=builders, strict=True)
        except LarkError as error:
            is_conflict = re.search("conflict|collision|defined twice", str(error))
            raise FaultyGrammar("it is ambiguous" if is_conflict else str(error).strip()) from error
        patterns = {terminal.name: terminal.pattern for terminal in lark.terminals}
        self.literals = {name: pattern.value for name, pattern in patterns.items() if pattern.type == "str"}
        self.patterns = {name: re.compile(it.to_regexp()).match for name, it in patterns.items() if it.type == "re"}
        self.conf = lark.parse_interactive("").parser_state.parse_conf
        # Rules are built from the values of their tokens, so one token object can be fed again and again.
        kept = [it.name for rule in lark.rules for it in rule.expansion if it.is_term and _is_kept(rule, it)]
        self.conf.callbacks.update(dict.fromkeys(kept, attrgetter("value")))
        _quicken(self.conf)
        self.states = {number: State(self, accepted) for number, accepted in self.conf.states.items()}
        for state in self.states.values():
            for first, second in _CONFUSABLE:
                if first in state.terminals and second in state.terminals:
                    either = f"{state.terminals[first].description} or {state.terminals[second].description}"
                    raise FaultyGrammar(f"it is ambiguous where {either} may follow")
