"""The kernel of a function of multivectors, which takes one buffer for each of them.

The generator gives a function with a pointer for each coefficient, which can be more than a kernel may take. So that
is inlined into a kernel that finds the rows of coefficients in their buffers.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from attrs import evolve

from ...dialects import arith
from ...dialects.builtin import ModuleOp
from ...dialects.func import FuncOp
from ...dialects.ga.types import scalar_of, width_of
from ...dialects.kernel import FusedOp
from ...dialects.kernel.graph import Graph
from ...ir import Block, FunctionType, Type, Value, element_type, numpy_dtype
from ...ir.diagnostics import counted
from ...ir.syntax import symbol_text
from ...passes.ga.batching import Layout, batched
from ..device.codegen.kernel import Kernel, generate
from ..device.codegen.schedule import Processor, choose
from ..device.codegen.spelling import OPENCL, Spelling
from ..device.lowering import kernels_of

CACHE_LINE = 64
_BATCH_SHOWN = 1024
# What every device of a target allows. A pointer and a pitch take 8 bytes each.
_MAX_PARAMETER_BYTES = {"opencl": 1024, "cuda": 4096}
# A CPU's own prefetcher follows only a few rows at once.
_TILES_AHEAD = 3
_STREAM = """\
#define stream(type, value, place) place = value
#define fetch(place)
#ifdef __has_builtin
#if __has_builtin(__builtin_nontemporal_store)
#undef stream
#define stream(type, value, place) __builtin_nontemporal_store(value, (__global type*)&place)
#endif
// A compiler for SPIR knows this builtin, though the device that runs its code may not.
#if __has_builtin(__builtin_prefetch) && !defined(__SPIR__) && !defined(__SPIRV__)
#undef fetch
#define fetch(place) __builtin_prefetch(place)
#endif
#endif"""
_CONTRACT = """\
#ifdef __clang__
#pragma clang fp contract(fast)
#endif"""
_POLYNOMIAL = (arith.AddFOp, arith.SubFOp, arith.MulFOp, arith.NegFOp, arith.ConstantOp)


class _Buffer(NamedTuple):
    """An argument or a result. Its `rows` are values of the batched function."""

    name: str
    type: Type
    rows: Sequence[Value]
    layout: Layout = "separate"
    is_result: bool = False

    def parameters(self, spelling: Spelling) -> str:
        element = "const " * (not self.is_result) + spelling.value_type(scalar_of(self.type))
        pitch = f", const {spelling.signed[64]} {self.name}_pitch" if has_pitch(self.type) else ""
        return f"{spelling.pointer.format(element)} {self.name}{pitch}"

    def row(self, at: int) -> str:
        return f"{self.name} + {at} * {self.name}_pitch" if at else self.name


def has_pitch(type: Type) -> bool:
    return width_of(type) > 1


def check_parameters(function: FuncOp, signature: FunctionType, target: str) -> None:
    size = 8 + sum(8 + 8 * has_pitch(type) for type in (*signature.inputs, *signature.results))
    if size > _MAX_PARAMETER_BYTES[target]:
        raise function.location.error(
            f"the arguments and results of {symbol_text(function.sym_name)} take {size:,} bytes of a kernel's "
            f"parameters, and '{target}' allows {_MAX_PARAMETER_BYTES[target]:,}; use the backend 'interpreter'"
        )


def _buffers(function: FuncOp, signature: FunctionType, layouts: Sequence[Layout]) -> list[_Buffer]:
    arguments, results = iter(function.entry.arguments), iter(function.entry.terminator.operands)
    buffers = []
    for at, (type, layout) in enumerate(zip(signature.inputs, layouts, strict=True)):
        count = width_of(type) if layout == "separate" else 1
        buffers.append(_Buffer(f"in{at}", type, [next(arguments) for _ in range(count)], layout))
    for at, type in enumerate(signature.results):
        buffers.append(_Buffer(f"out{at}", type, [next(results) for _ in range(width_of(type))], is_result=True))
    return buffers


def _is_polynomial(op: FusedOp) -> bool:
    """Only then may multiplies and adds be fused. A difference that is no longer exactly zero can make a root NaN."""
    return all(isinstance(inner, _POLYNOMIAL) for inner in op.walk() if inner.dialect != "kernel")


