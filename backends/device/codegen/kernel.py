"""Building a kernel: its source, and all that is needed to launch it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from attrs import frozen

from ....dialects import arith
from ....dialects.kernel import CustomOp, IndexOp, LoadOp, YieldOp
from ....dialects.kernel.graph import Graph
from ....dialects.kernel.indices import Index
from ....ir import element_type
from .axes import Axes
from .body import Body
from .code import Code
from .grid import Window
from .helpers import helpers_for
from .memory import Parameter
from .panels import write_panels
from .rows import write_rows
from .schedule import Schedule
from .shared import write_shared
from .spelling import SPELLINGS, Spelling, is_supported
from .tiles import write_tiles

_WRITERS = {"tiles": write_tiles, "rows": write_rows, "shared": write_shared, "panels": write_panels}
_NAMED_COMPONENTS = 4
# PoCL names a file after each kernel, and aborts the process if that name is too long.
_LONGEST_STEM = 128


@frozen
class Kernel:
    """A built kernel. `config_id` is the same for kernels that compute the same, whatever their schedule or names."""

    name: str
    config_id: str
    target: str
    schedule: Schedule
    arguments: tuple[Parameter, ...]
    options: tuple[str, ...]
    window: Window
    definitions: tuple[str, ...]
    function: str

    @property
    def source(self) -> str:
        """A text that compiles alone."""
        return source_of([self], SPELLINGS[self.target])


def source_of(kernels: Iterable[Kernel], spelling: Spelling) -> str:
    """One text with each distinct kernel, after what they need."""
    distinct = {kernel.name: kernel for kernel in reversed(list(kernels))}
    parts = [part for kernel in reversed(distinct.values()) for part in (*kernel.definitions, kernel.function)]
    parts = list(dict.fromkeys(parts))
    return "".join(f"{part}\n\n" for part in [*helpers_for("\n".join(parts), spelling), *parts])[:-1]


def config_id(graph: Graph) -> str:
    ops = (op for op in graph.ops if not isinstance(op, LoadOp | IndexOp | YieldOp | arith.ConstantOp))
    names = dict.fromkeys(op.component if isinstance(op, CustomOp) else op.name.rpartition(".")[2] for op in ops)
    components = [name for name in names if name != "store" and name.isascii() and name.isidentifier()]
    shape = "x".join("n" if size is None else str(size) for size in graph.kernel.shape) or "1"
    stem = "_".join([*(components[:_NAMED_COMPONENTS] or ["copy"]), shape])
    return f"{stem[:_LONGEST_STEM]}_{graph.digest[:12]}"


def generate(graph: Graph, schedule: Schedule, spelling: Spelling) -> Kernel:
    kernel, code, axes = graph.kernel, Code(spelling), Axes.of(graph)
    for op in kernel.walk():
        for type in map(element_type, (*op.operand_types, *op.result_types)):
            if not is_supported(type):
                raise op.error(f"uses {type}; kernels take i1, i8, i16, i32, i64, index, f16, bf16, f32 and f64")
    body = Body(graph, code, axes.sweep.dims)
    window = Window(schedule.group, (Index(),)) if 0 in kernel.sizes else _WRITERS[schedule.style](body, axes, schedule)
    identity = config_id(graph)
    variant = hashlib.sha256(f"{identity} {schedule}".encode()).hexdigest()[:12]
    name = f"{identity.rpartition('_')[0]}_{schedule.style}{schedule.rows}x{schedule.columns}_{variant}"
    parameters = ",".join(f"\n    {parameter.type} {parameter.name}" for parameter in body.memory.parameters)
    signature = f"{spelling.kernel} void {spelling.group_size.format(schedule.group)}\n{name}({parameters})"
    function = "\n  ".join([f"// {schedule}\n{signature} {{", *code.lines]) + "\n}"
    arguments, definitions = tuple(body.memory.parameters), tuple(body.definitions)
    return Kernel(name, identity, spelling.name, schedule, arguments, spelling.options, window, definitions, function)
