"""Counts of operations and of traffic, for the modules that describe ops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ...costmodel.streaming import Work
from ...ir import ComplexType, Constant, FloatType, IndexType, IntegerType, Operation, Terminator, Type, element_type

# Values of one type that are read or written.
Traffic = tuple[int, Type]

_BY_KIND = {
    "multiply": "mulf muli mul mulsi_extended mului_extended",
    "add": "addf addi add subf subi sub negf neg addui_extended",
    "divide": "divf divsi divui div ceildivsi ceildivui floordivsi remf remsi remui",
    "compare": "cmpf cmpi eq neq maximumf minimumf maxnumf minnumf maxsi maxui minsi minui",
    "logic": "andi ori xori shli shrsi shrui select absf absi copysign isfinite isinf isnan isnormal conj",
    "convert": "extf extsi extui truncf trunci sitofp uitofp fptosi fptoui index_cast index_castui scaling_extf "
    "scaling_truncf ceil floor round roundeven trunc",
}
_OPERATIONS = {name: (kind,) for kind, names in _BY_KIND.items() for name in names.split()} | {
    "fma": ("multiply", "add"),
    "clampf": ("compare", "compare"),
    "sincos": ("function", "function"),
    **dict.fromkeys(("constant", "bitcast", "create", "re", "im"), ()),
}
ARITHMETIC = ("arith", "math", "complex", "index")
_ADDRESSING = ("linalg.index", "affine.apply", "affine.min", "affine.max", "tensor.dim", "memref.dim")
LOADS = ("tensor.extract", "memref.load", "affine.load")


def operations_of(op: Operation) -> tuple[str, ...] | None:
    """The kinds of operation that a scalar op does, or None if it is not known. Addressing is free."""
    if Terminator in op.traits or Constant in op.traits or op.name in _ADDRESSING or op.name in LOADS:
        return ()
    if op.dialect not in ARITHMETIC:
        return None
    if any(isinstance(type, IndexType) for type in op.result_types + op.operand_types):
        return ()
    return _OPERATIONS.get(op.name.partition(".")[2], ("function",))


def count_operations(ops: Iterable[Operation], times: int = 1) -> dict[str, int]:
    counts = Counter(kind for op in ops for kind in operations_of(op) or ())
    return {kind: count * times for kind, count in counts.items()}


def _bytes(type: Type) -> int | None:
    element = element_type(type)
    if isinstance(element, ComplexType):
        return 2 * (_bytes(element.element) or 0)
    return -(-element.width // 8) if isinstance(element, IntegerType | IndexType | FloatType) else None


def work(operations: Mapping[str, int], reads: Sequence[Traffic] = (), writes: Sequence[Traffic] = ()) -> Work:
    widths = [(count, _bytes(type)) for count, type in (*reads, *writes)]
    size = sum(count * (width or 0) for count, width in widths) if all(width for _, width in widths) else None
    return Work(operations, sum(count for count, _ in reads), sum(count for count, _ in writes), size)
