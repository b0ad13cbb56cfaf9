"""A fused kernel is its product as a workload, if it has one, and its other components as streamed work.

Values inside a kernel cost no traffic, so an epilogue pays only for its operations and its further operands.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ....dialects.kernel import ComplexOp, CustomOp, FusedOp, LoadOp, ReduceOp, StoreOp
from ....dialects.kernel.graph import Graph
from ....dialects.kernel.indices import Subscripts, Variable, variables_of
from ....ir import AffineDim, AffineExpr, AffineMap, Operation, ShapedType, Value
from ..findings import DYNAMIC, Assumed, Contraction, Finding, Skipped, Streamed
from ..recognition import recognise
from ..tally import Traffic, count_operations, operations_of, work

_ON_CHIP = "a fused kernel reads each element of its inputs once, so a row that it passes over again stays on chip"


def describe(op: Operation) -> list[Finding] | None:
    if not isinstance(op, FusedOp):
        return None
    if None in op.shape:
        return [DYNAMIC]
    return [] if 0 in op.sizes else list(_findings(Graph(op)))


def _findings(graph: Graph) -> Iterator[Finding]:
    operations: Counter[str] = Counter()
    for op, times in _simple_ops(graph):
        if isinstance(op, CustomOp) and not op.meaning.blocks:
            yield Skipped("it has no region that says what it computes", f"kernel.custom {op.component}", times)
        elif op.dialect != "kernel" and operations_of(op) is None:
            yield Skipped("no cost is known for it", op.name, times)
        else:
            operations.update(count_operations([op], times))
    product, workload = graph.product, None
    if product is not None and 0 not in product.sizes:
        workload = yield from recognise(product, *_maps_and_sizes(graph, product))
        if workload is None:
            operations.update(dict.fromkeys(("multiply", "add"), _runs(graph, product)))
        else:
            yield Contraction(workload)
    reads = _reads(graph, (LoadOp,) if workload else (LoadOp, ComplexOp))
    writes: list[Traffic] = [(_size(it.tensor), it.tensor.type) for it in graph.ops if isinstance(it, StoreOp)]
    if product is not None and workload is not None:
        # The workload has paid for writing one result of the product's size.
        paid = _points(graph.varies_with(product.result))
        writes = sorted(writes, key=lambda traffic: -traffic[0])
        writes[0] = max(0, writes[0][0] - paid), writes[0][1]
    if len(graph.reductions) > 1:
        yield Assumed(_ON_CHIP)
    yield Streamed(work(operations, reads, writes), "epilogue" if workload else "kernel")


def _points(variables: Iterable[Variable]) -> int:
    return math.prod(variable.size for variable in variables)


def _size(tensor: Value) -> int:
    return tensor.type.size if isinstance(tensor.type, ShapedType) else 1


def _runs(graph: Graph, op: ComplexOp | ReduceOp) -> int:
    return _points(graph.varies_with(op.results[0])) * math.prod(op.sizes)


def _simple_ops(graph: Graph) -> Iterator[tuple[Operation, int]]:
    """Each op, with the number of different points at which it has a value."""
    for top in graph.ops:
        if top.results:
            times = _runs(graph, top) if isinstance(top, ReduceOp) else _points(graph.varies_with(top.results[0]))
            yield from ((op, times) for op in top.walk())


def _reads(graph: Graph, kinds: tuple[type[Operation], ...]) -> list[Traffic]:
    reached: dict[Value, dict[Subscripts, int]] = {}
    for access in graph.accesses:
        if isinstance(access.op, kinds):
            varying = {it for value in access.op.operands for it in graph.varies_with(value)}
            is_product = isinstance(access.op, ComplexOp)
            points = _points(variables_of(access.subscripts) if is_product else varying)
            reached.setdefault(access.tensor, {})[access.subscripts] = points
    return [(min(sum(counts.values()), _size(tensor)), tensor.type) for tensor, counts in reached.items()]


def _maps_and_sizes(graph: Graph, product: ComplexOp) -> tuple[list[AffineMap], list[int]]:
    kernel, count = graph.kernel, len(product.indices)
    sizes = [*(kernel.sizes[kernel.dims.index(value)] for value in product.indices), *product.sizes]
    left, right = ({leaf for result in it.results for leaf in result.leaves()} for it in product.maps)
    summed = {AffineDim(dim) for dim in range(count, len(sizes))}

    def unmerged(subscript: AffineExpr) -> list[AffineExpr]:
        """A subscript such as `64 * head + column`, which a reshape leaves, is two subscripts and no window."""
        terms = (subscript.linear() or ({}, 0))[0]
        steps = sorted((abs(step), leaf.position) for leaf, step in terms.items() if isinstance(leaf, AffineDim))
        slides = terms.keys() & summed and terms.keys() - summed - (left & right)
        overlaps = any(step * sizes[dim] > larger for (step, dim), (larger, _) in pairwise(steps))
        return [subscript] if slides or overlaps or len(steps) < 2 else [AffineDim(dim) for _, dim in steps]

    maps = [AffineMap(len(sizes), [part for result in it.results for part in unmerged(result)]) for it in product.maps]
    return [*maps, AffineMap.select(len(sizes), range(count))], sizes
