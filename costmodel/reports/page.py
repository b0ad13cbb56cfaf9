"""A report as one HTML page."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from . import hardware, mappings, summary
from .charts import Axis, Bar, Dot, bar_chart, scatter_chart
from .entries import Layer, OtherWork, bottleneck, total
from .tables import Table, energy, markup, number

if TYPE_CHECKING:
    from .report import Report


def page(title: str, parts: Iterable[str]) -> str:
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{markup(title)}</title><style>\n{style}</style>"
    )
    body = "\n".join([f"<h1>{markup(title)}</h1>", *parts])
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def section(title: str, remark: str = "") -> str:
    return f"<h2>{markup(title)}</h2>" + (f"<p>{markup(remark)}</p>" if remark else "")


def _block(block: Table | str) -> str:
    return block.to_html() if isinstance(block, Table) else f"<pre>{escape(block)}</pre>"


def _folded(title: str, blocks: Iterable[Table | str]) -> str:
    return f"<details><summary>{markup(title)}</summary>{''.join(map(_block, blocks))}</details>"


def _charts(report: Report, levels: list[str], figure: str, spell: Callable[[float], str]) -> Iterator[str]:
    """The sum of all other work would dwarf each layer, so it has a chart and a scale of its own."""

    def bar(name: str, entries: Sequence[Layer | OtherWork]) -> Bar:
        parts = [sum(entry.count * getattr(entry.shares[level], figure) for entry in entries) for level in levels]
        return Bar(name, parts, getattr(total(entries), figure))

    sums = [bar("all layers", report.layers), bar("other work", report.other_work)] if report.other_work else []
    for bars in filter(None, (sums, [bar(layer.name, [layer]) for layer in report.layers])):
        yield bar_chart(bars, levels, spell, f"{figure} by level", stacked=figure == "energy_pj")


def _roofline(report: Report, levels: list[str]) -> Iterator[str]:
    architecture = report.architecture
    outermost = {architecture.keepers(operand)[0] for operand in ("input", "weight", "output")}
    main = {at: memory for at, memory in architecture.memories.items() if at in outermost}
    peak = architecture.mac_units / architecture.compute.cycles_per_mac
    bandwidth = sum(
        (rate or math.inf) * architecture.instances(at)
        for at, memory in main.items()
        for rate in (memory.read_values_per_cycle, memory.write_values_per_cycle)
    )
    dots = []
    for layer in report.layers:
        moved = sum(layer.shares[memory.name].reads + layer.shares[memory.name].writes for memory in main.values())
        intensity, speed = layer.macs / moved, layer.macs / layer.cycles
        tooltip = f"{layer.name}: {number(intensity)} MACs per value, {number(speed)} MACs per cycle"
        dots.append(Dot(intensity, speed, levels.index(bottleneck(layer.shares)), tooltip, layer.name))
    ridge = [peak / bandwidth] if bandwidth < math.inf else []
    names = " and ".join(memory.name for memory in main.values())
    x = Axis(f"MACs per value moved to or from {names}", [*(dot.x for dot in dots), *ridge], number)
    roof = [(across, min(peak, across * bandwidth)) for across in (x.low, *ridge, x.high)]
    y = Axis("MACs per cycle", [*(dot.y for dot in dots), *(up for _, up in roof)], number)
    limits = f"{number(peak)} MACs" + (f", and {number(bandwidth)} values read and written," if ridge else "")
    yield section("Roofline", f"The roof is {limits} per cycle. A layer has the colour of its bottleneck.")
    yield scatter_chart(dots, roof, x, y, levels, "Roofline")


def _parts(report: Report) -> Iterator[str]:
    figures = {"Energy": energy(report.energy_pj), "Cycles": number(round(report.cycles)), "MACs": number(report.macs)}
    figures["Mappings proven optimal"] = f"{sum(layer.optimal for layer in report.layers)} of {len(report.layers)}"
    figures["Ops not counted"] = number(len(report.uncounted))
    yield f"<dl>{''.join(f'<div><dt>{name}</dt><dd>{value}</dd></div>' for name, value in figures.items())}</dl>"
    levels = [level.name for level in report.architecture.levels if level.kind != "fanout"]
    yield section("Energy", "By layer and level, over all runs.")
    yield from _charts(report, levels, "energy_pj", energy)
    yield section("Latency", "A bar is a layer's cycles over all runs. A dot is how long one level is busy.")
    yield from _charts(report, levels, "cycles", number)
    if report.layers:
        yield from _roofline(report, levels)
    yield section("Figures")
    yield from map(_block, summary.blocks(report))
    yield section("Details")
    for layer in report.layers:
        views = [mappings.heading(layer), *(view(layer) for view in mappings.VIEWS.values())]
        yield _folded(f"{layer.name}: {mappings.one_line(layer)}", views)
    if report.other_work:
        yield _folded("Other work", [summary.work_table(report)])
    yield _folded("Architecture", [view(report.architecture) for view in hardware.VIEWS.values()])


def report_page(report: Report) -> str:
    return page(f"Cost on {report.architecture_name}", _parts(report))
