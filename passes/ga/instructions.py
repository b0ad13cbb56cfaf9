"""Writes a factored program as GAPP instructions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ...dialects import gapp
from ...dialects.ga.types import MultivectorType, scalar_of
from ...dialects.gapp import Selector
from ...ir import Builder, Type, Value
from .factoring import Factored, Term


class _Slot(NamedTuple):
    source: Value
    selector: Selector

    def __neg__(self) -> _Slot:
        return _Slot(self.source, Selector(self.selector.slot, not self.selector.negated))


_Place = _Slot | float


def _slots(type: Type) -> int:
    return 1 << type.algebra.dimension if isinstance(type, MultivectorType) else 1


class _Writer:
    def __init__(self, program: Factored, builder: Builder, inputs: Sequence[Value], scalar: Type) -> None:
        self._program, self._builder, self._scalar = program, builder, scalar
        self._places: dict[int, _Place] = {node: float(constant) for node, constant in program.constants.items()}
        self._vectors: dict[tuple[_Place, ...], Value] = {}
        self._temporaries: dict[_Place, Value] = {}
        if inputs:
            vector = builder(gapp.AssignInputsVectorOp(inputs))
            vector.name = "inputs"
            self._places |= {node: _Slot(vector, Selector(at)) for node, at in program.network.inputs.items()}

    def _reset(self, slots: int) -> Value:
        return self._builder(gapp.ResetMvOp(gapp.MvType(slots, self._scalar)))

    def result(self, nodes: Iterator[int], like: Value) -> Value:
        """Compute the next nodes as the coefficients of a multivector or a float."""
        target = self._reset(_slots(like.type))
        target.name = like.name and f"{like.name}.mv"
        read = gapp.ReadOp(target, like.type)
        for selector, node in zip(read.selectors, nodes, strict=False):
            home = _Slot(target, selector)
            self._compute(node, home)
            if self._places[node] not in (home, 0.0):
                self._copy(self._places[node], home)
        return self._builder(read)

    def _copy(self, place: _Place, home: _Slot) -> None:
        place, slots = -place if home.selector.negated else place, [home.selector.slot]
        if isinstance(place, _Slot):
            self._builder.insert(gapp.SetMvOp(home.source, slots, place.source, [place.selector]))
        else:
            self._builder.insert(gapp.AssignMvOp(home.source, slots, [place]))

    def _needs(self, node: int) -> Sequence[int]:
        if node in self._program.sums:
            return [factor for term in self._program.sums[node] for factor in term.factors]
        return self._program.network.calls[node][1]

    def _compute(self, root: int, home: _Slot) -> None:
        """Depth first, so that a value is computed near its first use. The root goes straight to its home."""
        homes, pending = {root: home}, [root]
        while pending:
            node = pending.pop()
            if node in self._places:
                continue
            terms = self._program.sums.get(node)
            copied = terms[0] if terms and len(terms) == 1 and len(terms[0].factors) <= 1 else None
            if missing := [need for need in self._needs(node) if need not in self._places]:
                if copied and node in homes:
                    homes[missing[0]] = homes[node] if copied.sign > 0 else -homes[node]
                pending += [node, *reversed(missing)]
            elif terms is None:
                self._places[node] = self._call(node, homes.get(node))
            elif copied or not terms:
                self._places[node] = self._lanes(copied, 1)[0] if copied else 0.0
            else:
                self._places[node] = self._dot(terms, homes.get(node) or _Slot(self._reset(1), Selector(0)))

    def _lanes(self, term: Term, length: int) -> list[_Place]:
        places = [self._places[factor] for factor in reversed(term.factors)] + [1.0] * (length - len(term.factors))
        return [places[0] if term.sign > 0 else -places[0], *places[1:]]

    def _dot(self, terms: list[Term], home: _Slot) -> _Slot:
        length = max(1, *(len(term.factors) for term in terms))
        vectors = [self._vector(column) for column in zip(*(self._lanes(term, length) for term in terms), strict=True)]
        self._builder.insert(gapp.DotVectorsOp(home.source, home.selector, vectors))
        return home

    def _vector(self, places: tuple[_Place, ...]) -> Value:
        if places not in self._vectors:
            sources, pieces = [], list[gapp.Piece]()
            for source, run in groupby(places, lambda place: place.source if isinstance(place, _Slot) else None):
                if source is None:
                    pieces += [place for place in run if not isinstance(place, _Slot)]
                else:
                    sources.append(source)
                    pieces.append(tuple(place.selector for place in run if isinstance(place, _Slot)))
            type = gapp.VectorType(len(places), self._scalar)
            self._vectors[places] = self._builder(gapp.SetVectorOp(sources, pieces, type))
        return self._vectors[places]

    def _argument(self, place: _Place) -> Value:
        """A function reads slot 0 of a multivector."""
        if isinstance(place, _Slot) and place.selector == Selector(0) and isinstance(place.source.type, gapp.MvType):
            return place.source
        if place not in self._temporaries:
            self._temporaries[place] = self._reset(1)
            self._copy(place, _Slot(self._temporaries[place], Selector(0)))
        return self._temporaries[place]

    def _call(self, node: int, home: _Slot | None) -> _Slot:
        function, nodes = self._program.network.calls[node]
        arguments = [self._argument(self._places[argument]) for argument in nodes]
        if home is None or home.selector.negated:
            home = _Slot(self._reset(1), Selector(0))
            self._builder.insert(gapp.CalculateMvOp(home.source, function, arguments))
        else:
            self._builder.insert(gapp.CalculateMvCoeffOp(home.source, function, arguments, home.selector.slot))
        return home


def write_instructions(
    program: Factored, builder: Builder, inputs: Sequence[Value], outputs: Sequence[Value]
) -> list[Value]:
    """Insert the instructions, and give the values that replace the outputs."""
    writer = _Writer(program, builder, inputs, scalar_of(outputs[0].type))
    nodes = iter(program.network.outputs)
    return [writer.result(nodes, output) for output in outputs]
