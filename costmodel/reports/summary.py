"""The views of a whole report: its layers, its other work, and what it left out or assumed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .entries import Layer, OtherWork, Uncounted, bottleneck, total
from .mappings import proof
from .tables import Table, assignments, energy, number, percent, printable

if TYPE_CHECKING:
    from .report import Report


def shape(layer: Layer) -> str:
    """The sizes above one, and any stride or dilation."""
    workload = layer.evaluation.workload
    sizes = assignments((dim, size) for dim, size in workload.dims if size > 1)
    terms = [term for indices in workload.operands.values() for index in indices for term in index.terms]
    steps = [f"{factor}*{dim}" for factor, dim in terms if factor > 1]
    return f"{sizes} ({', '.join(steps)})" if steps else sizes


def _sum_row(name: str, note: str, macs: int | None, entries: Iterable[Layer | OtherWork]) -> list[str]:
    energy_pj, cycles = total(entries)
    return [name, note, "", number(macs), energy(energy_pj), number(round(cycles)), "", "", ""]


def layer_table(report: Report) -> Table:
    rows = [
        [
            *(layer.name, shape(layer), number(layer.count), number(layer.count * layer.macs)),
            *(energy(layer.count * layer.energy_pj), number(round(layer.count * layer.cycles))),
            *(percent(layer.evaluation.totals.utilisation), bottleneck(layer.shares), proof(layer)),
        ]
        for layer in report.layers
    ]
    footer = [_sum_row("total", "", report.macs, (*report.layers, *report.other_work))]
    if report.other_work:
        other = _sum_row("other work", "elementwise, reductions, copies", None, report.other_work)
        footer = [_sum_row("layers", "", report.macs, report.layers), other, *footer]
    return Table(
        f"Cost on {report.architecture_name}, over all runs",
        ("layer", "shape", ">runs", ">MACs", ">energy", ">cycles", ">utilisation", "bottleneck", "mapping"),
        rows,
        footer,
    )


def work_table(report: Report) -> Table:
    rows = [
        [
            *(entry.name, entry.source, number(entry.count), assignments(entry.work.operations.items())),
            *(number(entry.work.reads), number(entry.work.writes), number(entry.work.bytes)),
            *(energy(entry.energy_pj), number(entry.cycles), bottleneck(entry.shares)),
        ]
        for entry in report.other_work
    ]
    figures = ">reads", ">writes", ">bytes", ">energy", ">cycles"
    return Table("Other work, in one run", ("name", "source", ">runs", "operations", *figures, "bottleneck"), rows)


def uncounted_table(report: Report) -> Table:
    groups: dict[tuple[str, str], list[Uncounted]] = {}
    for entry in report.uncounted:
        groups.setdefault((entry.name, entry.reason), []).append(entry)
    rows = [
        [name, number(sum(entry.count for entry in entries)), reason, entries[0].source]
        for (name, reason), entries in groups.items()
    ]
    return Table("Not counted in any total", ("what", ">runs", "why", "first at"), rows)


def blocks(report: Report) -> Iterator[Table | str]:
    yield layer_table(report)
    if work := report.all_other_work:
        counts = ", ".join(f"{number(count)} {kind}" for kind, count in work.operations.items()) or "no operations"
        yield f"Other work: {counts}.\nIt reads {number(work.reads)} values and writes {number(work.writes)}."
    if report.uncounted:
        yield uncounted_table(report)
    if report.assumptions:
        yield "\n".join(["Assumed:", *(f"  {printable(text)}" for text in report.assumptions)])