def _inner(op: FusedOp, spelling: Spelling, processor: Processor, streams: bool) -> Kernel:
    # The buffers are restricted already, and a compiler takes minutes to inline hundreds of restricted pointers.
    pointer, graph = spelling.pointer.rpartition(" ")[0], Graph(op)
    inlined = evolve(spelling, kernel=spelling.function, group_size="", pointer=pointer)
    schedule = choose(graph, processor)
    definitions = [_CONTRACT] if spelling is OPENCL and _is_polynomial(op) else []
    if streams and schedule.lanes > 1:
        # Each store fills a cache line, since a part of one that goes past the cache is many times slower.
        lanes = CACHE_LINE // max(numpy_dtype(element_type(type)).itemsize for type in op.result_types)
        schedule = evolve(schedule, columns=lanes, lanes=lanes)
        inlined = evolve(inlined, vector_store="stream({type}, {value}, {place})")
        definitions.append(_STREAM)
    kernel = generate(graph, schedule, inlined)
    return evolve(kernel, definitions=(*definitions, *kernel.definitions))


def _fetches(buffers: Sequence[_Buffer], op: FusedOp, tile: int) -> list[str]:
    read, ahead = set(op.inputs), f"(get_global_id(0) + {_TILES_AHEAD}) * {tile}"
    separate = (buffer for buffer in buffers if buffer.layout == "separate")
    return [f"fetch({it.row(at)} + {ahead});" for it in separate for at, row in enumerate(it.rows) if row in read]


def build(
    function: FuncOp,
    signature: FunctionType,
    layouts: Sequence[Layout],
    spelling: Spelling,
    processor: Processor,
    streams: bool = False,
) -> Kernel:
    """For a function in scalar code, whose type was `signature`. `streams` suits a batch that outgrows a CPU's cache.

    The kernel takes each argument and each result, with its pitch if it `has_pitch`, and then the size of the batch.
    """
    whole = batched(function, signature, None, layouts)
    _, ops = kernels_of(ModuleOp(Block(ops=[whole])), whole.sym_name, processor)
    if not ops:
        raise function.location.error(f"{symbol_text(function.sym_name)} gives no coefficient, so it has no kernel")
    (op,), buffers = ops, _buffers(whole, signature, layouts)
    inner = _inner(op, spelling, processor, streams)
    places = {row: buffer.row(at) for buffer in buffers for at, row in enumerate(buffer.rows)}
    # An input that is in no buffer only tells the size of the batch, and is never read.
    passed = [places.get(value, "0") for value in (*op.inputs, *op.outputs)] + ["batch"] * (None in op.shape)
    parameters = [buffer.parameters(spelling) for buffer in buffers] + ["const int batch"]
    name = f"ga_{inner.name}"
    heading = f"{spelling.kernel} void {spelling.group_size.format(inner.window.group)}\n{name}({_listed(parameters)})"
    fetches = _fetches(buffers, op, inner.schedule.columns) if _STREAM in inner.definitions else []
    source = "\n  ".join([f"{heading} {{", *fetches, f"{inner.name}({_listed(passed)});"]) + "\n}"
    return evolve(inner, name=name, arguments=(), definitions=(*inner.definitions, inner.function), function=source)


def described(function: FuncOp, signature: FunctionType, spelling: Spelling, processor: Processor) -> str:
    """The source for arguments that have a row for each coefficient, after a comment on how to launch it."""
    kernel = build(function, signature, ["separate" for _ in signature.inputs], spelling, processor)
    names = [" " + re.sub(r"\W", "_", it.name, flags=re.ASCII) if it.name else "" for it in function.entry.arguments]
    groups = counted(kernel.window.groups(_BATCH_SHOWN), "group")
    lines = [
        f"The kernel of {symbol_text(function.sym_name)}, scheduled for a {processor.kind.upper()}.",
        f"Build options: {' '.join(spelling.options)}",
        "Coefficient k of element i lies at [k * pitch + i].",
        "",
        f"{kernel.name}: {groups} for a batch of {_BATCH_SHOWN}, of {kernel.window.group}",
        *(f"  reads  in{at}{names[at]}: {type}" for at, type in enumerate(signature.inputs)),
        *(f"  writes out{at}: {type}" for at, type in enumerate(signature.results)),
    ]
    return "".join(f"// {line}".rstrip() + "\n" for line in lines) + "\n" + kernel.source


def _listed(items: Sequence[str]) -> str:
    return ",".join(f"\n    {item}" for item in items)
