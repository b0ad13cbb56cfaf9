"""Derives each access count of a mapping, and from those its energy and cycles, step by step."""

import math
from collections.abc import Iterable, Iterator

from ..architecture import Compute, Fanout, Memory
from ..evaluation import Evaluation
from ..nest import NestedLoop, total_trips
from ..traffic import Link
from .entries import Layer, bottleneck
from .tables import number, printable


def _loops(loops: Iterable[NestedLoop]) -> str:
    return ", ".join(f"{loop.dim}={loop.trips} at {loop.level}" for loop in loops)


def _product(*factors: tuple[int, str]) -> str:
    """An equation whose first factor is always shown, and whose others are unless they are one."""
    shown = [factors[0], *(factor for factor in factors[1:] if factor[0] != 1)]
    terms = " x ".join(f"{number(value)} {label}" for value, label in shown)
    return f"{terms} = {number(math.prod(value for value, _ in shown))}" if len(shown) > 1 else terms


def _arrivals(link: Link) -> Iterator[str]:
    """How many values one child takes."""
    if link.to_macs:
        yield f"A MAC stores nothing, so it takes a value at each of the {number(link.repeats)} steps."
        return
    spans = " x ".join(f"{number(index.tile)} ({index.index})" for index in link.indices) or "1"
    yield f"A tile in {link.child} is {spans} = {number(link.footprint)} values."
    if link.mover is None:
        yield "No loop further out changes the tile, so it comes once."
        return
    if link.stationary:
        yield f"It stays in place during {_loops(link.stationary)}."
    sweep = math.prod(index.one for index in link.indices)
    if halo := next((index for index in link.indices if index.new is not None), None):
        yield (
            f"{_loops([link.mover])} moves it, and each move keeps the overlap: {halo.index} takes "
            f"{number(halo.tile)} + {number(link.mover.trips - 1)} x {number(halo.new)} = {number(halo.one)} values, "
            f"so a sweep is {number(sweep)}."
        )
    else:
        yield f"{_loops([link.mover])} moves it: {_product((link.footprint, 'values'), (link.mover.trips, 'tiles'))}."
    if link.repeated:
        yield f"{_loops(link.repeated)} repeat that: {_product((sweep, 'values'), (link.repeats, 'sweeps'))}."


def _link(link: Link) -> Iterator[str]:
    yield from _arrivals(link)
    if link.first_visits:
        fetched = f"{number(link.one)} - {number(link.first_visits)} = {number(link.one_in)}"
        yield f"A partial sum starts at zero, and is not fetched on its first visit: {fetched} are fetched."
    if link.group != link.one:
        together = f"together they take {number(link.group)}, and fetch {number(link.group_in)}"
        yield f"Neighbours share overlapping tiles: {together}."
    spread = (link.parent_instances, f"instances of {link.parent}"), (link.spread, "children with different values")
    children = link.child_instances, f"instances of {link.child}"
    unshared, unreduced = (link.no_multicast, "copies without multicast"), (link.no_reduction, "sums without reduction")
    yield f"Reads of {link.parent}: {_product((link.group_in, 'fetched'), *spread, unshared)}"
    if link.updates:
        yield f"Updates of {link.parent}: {_product((link.group, 'written back'), *spread, unreduced)}"
    if not link.to_macs:
        yield f"Fills of {link.child}: {_product((link.one_in, 'fetched'), children)}"
    if link.drains:
        yield f"Drains of {link.child}: {_product((link.one, 'written back'), children)}"


def _energy(evaluation: Evaluation) -> Iterator[str]:
    for name, cost in evaluation.levels.items():
        level, terms = cost.level, []
        if isinstance(level, Memory):
            traffic = evaluation.memories[name].total
            terms.append(f"{number(traffic.outgoing)} reads and drains x {level.read_pj_per_value:g}")
            terms.append(f"{number(traffic.incoming)} fills and updates x {level.write_pj_per_value:g}")
        elif isinstance(level, Compute):
            terms.append(f"{number(total_trips(evaluation.nest))} MACs x {level.mac_pj:g}")
        if not isinstance(level, Fanout) and level.leakage_pj_per_cycle:
            time = f"{number(cost.powered_instances)} instances x {number(evaluation.totals.cycles)} cycles"
            terms.append(f"{time} x {level.leakage_pj_per_cycle:g} leaked")
        if terms:
            yield f"{name}: {' + '.join(terms)} = {number(cost.dynamic_energy_pj + cost.leakage_energy_pj)}"
    yield f"In all: {number(evaluation.totals.energy_pj)}"


def _cycles(layer: Layer) -> Iterator[str]:
    evaluation, units = layer.evaluation, layer.evaluation.architecture.compute
    for memory in evaluation.architecture.memories.values():
        share, instances = layer.shares[memory.name], evaluation.memories[memory.name].active_instances
        ports = (
            ("read", share.reads, memory.read_values_per_cycle),
            ("write", share.writes, memory.write_values_per_cycle),
        )
        for port, values, rate in ports:
            if rate is not None:
                each = f" / {number(instances)} instances" if instances > 1 else ""
                needed = number(values / instances / rate)
                yield f"{memory.name}, {port} port: {number(values)} values{each} / {rate:g} per cycle = {needed}"
    steps = total_trips(loop for loop in evaluation.nest if not loop.spatial)
    yield f"{units.name}: {number(steps)} steps x {units.cycles_per_mac:g} = {number(evaluation.compute_cycles)}"
    yield f"These overlap, so the longest decides: {number(layer.cycles)}, at {bottleneck(layer.shares)}"


def explain(layer: Layer) -> str:
    sections = [(f"{it.operand} between {it.parent} and {it.child}", _link(it)) for it in layer.evaluation.links]
    sections += [("Energy, in pJ", _energy(layer.evaluation)), ("Cycles", _cycles(layer))]
    return "\n\n".join("\n  ".join(map(printable, (title, *lines))) for title, lines in sections)
