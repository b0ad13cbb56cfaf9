"""A sweep's results as a table, as CSV, and as a page with a Pareto plot for each network."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ...costmodel.reports.charts import Axis, Dot, scatter_chart
from ...costmodel.reports.page import page, section
from ...costmodel.reports.tables import Table, assignments, energy, markup, number, printable, to_csv
from .results import FIGURES, Result


def _mixed_options(results: Sequence[Result]) -> list[str]:
    """A stored file may hold several sweeps. These are the options in which they differ."""
    names = dict.fromkeys(name for result in results for name in result.options)
    return [name for name in names if any(it.options.get(name) != results[0].options.get(name) for it in results)]


def _by_network(results: Sequence[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    mixed = _mixed_options(results)
    for result in results:
        options = assignments((name, json.dumps(result.options.get(name))) for name in mixed)
        groups.setdefault(f"{result.network} ({options})" if mixed else result.network, []).append(result)
    return groups


def _costed(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.error is None]


def _unbeaten(points: set[tuple[float, ...]]) -> list[tuple[float, ...]]:
    """In rising order. Only a point that sorts earlier can beat another."""
    front: list[tuple[float, ...]] = []
    for point in sorted(points):
        if not any(all(theirs <= ours for theirs, ours in zip(it, point, strict=True)) for it in reversed(front)):
            front.append(point)
    return front


def pareto_keys(results: Sequence[Result]) -> set[str]:
    """The points that no other of their network beats in energy and cycles, and in area where all have one."""
    keys = set()
    for group in _by_network(_costed(results)).values():
        has_area = all(result.totals.get("area_um2") is not None for result in group)
        criteria = ("cycles", "energy_pj", "area_um2") if has_area else ("cycles", "energy_pj")
        # Rounding keeps the order of a sum from deciding between equal designs.
        points = {result.key: tuple(float(f"{result.totals[name]:.12g}") for name in criteria) for result in group}
        front = set(_unbeaten(set(points.values())))
        keys |= {key for key, point in points.items() if point in front}
    return keys


def _targets(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(target for result in results for target in result.parameters))


def _remarks(result: Result) -> str:
    if result.error is not None:
        return "failed"
    remarks = [] if result.optimal else ["not proven optimal"]
    return ", ".join(remarks + [f"{result.uncounted} ops not counted"] * bool(result.uncounted))


def _table(title: str, results: Sequence[Result]) -> Table:
    targets, front = _targets(results), pareto_keys(results)
    columns = {"energy": ("energy_pj", energy), "cycles": ("cycles", number), "EDP": ("edp_pj_cycles", "{:.3e}".format)}
    if any(result.totals.get("area_um2") is not None for result in results):
        columns["area"] = "area_um2", number
    rows = [
        [
            result.architecture,
            *(json.dumps(result.parameters[target]) if target in result.parameters else "" for target in targets),
            *("" if (value := result.totals.get(key)) is None else spell(value) for key, spell in columns.values()),
            "*" * (result.key in front),
            _remarks(result),
        ]
        for result in results
    ]
    return Table(title, ("architecture", *(f">{name}" for name in (*targets, *columns)), "Pareto", "remarks"), rows)


def _label(result: Result) -> str:
    return f"{result.architecture} {assignments(result.parameters.items())}".strip()


def _notes(results: Sequence[Result]) -> list[str]:
    notes = [f"{_label(result)} failed: {result.error}" for result in results if result.error is not None]
    costed = _costed(results)
    for text, points in Counter(text for result in costed for text in dict.fromkeys(result.assumptions)).items():
        where = f" at {points} of {len(costed)} points" if points < len(costed) else ""
        notes.append(f"Assumed{where}: {text}")
    return list(map(printable, notes))


def as_text(results: Sequence[Result]) -> str:
    groups = _by_network(results).items()
    return "\n".join("\n".join([str(_table(network, group)), *_notes(group), ""]) for network, group in groups)


def as_json(results: Sequence[Result]) -> str:
    front = pareto_keys(results)
    return json.dumps([result.to_dict() | {"pareto": result.key in front} for result in results], indent=2) + "\n"


def as_csv(results: Sequence[Result]) -> str:
    front = pareto_keys(results)
    rows: list[dict[str, Any]] = [
        {**it.options, **it.parameters, **it.totals, **it.to_dict()}
        | {"pareto": it.key in front, "assumptions": "; ".join(it.assumptions)}
        for it in results
    ]
    outcome = *FIGURES, "area_um2", "pareto", "optimal", "uncounted", "error", "assumptions"
    return to_csv(rows, ["network", "architecture", *_mixed_options(results), *_targets(results), *outcome])


def _plot(network: str, results: Sequence[Result], series: list[str]) -> str:
    front, dots = pareto_keys(results), []
    for result in _costed(results):
        cycles, pj, is_best = result.totals["cycles"], result.totals["energy_pj"], result.key in front
        tooltip = f"{_label(result)}: {energy(pj)}, {number(cycles)} cycles"
        label = " / ".join(map(json.dumps, result.parameters.values())) or result.architecture
        if cycles and pj:
            dots.append(Dot(cycles, pj, series.index(result.architecture), tooltip, label * is_best, not is_best))
    corners = _unbeaten({(dot.x, dot.y) for dot in dots})
    stairs = [(x, y) for at, (x, own) in enumerate(corners) for y in (corners[max(at - 1, 0)][1], own)]
    axes = Axis("cycles", (dot.x for dot in dots), number), Axis("energy", (dot.y for dot in dots), energy)
    return scatter_chart(dots, stairs, *axes, series, f"Energy against cycles for {printable(network)}") if dots else ""


def _parts(results: Sequence[Result]) -> Iterator[str]:
    series = list(dict.fromkeys(result.architecture for result in results))
    for network, group in _by_network(results).items():
        yield section(network, "Solid points are beaten by no other. Their labels follow the table's columns.")
        yield _plot(network, group, series)
        yield _table("", group).to_html()
        yield from (f"<p>{markup(note)}</p>" for note in _notes(group))


def as_html(results: Sequence[Result]) -> str:
    return page("Sweep", _parts(results))
