"""What GAPP instructions do, for any kind of number: arrays, values of the IR, or source text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from ...dialects import gapp
from ...dialects.gapp import Selector

N = TypeVar("N")


class Machine(Generic[N]):
    """A multivector or a vector is a dict from index to number, in which what is absent is zero."""

    def constant(self, value: float) -> N:
        raise NotImplementedError

    def negate(self, number: N) -> N:
        raise NotImplementedError

    def dot(self, lanes: Sequence[Sequence[N]]) -> N:
        """The sum of the products of each lane's numbers."""
        raise NotImplementedError

    def call(self, function: str, arguments: Sequence[N]) -> N:
        raise NotImplementedError

    def _select(self, source: dict[int, N], selectors: Sequence[Selector]) -> list[N]:
        numbers = (source[slot] if slot in source else self.constant(0.0) for slot, _ in selectors)
        return [self.negate(it) if negated else it for it, (_, negated) in zip(numbers, selectors, strict=True)]

    def execute(self, op: gapp.Instruction, operands: Sequence[Any]) -> Any:
        """The op's result, if it has one. A `!ga.mv` or a float, as an operand or a result, is a list of numbers."""
        match op:
            case gapp.AssignInputsVectorOp():
                return dict(enumerate(number for numbers in operands for number in numbers))
            case gapp.ResetMvOp():
                return {}
            case gapp.ReadOp():
                return self._select(operands[0], op.selectors)
            case gapp.SetVectorOp():
                sources, numbers = iter(operands), []
                for piece in op.pieces:
                    if isinstance(piece, tuple):
                        numbers += self._select(next(sources), piece)
                    else:
                        numbers.append(self.constant(piece))
                return dict(enumerate(numbers))
            case gapp.AssignMvOp():
                operands[0].update(zip(op.slots, map(self.constant, op.values), strict=True))
            case gapp.SetMvOp():
                operands[0].update(zip(op.slots, self._select(operands[1], op.selectors), strict=True))
            case gapp.DotVectorsOp():
                total = self.dot(list(zip(*(vector.values() for vector in operands[1:]), strict=True)))
                operands[0][op.selector.slot] = self.negate(total) if op.selector.negated else total
            case gapp.Calculation():
                arguments = [self._select(source, [Selector(0)])[0] for source in operands[1:]]
                operands[0][op.written[0]] = self.call(op.function, arguments)
        return None
