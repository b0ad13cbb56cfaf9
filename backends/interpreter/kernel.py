"""The meaning of `kernel.fused`. Each value is an array with an axis for each dimension, of size 1 if it is constant
along that, so a row's reduction is computed once for the row."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...dialects.kernel import ComplexOp, CustomOp, FusedOp, IndexOp, LoadOp, ReduceOp, StoreOp, YieldOp
from ...dialects.kernel.graph import combiner_of, shape_of
from ...ir import AffineMap, Operation, Value
from .engine.meanings import Frame, find_meaning, results_of, staged
from .values.arrays import Array, Fault, cast, dtype_of

# A reduction takes as many steps at once as keep its arrays below this size.
_CHUNK = 1 << 22


@staged(IndexOp, LoadOp, StoreOp, ComplexOp, ReduceOp, CustomOp)
def _component(op: Operation) -> Callable[..., Any]:
    if isinstance(op, CustomOp) and not op.meaning.blocks:
        raise Fault("is only C to the interpreter; say what it computes in a region after 'means'")

    def alone(*_: Any) -> None:
        raise Fault("runs only as a part of its kernel")

    return alone


@staged(FusedOp)
def _fused(op: FusedOp) -> Callable[..., Any]:
    functions = {
        inner: found.prepare(inner)
        for inner in op.walk()
        if inner.dialect != "kernel" and (found := find_meaning(inner))
    }

    def run(*inputs: Any) -> Any:
        batch = batch_of(op, inputs)
        shape = [batch if size is None else size for size in op.shape]
        outputs = [
            np.zeros([batch if size is None else size for size in shape_of(it)], dtype_of(it.type)) for it in op.outputs
        ]
        frame: Frame = dict(
            zip(op.body.block.arguments, [*inputs, *outputs, *np.indices(shape, np.int64, sparse=True)], strict=True)
        )
        if 0 not in shape:
            _Run(functions, shape, frame).ops(op.body.block.ops)
        return results_of(op, outputs)

    return run


def batch_of(op: FusedOp, inputs: Sequence[Any]) -> int:
    """The size that `?` stands for."""
    sizes = {given.shape[0]: None for given, value in zip(inputs, op.inputs, strict=True) if None in shape_of(value)}
    if len(sizes) > 1:
        raise Fault(f"needs one size for '?', and is given {' and '.join(map(str, sizes))}")
    return next(iter(sizes), 0)


def _gathered(tensor: Array, subscripts: Sequence[Any]) -> Any:
    inside = [(at >= 0) & (at < size) for at, size in zip(subscripts, tensor.shape, strict=True)]
    if all(np.all(test) for test in inside):
        return tensor[tuple(subscripts)]
    bordered = np.zeros([size + 1 for size in tensor.shape], tensor.dtype)
    bordered[tuple(map(slice, tensor.shape))] = tensor
    return bordered[tuple(np.where(test, at, -1) for test, at in zip(inside, subscripts, strict=True))]


class _Run:
    def __init__(self, functions: dict[Operation, Callable[..., Any]], shape: Sequence[int], frame: Frame) -> None:
        self.functions, self.shape, self.frame = functions, shape, frame

    def values(self, values: Sequence[Value]) -> list[Any]:
        return [self.frame[value] for value in values]

    def place(self, map: AffineMap, indices: Sequence[Value]) -> tuple[Any, ...]:
        return map.evaluate(self.values(indices))

    def ops(self, ops: Sequence[Operation]) -> list[Any]:
        """Runs the ops, and gives what they yield."""
        for op in ops:
            if isinstance(op, YieldOp):
                return self.values(op.values)
            try:
                self.frame.update(zip(op.results, self.results(op), strict=True))
            except Fault as fault:
                raise op.error(str(fault)) from None
        return []

    def results(self, op: Operation) -> Sequence[Any]:
        match op:
            case IndexOp():
                return [cast(self.place(op.map, op.indices)[0], np.int64)]
            case LoadOp():
                return [_gathered(self.frame[op.tensor], self.place(op.map, op.indices))]
            case StoreOp():
                *place, value = np.broadcast_arrays(*self.place(op.map, op.indices), self.frame[op.value])
                if self.frame[op.tensor].size:
                    self.frame[op.tensor][tuple(place)] = value if place else value.flat[0]
                return []
            case ComplexOp():
                return [self.product(op)]
            case ReduceOp():
                return self.fold(op)
            case CustomOp():
                return self.ops(op.meaning.block.ops)
        outcome = self.functions[op](*self.values(op.operands))
        return [outcome] if len(op.results) == 1 else outcome

    def steps(self, sizes: Sequence[int], points: int) -> Iterator[Sequence[Array]]:
        """The counters of a reduction in chunks, along an axis before those of the kernel."""
        count, chunk = math.prod(sizes), max(1, _CHUNK // points)
        for start in range(0, count, chunk):
            steps = np.arange(start, min(start + chunk, count)).reshape(-1, *[1] * len(self.shape))
            yield np.unravel_index(steps, sizes)

    def product(self, op: ComplexOp) -> Any:
        dtype, indices = dtype_of(op.result.type), self.values(op.indices)
        summed = np.float32 if dtype.itemsize < 4 and dtype.kind not in "iu" else dtype
        reaches = [
            math.prod(np.broadcast_shapes(*map(np.shape, it.evaluate([*indices, *[0] * len(op.sizes)]))))
            for it in op.maps
        ]
        total = np.zeros((), summed)
        for counters in self.steps(op.sizes, max(reaches)):
            places = [it.evaluate([*indices, *counters]) for it in op.maps]
            factors = [
                cast(_gathered(it, at), summed) for it, at in zip(self.values(op.operands[:2]), places, strict=True)
            ]
            left, right = (np.broadcast_to(it, np.broadcast_shapes(it.shape, counters[0].shape)) for it in factors)
            total = total + _contracted(left, right)
        return cast(total, dtype)

    def fold(self, op: ReduceOp) -> Sequence[Any]:
        totals, ops = self.values(op.initial), op.body.block.ops
        if (found := combiner_of(op)) is None or dtype_of(op.totals[0].type).itemsize < 4:
            for point in np.ndindex(*op.sizes):
                self.frame.update(zip(op.body.block.arguments, [*map(np.int64, point), *totals], strict=True))
                totals = self.ops(ops)
            return totals
        (combiner, element), (total,) = found, totals
        combine = self.functions[combiner]
        for counters in self.steps(op.sizes, math.prod(self.shape)):
            self.frame.update(zip(op.counters, counters, strict=True))
            self.ops([inner for inner in ops[:-1] if inner is not combiner])
            parts = self.frame[element]
            parts = np.broadcast_to(parts, np.broadcast_shapes(np.shape(parts), counters[0].shape))
            while len(parts):
                half = len(parts) // 2
                total = combine(total, parts[-1]) if len(parts) % 2 else total
                parts = combine(parts[:half], parts[half : 2 * half])
        return [total]


def _contracted(left: Array, right: Array) -> Array:
    """The sum along the first axis of the product, which is never held whole."""
    shape = np.broadcast_shapes(left.shape, right.shape)
    axes = [[0, *(axis for axis in range(1, len(shape)) if it.shape[axis] > 1)] for it in (left, right)]
    operands = [it.reshape([it.shape[axis] for axis in own]) for it, own in zip((left, right), axes, strict=True)]
    kept = [axis for axis in range(1, len(shape)) if shape[axis] > 1]
    return np.einsum(operands[0], axes[0], operands[1], axes[1], kept, optimize=True).reshape(shape[1:])
