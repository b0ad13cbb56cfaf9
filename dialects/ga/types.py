"""The type of a multivector."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from math import comb

from attrs import field, frozen

from ...ir import Grammar, Misread, Printer, Type, f32, f64
from ...ir.syntax import quote
from .algebra import Algebra, blade_order, blades_of_grade
from .catalog import find_algebra
from .scalars import Graph, Scalar
from .symbolic import Symbolic

MAX_BLADES = 1 << 14


def _algebra(given: Algebra | str) -> Algebra:
    return given if isinstance(given, Algebra) else find_algebra(given)


def _entries(given: str | Iterable[str]) -> tuple[str, ...]:
    entries = given.split(",") if isinstance(given, str) else given
    return tuple(re.sub(r"\s*\^\s*", "^", entry.strip()) for entry in entries if entry.strip())


def _grades(entry: str, dimension: int) -> Sequence[int] | None:
    """The grades that a short form stands for."""
    if single := re.fullmatch(r"grade\s+(-?\d+)", entry):
        if not 0 <= int(single[1]) <= dimension:
            raise Misread(f"this algebra has grades 0 to {dimension}, not {single[1]}", near=entry)
        return [int(single[1])]
    every = range(dimension + 1)
    return {"all": every, "even": every[::2], "odd": every[1::2]}.get(entry)


def _check_count(blades: int) -> None:
    if blades > MAX_BLADES:
        raise ValueError(f"a multivector has at most {MAX_BLADES:,} blades")


@lru_cache(maxsize=64)
def _whole_grade(dimension: int, grade: int) -> list[tuple[int, int]]:
    """Types share these pairs, so that a short text cannot ask for much memory."""
    return [(blade, 1) for blade in blades_of_grade(dimension, grade)]


def _layout(algebra: Algebra, entries: Sequence[str]) -> tuple[tuple[int, int], ...]:
    layout, seen = list[tuple[int, int]](), set[int]()
    for entry in entries:
        grades = _grades(entry, algebra.dimension)
        _check_count(len(layout) + (1 if grades is None else sum(comb(algebra.dimension, it) for it in grades)))
        whole = [pair for grade in grades or () for pair in _whole_grade(algebra.dimension, grade)]
        for pair in [algebra.read_blade(entry)] if grades is None else whole:
            if pair[0] in seen:
                raise Misread(f"the blade {algebra.blade_name(pair[0])} is listed twice", near=entry)
            seen.add(pair[0])
            layout.append(pair)
    return tuple(layout)


@frozen(cache_hash=True)
class MultivectorType(Type):
    """`MultivectorType("3dpga", "1, e3^e1, grade 4", f32)`: an algebra, the blades that can be non-zero, a scalar."""

    mnemonic = "ga.mv"
    grammar = Grammar(
        """
        start: "<" STRING "," "[" entries "]" "," TYPE ">"
        entries: (entry ("," entry)*)?
        entry: NAME ("^" NAME)* -> blade
             | INTEGER -> blade
             | "grade" INTEGER -> grade
        """,
        "'ga.mv'",
        start=lambda algebra, entries, scalar: MultivectorType(algebra, entries, scalar),
        blade=lambda *vectors: "^".join(map(str, vectors)),
        grade=lambda grade: f"grade {grade}",
    )

    algebra: Algebra = field(converter=_algebra)
    entries: tuple[str, ...] = field(converter=_entries, eq=False)
    scalar: Type = f32
    # For each coefficient, its blade and the sign that the order of its typed vectors gives it.
    layout: tuple[tuple[int, int], ...] = field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if isinstance(self.scalar, str):
            raise TypeError(f"the scalar is the type stair.ir.f32 or stair.ir.f64, not the string {self.scalar!r}")
        if self.scalar not in (f32, f64):
            raise ValueError(f"the coefficients of a multivector are f32 or f64, not {self.scalar}")
        object.__setattr__(self, "layout", _layout(self.algebra, self.entries))

    @staticmethod
    def holding(algebra: Algebra, blades: Iterable[int], scalar: Type) -> MultivectorType:
        """The type of these blades, in the standard order."""
        return _holding(algebra, algebra.name, frozenset(blades), scalar)

    @cached_property
    def masks(self) -> frozenset[int]:
        return frozenset(blade for blade, _ in self.layout)

    @property
    def blades(self) -> list[str]:
        """The name of each coefficient's blade, with short forms written out."""
        algebra, names = self.algebra, []
        for entry in self.entries:
            grades = _grades(entry, algebra.dimension)
            whole = (blade for grade in grades or () for blade in blades_of_grade(algebra.dimension, grade))
            names += [entry] if grades is None else map(algebra.blade_name, whole)
        return names

    def pack(self, graph: Graph, coefficients: Iterable[Scalar]) -> Symbolic:
        stored = zip(self.layout, coefficients, strict=True)
        return Symbolic(self.algebra, graph, {blade: -value if sign < 0 else value for (blade, sign), value in stored})

    def unknown(self, graph: Graph) -> Symbolic:
        """A multivector whose coefficients are the graph's next inputs."""
        return self.pack(graph, [graph.input() for _ in self.layout])

    def unpack(self, value: Symbolic) -> list[Scalar]:
        return [value[blade] * sign for blade, sign in self.layout]

    def print(self, printer: Printer) -> None:
        printer.write(f"<{quote(self.algebra.name)}, [{', '.join(self.entries)}], ", self.scalar, ">")


@lru_cache(maxsize=1024)
def _holding(algebra: Algebra, name: str, blades: frozenset[int], scalar: Type) -> MultivectorType:
    """`name` tells equal algebras apart in the cache, so that a type prints with the name that its operands have."""
    _check_count(len(blades))
    return MultivectorType(algebra, map(algebra.blade_name, sorted(blades, key=blade_order)), scalar)


def scalar_of(type: Type) -> Type:
    """The type of a multivector's coefficients, or a float's own."""
    return type.scalar if isinstance(type, MultivectorType) else type


def width_of(type: Type) -> int:
    """How many numbers a multivector or a float holds."""
    return len(type.layout) if isinstance(type, MultivectorType) else 1
