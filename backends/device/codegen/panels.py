"""The schedule for a product of some hundreds of rows and a wide matrix on a CPU.

Each work-item packs a band of that matrix's panels for itself, and then takes all rows through them. So the matrix
passes through memory once, where packing it beforehand would write it and read it again.
"""

from __future__ import annotations

from ....dialects.kernel.indices import Index
from ....ir import element_type
from .axes import Axes, Axis
from .body import PRODUCT_UNROLL, Body, Point
from .grid import Span, Window, enter, joined
from .memory import Lanes
from .schedule import Schedule


def write_panels(body: Body, axes: Axes, schedule: Schedule) -> Window:
    code, graph, product = body.code, body.graph, body.graph.product
    assert product is not None and axes.panel is not None
    band, lanes = schedule.band, Lanes.of(schedule.lanes)
    (plane, number), window = enter(code, [Span(axes.planes), Span(axes.columns, band * schedule.columns)], 1)
    operands, depth = list(graph.accesses_of(product)), Axis(tuple(graph.loops[product]))
    packed, other = operands[axes.panel], operands[1 - axes.panel]
    type, cells = element_type(packed.tensor.type), code.fresh("panels")
    vectors = range(schedule.columns // lanes.width)
    code.write(f"{code.spelling.value_type(type, lanes.width)} {cells}[{band}][{depth.size}][{len(vectors)}];")

    def columns(panel: Index, vector: int) -> Point:
        start = (number * band + panel) * schedule.columns + vector * lanes.width
        return Point(axes.planes.at(plane) | axes.columns.at(start + Index.of(lanes.variable)), lanes)

    def cell(panel: Index, point: Point, vector: int) -> str:
        return f"{cells}[{code.index(panel)}][{code.index(depth.position.substitute(point.at))}][{vector}]"

    with body.loops(depth.dims, product.sizes) as counters, code.loop("panel", band) as panel:
        for vector in vectors:
            point = columns(panel, vector).within(counters)
            code.write(f"{cell(panel, point, vector)} = {body.factor(packed, point).text};")

    rows = Span(axes.rows, schedule.rows, schedule.clip.startswith("top"))
    with code.loop("panel", band) as panel, code.loop("rows", rows.count) as row:
        lines = [rows.clipped(code, rows.start(code, row) + at, "row") for at in range(rows.tile)]
        tile = [(joined(line, columns(panel, vector)), vector) for line in lines for vector in vectors]
        sums = [body.start_sum(product, lanes.width) for _ in tile]
        with body.loops(depth.dims, product.sizes, PRODUCT_UNROLL) as counters:
            for (point, vector), total in zip(tile, sums, strict=True):
                inside = point.within(counters)
                factor = code.term(type, lanes.width, cell(panel, inside, vector), "factor")
                body.multiply_add(total, body.factor(other, inside), factor)
        for (point, _), total in zip(tile, sums, strict=True):
            body.finish_point(product, point, total)
    return window
