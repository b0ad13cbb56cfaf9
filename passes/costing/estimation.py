"""`estimate`, the pass `to-cost`, and the print hook that shows a report in the IR."""

from __future__ import annotations

from ...costmodel.mapper.goal import OBJECTIVES, Objective
from ...costmodel.reports import Report
from ...costmodel.reports.entries import Layer, OtherWork, Uncounted, total
from ...costmodel.reports.tables import energy, number, percent, printable
from ...dialects.cost import LayerOp, LevelOp, ReportOp
from ...dialects.dataflow.hardware import ops_in
from ...ir import Block, DiagnosticError, Operation, Printer, did_you_mean, verify
from ...ir.collector import collector_paused
from ...printer import PrintHooks
from .architectures import ArchitectureChoice, find_architecture
from .assessment import assess
from .findings import Settings
from .lowering import lower
from .mapping import Goal, Progress, map_module
from .places import mark_origins


def estimate(
    module: Operation,
    arch: ArchitectureChoice = None,
    *,
    objective: Objective = "edp",
    effort: float = 1.0,
    padding: bool = True,
    function: str | None = None,
    sizes: str = "",
    progress: Progress | None = None,
) -> Report:
    """What one run of a module costs on an architecture. The module stays as it is.

    The mappings that it holds are costed, and the others are searched for. `progress(done, total, name)` is called
    before each workload.
    """
    if objective not in OBJECTIVES:
        hint = did_you_mean(str(objective), OBJECTIVES) or f"; there are {', '.join(OBJECTIVES)}"
        raise DiagnosticError(f"there is no objective '{objective}'{hint}")
    with collector_paused():
        verify(module)
        copy = module.clone()
        hardware = find_architecture(copy, arch)
        mark_origins(copy)
        lower(copy, Settings(function=function, sizes=sizes))
    goal = Goal(objective=objective, effort=effort, padding=padding)
    return assess(copy, map_module(copy, hardware, goal, progress), objective)


def _layer_op(entry: Layer | OtherWork, memories: set[str]) -> LayerOp:
    levels = [
        LevelOp(name, share.energy_pj, *((share.reads, share.writes) if name in memories else ()))
        for name, share in entry.shares.items()
    ]
    return LayerOp(
        entry.energy_pj, entry.cycles, Block(ops=levels), entry.name, entry.count if entry.count > 1 else None
    )


def to_cost(module: Operation, *, arch: str | None = None) -> bool:
    """Write what each workload and all other work costs as a `cost.report`, in place of an earlier one."""
    lower(module, Settings())
    hardware = map_module(module, arch, Goal())
    report = assess(module, hardware, "edp")
    memories = {memory.name for memory in report.architecture.memories.values()}
    try:
        layers = [_layer_op(entry, memories) for entry in (*report.layers, *report.other_work)]
    except ValueError as error:
        raise module.location.error(f"an access count is too large for a 'cost.report': {error}") from None
    for op in ops_in(module):
        if isinstance(op, ReportOp) and op.architecture == hardware.sym_name:
            op.erase()
    module.regions[0].block.append(ReportOp(report.energy_pj, report.cycles, Block(ops=layers), hardware.sym_name))
    return True


def _remark(entries: list[Layer | OtherWork | Uncounted], report_energy: float) -> str:
    remarks = [f"not counted: {entry.reason}" for entry in entries if isinstance(entry, Uncounted)]
    if counted := [entry for entry in entries if not isinstance(entry, Uncounted)]:
        energy_pj, cycles = total(counted)
        names = "".join(f"{entry.name}: " for entry in counted if isinstance(entry, Layer))
        share = f" ({percent(energy_pj, report_energy)})" if report_energy else ""
        runs = f" in {number(counted[0].count)} runs" if counted[0].count > 1 else ""
        remarks.insert(0, f"{names}{energy(energy_pj)}{share}, {number(cycles)} cycles{runs}")
    return printable("; ".join(dict.fromkeys(remarks)))


def cost_hooks(module: Operation, report: Report) -> PrintHooks:
    """Hooks that write each op's cost in a comment beside it. `report` is the `estimate` of this module."""
    by_position: dict[int | None, list[Layer | OtherWork | Uncounted]] = {}
    for entry in (*report.layers, *report.other_work, *report.uncounted):
        by_position.setdefault(entry.origin, []).append(entry)
    whole = report.energy_pj
    remarks = {op: _remark(by_position[at], whole) for at, op in enumerate(module.walk()) if at in by_position}

    def annotate(op: Operation, printer: Printer) -> None:
        printer.default(op)
        if op in remarks:
            printer.write(f"  // {remarks[op]}")

    return PrintHooks(operation=annotate)
