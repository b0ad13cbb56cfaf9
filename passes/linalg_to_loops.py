"""Spells structured ops out as loops over single elements."""

from __future__ import annotations

from collections.abc import Sequence

from ..dialects import affine, arith, linalg, memref, scf, tensor
from ..ir import AffineDim, AffineExpr, AffineMap, Builder, MemRefType, Operation, TensorType, Value, index
from .softmax import decompose_softmax


def linalg_to_loops(module: Operation) -> bool:
    """Turn linalg ops into nests of scf.for, on tensors as on memrefs."""
    for op in module.walk():
        if isinstance(op, linalg.SoftmaxOp):
            decompose_softmax(op)
    structured = [op for op in module.walk(post_order=True) if isinstance(op, linalg.StructuredOp)]
    for op in structured:
        _lower(op)
    return bool(structured)


class _Indices:
    """The constants and the sizes that one op needs, each made once, before that op."""

    def __init__(self, build: Builder) -> None:
        self._build = build
        self._constants: dict[int, Value] = {}

    def constant(self, number: int) -> Value:
        if number not in self._constants:
            self._constants[number] = self._build(arith.ConstantOp.of(number, index))
        return self._constants[number]

    def loop_size(self, op: linalg.StructuredOp, loop: int, known: int | None) -> Value:
        if known is not None:
            return self.constant(known)
        pairs = zip(op.operands, op.maps, strict=True)
        operand, map = next((operand, map) for operand, map in pairs if AffineDim(loop) in map.results)
        kind = tensor.DimOp if isinstance(operand.type, TensorType) else memref.DimOp
        return self._build(kind(operand, self.constant(map.results.index(AffineDim(loop)))))


class _Point:
    """Reads and writes the operands' elements in the innermost loop."""

    def __init__(self, build: Builder, counters: Sequence[Value]) -> None:
        self._build = build
        self._indices: dict[AffineExpr, Value] = {AffineDim(loop): value for loop, value in enumerate(counters)}

    def _index(self, expression: AffineExpr) -> Value:
        if expression not in self._indices:
            used = list(dict.fromkeys(expression.leaves()))
            map = AffineMap(len(used), [expression.substitute(lambda leaf: AffineDim(used.index(leaf)))])
            self._indices[expression] = self._build(affine.ApplyOp(map, [self._indices[leaf] for leaf in used]))
        return self._indices[expression]

    def read(self, operand: Value, map: AffineMap) -> Value:
        if not isinstance(operand.type, TensorType | MemRefType):
            return operand
        kind = tensor.ExtractOp if isinstance(operand.type, TensorType) else memref.LoadOp
        return self._build(kind(operand, [self._index(result) for result in map.results]))

    def write(self, element: Value, operand: Value, map: AffineMap) -> Sequence[Value]:
        """Gives the new tensor, or nothing for a memref."""
        kind = tensor.InsertOp if isinstance(operand.type, TensorType) else memref.StoreOp
        return self._build.insert(kind(element, operand, [self._index(result) for result in map.results])).results


def _lower(op: linalg.StructuredOp) -> None:
    build = Builder.before(op)
    indices = _Indices(build)
    sizes = [indices.loop_size(op, loop, known) for loop, known in enumerate(op.loop_sizes)]
    bounds = [(indices.constant(0), size, indices.constant(1)) for size in sizes]
    carried: Sequence[Value] = op.outputs if op.results else ()
    loops: list[scf.ForOp] = []
    for bound in bounds:
        loops.append(loop := build.insert(scf.ForOp.define(*bound, carried)))
        build, carried = Builder(loop.block, location=op.location), loop.carried
    results = _move_body(op, build, [loop.counter for loop in loops], carried or op.outputs)
    for loop in reversed(loops):
        Builder(loop.block, location=op.location).insert(scf.YieldOp(results))
        results = loop.results
    op.replace_with(loops[0] if loops else results)


def _move_body(
    op: linalg.StructuredOp, build: Builder, counters: Sequence[Value], outputs: Sequence[Value]
) -> Sequence[Value]:
    point, block, maps = _Point(build, counters), op.body.block, op.maps
    for argument, operand, map in zip(block.arguments, (*op.inputs, *outputs), maps, strict=True):
        if argument.is_used:
            element = point.read(operand, map)
            if element is not operand:
                element.name = argument.name
            argument.replace_uses(element)
    for inner in block.ops[:-1]:
        build.insert(inner)
        if isinstance(inner, linalg.IndexOp):
            inner.replace_with([counters[inner.dim]])
    written = zip(block.terminator.operands, outputs, maps[len(op.inputs) :], strict=True)
    return [result for parts in written for result in point.write(*parts)]
