"""A structured op is a workload, or else it is costed by its operations and by one pass over its operands."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ....costmodel.spans import exact_span, most_pieces
from ....costmodel.workload import MAX_WINDOW
from ....dialects.linalg import SoftmaxOp, StructuredOp
from ....ir import AffineDim, AffineExpr, AffineMap, Constant, DenseElementsAttr, Operation, ShapedType, Value
from ..findings import DYNAMIC, Contraction, Finding, Skipped, Streamed
from ..recognition import multiply_accumulate, recognise
from ..tally import LOADS, Traffic, count_operations, operations_of, work

_VIEWS = ("tensor.expand_shape", "tensor.collapse_shape", "tensor.cast", "tensor.extract_slice")


def _fills(op: Operation | None) -> bool:
    """Whether all that an op does is to spread one value."""
    if not isinstance(op, StructuredOp) or len(op.outputs) != 1:
        return False
    reads_more = any(map.results for map in op.maps[:-1]) or op.body.block.arguments[-1].is_used
    return not reads_more and not any(inner.name in ("linalg.index", *LOADS) for inner in op.body.block.ops)


def _is_uniform(value: Value) -> bool:
    """Whether all elements are one value. An accumulator starts from that without a read."""
    op = value.op
    while op is not None and op.name in _VIEWS:
        op = op.operands[0].op
    if op is None:
        return False
    if Constant in op.traits:
        return isinstance(elements := op.properties.get("value"), DenseElementsAttr) and elements.is_splat
    return op.name in ("tensor.empty", "tensor.splat") or _fills(op)


def _only_initialises(op: StructuredOp) -> bool:
    def is_output(user: Operation, position: int) -> bool:
        return isinstance(user, StructuredOp) and position >= len(user.inputs)

    return bool(op.results) and _fills(op) and all(is_output(*use) for use in op.results[0].uses)


def _loops(*indices: AffineExpr) -> set[int]:
    return {leaf.position for index in indices for leaf in index.leaves() if isinstance(leaf, AffineDim)}


def _span(index: AffineExpr, sizes: list[int]) -> int:
    """The values that an index takes, or at least as many if it is no plain sum."""
    terms = (index.linear() or ({}, 0))[0].items()
    steps = tuple((abs(factor), sizes[leaf.position]) for leaf, factor in terms if isinstance(leaf, AffineDim))
    if steps and most_pieces(steps) <= MAX_WINDOW:
        return exact_span(steps)
    return math.prod(sizes[loop] for loop in _loops(index))


def _footprint(operand: Value, map: AffineMap, sizes: list[int]) -> int:
    """The different elements that the loops reach. It may be more where indices divide, or share a loop."""
    shape = operand.type.dims if isinstance(operand.type, ShapedType) else ()
    spans = [_span(index, sizes) for index in map.results]
    reached = math.prod(min(span, size or span) for span, size in zip(spans, shape, strict=False))
    return min(reached, math.prod(sizes[loop] for loop in _loops(*map.results)))


def _traffic(op: StructuredOp, sizes: list[int]) -> tuple[list[Traffic], list[Traffic]]:
    reads: list[Traffic] = []
    writes: list[Traffic] = []
    seen = set()
    for operand, map, argument in zip(op.operands, op.maps, op.body.block.arguments, strict=True):
        traffic, is_output = (_footprint(operand, map, sizes), operand.type), argument.index >= len(op.inputs)
        is_stored = isinstance(operand.type, ShapedType) and not (is_output and _is_uniform(operand))
        if argument.is_used and is_stored and (operand, map) not in seen:
            seen.add((operand, map))
            reads.append(traffic)
        if is_output:
            writes.append(traffic)
    return reads, writes


def _static_sizes(op: StructuredOp) -> list[int] | None:
    loops = op.loop_sizes
    sizes = [size for size in loops if size is not None]
    return sizes if len(sizes) == len(loops) else None


def _unbound(op: StructuredOp) -> str:
    for value in op.operands:
        if isinstance(value.type, ShapedType) and None in value.type.dims:
            return f"dimension {value.type.dims.index(None)} of {f'%{value.name}' if value.name else value.type}"
    return "a size"


def _structured(op: StructuredOp) -> Iterator[Finding]:
    sizes, mac = _static_sizes(op), multiply_accumulate(op)
    if sizes is None:
        if mac is not None:
            raise op.error(f"cannot be costed, since {_unbound(op)} is dynamic and does not follow from the inputs")
        yield DYNAMIC
        return
    points = math.prod(sizes)
    if not points or _only_initialises(op):
        return
    body = [inner for top in op.body.block.ops for inner in top.walk()]
    yield from (Skipped("no cost is known for it", it.name, points) for it in body if operations_of(it) is None)
    workload = mac and (yield from recognise(op, [op.maps[at] for at in (mac.left, mac.right, -1)], sizes))
    loads = [(points, inner.results[0].type) for inner in body if inner.name in LOADS]
    if mac and workload:
        yield Contraction(workload, read_initial_output=not _is_uniform(op.outputs[0]))
        # A MAC unit widens its operands as a matter of course.
        extra = count_operations((inner for inner in body if inner not in mac.ops), points)
        yield Streamed(work({kind: count for kind, count in extra.items() if kind != "convert"}, loads), "beside_macs")
    else:
        reads, writes = _traffic(op, sizes)
        yield Streamed(work(count_operations(body, points), reads + loads, writes), _stem(op, body))


def _stem(op: StructuredOp, body: list[Operation]) -> str | None:
    """What to call a generic op, after what it does."""
    if op.name != "linalg.generic":
        return None
    if "reduction" in op.iterators:
        return "reduce"
    names = [inner.name.partition(".")[2] for inner in body if operations_of(inner)]
    return "copy" if not names else names[0] if len(names) == 1 else "elementwise"


def _softmax(op: SoftmaxOp) -> Finding:
    type = op.input.type
    if not isinstance(type, ShapedType) or not type.is_static:
        return DYNAMIC
    size = type.size
    operations = {"compare": size, "add": 2 * size, "function": size, "divide": size}
    return Streamed(work(operations, [(size, type)], [(size, type)]))


def describe(op: Operation) -> list[Finding] | None:
    if isinstance(op, StructuredOp):
        return list(_structured(op))
    return [_softmax(op)] if isinstance(op, SoftmaxOp) else None
