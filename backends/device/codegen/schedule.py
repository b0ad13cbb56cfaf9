"""How the points of a kernel are shared among work-items, and the choice of that for a device."""

from __future__ import annotations

import math
from typing import Literal

from attrs import evolve, frozen

from ....dialects import arith
from ....dialects.kernel import ComplexOp, CustomOp, IndexOp, LoadOp, ReduceOp, StoreOp, YieldOp
from ....dialects.kernel.graph import Graph, combiner_of
from ....ir import Operation, f32, f64
from .axes import Axes, is_plain_product, stride
from .packing import panels_in_a_band
from .scalars import has_vector_form, key_of
from .spelling import HALVES

Style = Literal["tiles", "rows", "shared", "panels"]

MAX_LANES = 16
SHARED_SIDE = 16
_SHORTEST_ROW = {"cpu": 8, "gpu": 32}


@frozen
class Processor:
    """What a schedule knows of a device. `lanes` is the number of floats in one of a CPU's vector registers."""

    kind: str
    lanes: int = 8
    max_group: int = 256
    cores: int = 8


@frozen
class Schedule:
    """`tiles`: a work-item computes `rows` by `columns` points, in vectors of `lanes`.
    `rows`: each reduction is split over the lanes of one work-item, or over the work-items of one group.
    `shared`: as `tiles`, and a square group stages a product's operands in shared memory.
    `panels`: a work-item packs a product's operand for `band` tiles side by side, and computes all their rows.
    """

    style: Style
    rows: int = 1
    columns: int = 1
    lanes: int = 1
    group: int = 1
    clip: str = "bottom_right"
    band: int = 1

    def __str__(self) -> str:
        tile = f"{self.style} {self.rows}x{self.columns}" + (f" in bands of {self.band}" if self.band > 1 else "")
        return f"{tile}, {self.lanes} lanes, groups of {self.group}, {self.clip}"


def power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _is_vectorised(op: Operation) -> bool:
    is_component = isinstance(op, LoadOp | StoreOp | ReduceOp | ComplexOp | YieldOp | IndexOp | arith.ConstantOp)
    return is_component or (not isinstance(op, CustomOp) and has_vector_form(key_of(op), op.operand_types))


def _splits(op: Operation) -> bool:
    """Whether a reduction may run in any order."""
    if isinstance(op, ReduceOp) and (combiner_of(op) is None or op.totals[0].type in HALVES):
        return False
    return isinstance(op, ComplexOp | ReduceOp) and 0 < math.prod(op.sizes) < 2**30


def _runs_along_rows(graph: Graph, axes: Axes, processor: Processor) -> bool:
    """Whether the reductions are long and read neighbouring elements, or else leave too little to do in parallel."""
    if not graph.reductions or not all(_splits(op) for op in graph.reductions):
        return False
    if graph.product and min(axes.rows.size, axes.columns.size) > 1:
        return False
    first = graph.reductions[0]
    loops = graph.loops[first]
    length = loops[-1].size if processor.kind == "cpu" else math.prod(loop.size for loop in loops)
    steps = {stride(it, loops[-1]) for it in graph.accesses if first in (it.op, it.op.parent_op)}
    is_lone = axes.rows.size * axes.columns.size * axes.planes.size == 1
    return length >= _SHORTEST_ROW[processor.kind] and (steps <= {0, 1} or is_lone)


def choose(graph: Graph, processor: Processor) -> Schedule:
    """The schedule that suits the kernel on this processor, within the tile and the clipping that it states."""
    axes, kernel = Axes.of(graph), graph.kernel
    schedule = (_for_cpu if processor.kind == "cpu" else _for_gpu)(graph, axes, processor)
    if kernel.tile is not None:
        rows, columns = kernel.tile
        schedule = with_tile(schedule, rows, columns, processor)
    return evolve(schedule, clip=kernel.clip or schedule.clip)


def with_tile(schedule: Schedule, rows: int, columns: int, processor: Processor) -> Schedule:
    lanes = math.gcd(columns, MAX_LANES) if processor.kind == "cpu" else 1
    # Shared memory holds a side of the group's block for each operand.
    style = "shared" if schedule.style == "shared" and rows + columns <= SHARED_SIDE else "tiles"
    return evolve(schedule, style=style, rows=rows, columns=columns, lanes=lanes, band=1)


def _for_cpu(graph: Graph, axes: Axes, processor: Processor) -> Schedule:
    ops = [op for op in graph.kernel.walk() if op is not graph.kernel]
    register = max(1, processor.lanes // (2 if any(f64 in op.result_types for op in ops) else 1))
    if _runs_along_rows(graph, axes, processor):
        length = graph.loops[graph.reductions[0]][-1].size
        return Schedule("rows", lanes=min(MAX_LANES, 2 * register, power_of_two(length + 1) // 2))
    columns = min(2 * register, power_of_two(axes.columns.size))
    if graph.product is not None and graph.product.result.type in (f32, f64, *HALVES):
        # Six rows of two registers, and the operands, fill the sixteen registers of x86.
        rows = math.ceil(axes.rows.size / math.ceil(axes.rows.size / 6))
        wider = 2 if rows <= 2 and axes.columns.size % (2 * columns) == 0 else 1
        tiled = with_tile(Schedule("tiles"), rows, columns * wider, processor)
        band = panels_in_a_band(graph, axes, tiled.columns, processor.cores)
        return evolve(tiled, style="panels", band=band) if band else tiled
    varying = [op for op in ops if any(graph.varies_with(it) & set(axes.columns.dims) for it in op.operands)]
    columns = min(columns, register) if all(map(_is_vectorised, varying)) else 1
    group = 1 if graph.reductions else min(64, processor.max_group)
    return Schedule("tiles", columns=columns, lanes=min(columns, MAX_LANES), group=group)


def _for_gpu(graph: Graph, axes: Axes, processor: Processor) -> Schedule:
    group = min(256, power_of_two(processor.max_group + 1) // 2)
    if _runs_along_rows(graph, axes, processor):
        length = math.prod(loop.size for loop in graph.loops[graph.reductions[0]])
        return Schedule("rows", group=min(group, max(32, power_of_two(length // 4))))
    fills_a_group = min(axes.rows.size, axes.columns.size) >= SHARED_SIDE // 2 and group == SHARED_SIDE**2
    if is_plain_product(graph, axes) and fills_a_group and _splits(graph.reductions[0]):
        rows, columns = (min(4, math.ceil(axis.size / SHARED_SIDE)) for axis in (axes.rows, axes.columns))
        return Schedule("shared", rows, columns, group=group)
    return Schedule("tiles", group=group)
