"""Writing the statements of one function."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ....dialects.kernel.indices import MAX_SIZE, Atom, Index, Variable
from ....ir import Type, Value, i1
from .spelling import Spelling


class Term(NamedTuple):
    """A value as an expression that needs no parentheses. `is_number` marks a literal that is no NaN."""

    text: str
    type: Type
    lanes: int = 1
    is_number: bool = False

    def lane(self, at: int) -> Term:
        if self.lanes == 1:
            return self
        text = f"{self.text}.s{at:x}"
        return Term(f"(-{text})" if self.type == i1 else text, self.type)


def hint_for(value: Value, otherwise: str) -> str:
    """What to name a value after. A number such as %0 says nothing."""
    return value.name if value.name and value.name[0].isalpha() else otherwise


class _Scope(NamedTuple):
    lines: list[str]
    names: dict[tuple[str, str], str]


class Code:
    """Gives each expression a name once. Since the points of a tile share it, they share their common loads too."""

    def __init__(self, spelling: Spelling) -> None:
        self.spelling = spelling
        self._scopes = [_Scope([], {})]
        self._uses: Counter[str] = Counter()
        self._depths: dict[Variable, int] = {}

    @property
    def lines(self) -> list[str]:
        return self._scopes[0].lines

    def write(self, line: str) -> None:
        self._scopes[-1].lines.append(line)

    def fresh(self, hint: str) -> str:
        """A new name. Its number keeps it clear of the language's own words."""
        stem = re.sub(r"^[\d_]+|[\d_]+$", "", re.sub(r"[^a-z0-9]+", "_", hint.lower()))[:24] or "v"
        self._uses[stem] += 1
        return f"{stem}_{self._uses[stem] - 1}"

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self._scopes.append(_Scope([], {}))
        yield
        lines = self._scopes.pop().lines
        self._scopes[-1].lines.extend([*f"{header} {{".split("\n"), *(f"  {line}" for line in lines), "}"])

    @contextmanager
    def loop(
        self, hint: str, stop: Index | int, start: Index | int = 0, step: int = 1, unroll: int = 1
    ) -> Iterator[Index]:
        """Loops while the counter is below `stop`, and gives that counter."""
        start, stop = Index.of(start), Index.of(stop)
        if not start.terms and not stop.terms and stop.constant - start.constant == 1:
            yield start
            return
        counter = Variable(self.fresh(hint), start.low, max(start.low + 1, stop.high - 1))
        advance = f"++{counter.name}" if step == 1 else f"{counter.name} += {step}"
        pragma = f"#pragma unroll {unroll}\n" if unroll > 1 else ""
        first, end = self.index(start), self.index(stop)
        with self.block(f"{pragma}for (int {counter.name} = {first}; {counter.name} < {end}; {advance})"):
            self._depths[counter] = len(self._scopes) - 1
            yield Index.of(counter)

    def let(self, type: str, expression: str, hint: str, depth: int = -1) -> str:
        for scope in self._scopes:
            if (type, expression) in scope.names:
                return scope.names[type, expression]
        name = self._scopes[depth].names[type, expression] = self.fresh(hint)
        self._scopes[depth].lines.append(f"const {type} {name} = {expression};")
        return name

    def term(self, type: Type, lanes: int, expression: str, hint: str) -> Term:
        return Term(self.let(self.spelling.value_type(type, lanes), expression, hint), type, lanes)

    def accumulator(self, initial: Term, hint: str) -> Term:
        name = self.fresh(hint)
        self.write(f"{self.spelling.value_type(initial.type, initial.lanes)} {name} = {initial.text};")
        return Term(name, initial.type, initial.lanes)

    def variable(self, hint: str, expression: str, low: int, high: int, type: str = "int") -> Index:
        """Names an integer that is known to lie within these bounds."""
        if low == high:
            return Index.of(low)
        variable = Variable(self.let(type, expression, hint), low, high)
        self._depths[variable] = len(self._scopes) - 1
        return Index.of(variable)

    def vector(self, lanes: list[Term], hint: str) -> Term:
        type, texts = lanes[0].type, [lane.text for lane in lanes]
        listed = ", ".join(texts[:1] if len(set(texts)) == 1 else texts)
        literal = f"({self.spelling.value_type(type, len(lanes))})({listed})"
        return self.term(type, len(lanes), f"-{literal}" if type == i1 else literal, hint)

    def widened(self, term: Term, lanes: int) -> Term:
        return term if term.lanes == lanes else self.vector([term] * lanes, "all")

    def index(self, index: Index) -> str:
        is_wide = max(-index.low, index.high) > MAX_SIZE
        cast = f"({self.spelling.signed[64]})" if is_wide else ""
        return index.spell(lambda atom: cast + self._atom(atom))

    def _atom(self, atom: Atom) -> str:
        if isinstance(atom, Variable):
            return atom.name
        # A division is named in the outermost scope that knows its variables. Its dividend is never negative.
        dividend = self.index(atom.dividend)
        operator, hint = ("%", "rest") if atom.is_remainder else ("/", "whole")
        expression = f"{f'({dividend})' if ' ' in dividend else dividend} {operator} {atom.divisor}"
        depth = max(self._depths.get(variable, 0) for variable in atom.dividend.variables)
        return self.let(self.spelling.signed[64 if atom.high > MAX_SIZE else 32], expression, hint, depth)

    def within(self, index: Index, size: Index | int) -> list[str] | None:
        """The tests for `0 <= index < size` that the bounds leave open, or None if it never holds."""
        size = Index.of(size)
        if index.high < 0 or index.low >= size.high:
            return None
        tests = [f"{self.index(index)} >= 0"] if index.low < 0 else []
        return tests + ([f"{self.index(index)} < {self.index(size)}"] if index.high >= size.low else [])
