"""The cost of one mapping: accesses, latency and energy per level, and their totals."""

import math
from collections.abc import Sequence
from typing import Any

import attrs

from .architecture import Architecture, Compute, Fanout, Level, Memory
from .mapping import DEFAULT_OPTIONS, Mapping, Options
from .nest import NestedLoop, active_instances, extents, flatten, footprint, from_level, total_trips
from .traffic import Link, trace_link
from .validity import check_mapping
from .workload import OPERANDS, Workload


@attrs.frozen
class Accesses:
    """The four actions of a memory, as totals over its instances."""

    reads: int = 0
    updates: int = 0
    fills: int = 0
    drains: int = 0

    def __add__(self, other: "Accesses") -> "Accesses":
        return Accesses(
            self.reads + other.reads, self.updates + other.updates, self.fills + other.fills, self.drains + other.drains
        )

    @property
    def outgoing(self) -> int:
        """What passes the read port."""
        return self.reads + self.drains

    @property
    def incoming(self) -> int:
        """What passes the write port."""
        return self.fills + self.updates


@attrs.frozen(kw_only=True)
class LevelCost:
    """The figures that every level has. `tile_sizes` covers the levels strictly further in."""

    level: Level
    tile_sizes: dict[str, int]
    active_instances: int
    powered_instances: int
    dynamic_energy_pj: float
    leakage_energy_pj: float
    area_um2: float | None
    """Of all instances."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "tile_sizes": dict(self.tile_sizes),
            "active_instances": self.active_instances,
            "dynamic_energy_pj": self.dynamic_energy_pj,
            "leakage_energy_pj": self.leakage_energy_pj,
            "area_um2": self.area_um2,
        }


@attrs.frozen(kw_only=True)
class Timing:
    """A memory's latency. `ideal_cycles` is the time that the levels further in need."""

    ideal_cycles: float
    cycles_per_tile: float
    read_drain_cycles: float
    fill_update_cycles: float

    @property
    def cycles(self) -> float:
        return max(self.read_drain_cycles, self.fill_update_cycles)

    @property
    def stall_cycles(self) -> float:
        return self.cycles - self.ideal_cycles


@attrs.frozen(kw_only=True)
class MemoryCost(LevelCost):
    accesses: dict[str, Accesses]
    """For all three operands; zero for one that bypasses the memory."""
    footprints: dict[str, int]
    """For the kept operands, per instance."""
    timing: Timing

    @property
    def total(self) -> Accesses:
        return sum(self.accesses.values(), Accesses())

    @property
    def ideal_values_per_cycle(self) -> dict[str, float]:
        """The bandwidth per instance with which each action would cause no stall."""
        total = self.total
        counts = {"read": total.reads, "update": total.updates, "fill": total.fills, "drain": total.drains}
        return {action: count / self.active_instances / self.timing.ideal_cycles for action, count in counts.items()}

    def to_dict(self) -> dict[str, Any]:
        output = self.accesses["output"]
        return super().to_dict() | {
            "footprints": dict(self.footprints),
            "reads": {operand: accesses.outgoing for operand, accesses in self.accesses.items()},
            "writes": {operand: accesses.incoming for operand, accesses in self.accesses.items()},
            "output_fills": output.fills,
            "output_drains": output.drains,
            "output_updates": output.updates,
            "read_drain_cycles": self.timing.read_drain_cycles,
            "fill_update_cycles": self.timing.fill_update_cycles,
            "cycles_per_tile": self.timing.cycles_per_tile,
            "stall_cycles": self.timing.stall_cycles,
            "ideal_values_per_cycle": self.ideal_values_per_cycle,
        }


@attrs.frozen(kw_only=True)
class Totals:
    reads: int
    writes: int
    dynamic_energy_pj: float
    energy_pj: float
    cycles: float
    edp_pj_cycles: float
    utilisation: float
    area_um2: float | None


@attrs.frozen(kw_only=True)
class Evaluation:
    """A problem, its mapping and everything that follows from them. `levels` is by name, outermost first."""

    workload: Workload
    architecture: Architecture
    mapping: Mapping
    options: Options
    nest: tuple[NestedLoop, ...]
    links: tuple[Link, ...]
    levels: dict[str, LevelCost]
    compute_cycles: float
    totals: Totals

    @property
    def memories(self) -> dict[str, MemoryCost]:
        return {name: cost for name, cost in self.levels.items() if isinstance(cost, MemoryCost)}

    @property
    def padding(self) -> dict[str, int]:
        """The points added to each dimension that is padded."""
        sizes = self.workload.sizes
        return {dim: size - sizes[dim] for dim, size in extents(sizes, self.nest).items() if size > sizes[dim]}

    def to_dict(self) -> dict[str, Any]:
        return {
            "mapping": self.mapping.to_dict(),
            "padding": self.padding,
            "levels": {name: cost.to_dict() for name, cost in self.levels.items()},
            "totals": attrs.asdict(self.totals),
        }


def evaluate(
    workload: Workload, architecture: Architecture, mapping: Mapping, options: Options = DEFAULT_OPTIONS
) -> Evaluation:
    """Costs a complete mapping. Raises `InvalidMappingError` if it breaks a rule."""
    check_mapping(workload, architecture, mapping, options)
    nest = flatten(architecture, mapping)
    links = tuple(trace_link(workload, architecture, nest, options, ends) for ends in architecture.links())
    accesses = {at: _accesses(memory.name, links) for at, memory in architecture.memories.items()}
    traffic = {at: sum(counts.values(), Accesses()) for at, counts in accesses.items()}

    compute_cycles = architecture.compute.cycles_per_mac * total_trips(loop for loop in nest if not loop.spatial)
    cycles, timings = compute_cycles, {}
    for at, memory in reversed(architecture.memories.items()):
        timings[at] = _timing(memory, at, nest, traffic[at], cycles)
        cycles = timings[at].cycles

    levels: dict[str, LevelCost] = {}
    for at, level in enumerate(architecture.levels):
        common = _common_figures(workload, architecture, nest, at, cycles)
        if isinstance(level, Memory):
            tile = from_level(nest, at)
            held = {name: footprint(workload.operands[name], tile, options.bounding_box) for name in level.keeps}
            energy = level.read_pj_per_value * traffic[at].outgoing + level.write_pj_per_value * traffic[at].incoming
            levels[level.name] = MemoryCost(
                **common, dynamic_energy_pj=energy, accesses=accesses[at], footprints=held, timing=timings[at]
            )
        else:
            energy = level.mac_pj * total_trips(nest) if isinstance(level, Compute) else 0.0
            levels[level.name] = LevelCost(**common, dynamic_energy_pj=energy)

    busy_units = total_trips(loop for loop in nest if loop.spatial)
    return Evaluation(
        workload=workload,
        architecture=architecture,
        mapping=mapping,
        options=options,
        nest=nest,
        links=links,
        levels=levels,
        compute_cycles=compute_cycles,
        totals=_totals(architecture, list(levels.values()), sum(traffic.values(), Accesses()), cycles, busy_units),
    )


def _accesses(memory: str, links: Sequence[Link]) -> dict[str, Accesses]:
    accesses = dict.fromkeys(OPERANDS, Accesses())
    for link in links:
        if link.parent == memory:
            accesses[link.operand] += Accesses(reads=link.reads, updates=link.updates)
        elif link.child == memory:
            accesses[link.operand] += Accesses(fills=link.fills, drains=link.drains)
    return accesses


def _timing(memory: Memory, position: int, nest: Sequence[NestedLoop], traffic: Accesses, inner: float) -> Timing:
    instances = active_instances(nest, position)
    tiles = total_trips(loop for loop in nest if not loop.spatial and loop.position <= position)
    return Timing(
        ideal_cycles=inner,
        cycles_per_tile=inner / tiles,
        read_drain_cycles=max(inner, traffic.outgoing / instances / (memory.read_values_per_cycle or math.inf)),
        fill_update_cycles=max(inner, traffic.incoming / instances / (memory.write_values_per_cycle or math.inf)),
    )


def _common_figures(
    workload: Workload, architecture: Architecture, nest: Sequence[NestedLoop], position: int, cycles: float
) -> dict[str, Any]:
    level = architecture.levels[position]
    powered = math.prod(
        total_trips(loop for loop in nest if loop.position == at) if fanout.power_gating else fanout.mesh
        for at, fanout in enumerate(architecture.levels[:position])
        if isinstance(fanout, Fanout)
    )
    return {
        "level": level,
        "tile_sizes": extents(workload.sizes, from_level(nest, position + 1)),
        "active_instances": active_instances(nest, position),
        "powered_instances": powered,
        "leakage_energy_pj": 0.0 if isinstance(level, Fanout) else cycles * level.leakage_pj_per_cycle * powered,
        "area_um2": None if level.area_um2 is None else level.area_um2 * architecture.instances(position),
    }


def _totals(
    architecture: Architecture, levels: Sequence[LevelCost], traffic: Accesses, cycles: float, busy_units: int
) -> Totals:
    dynamic = sum(level.dynamic_energy_pj for level in levels)
    energy = dynamic + sum(level.leakage_energy_pj for level in levels)
    return Totals(
        reads=traffic.outgoing,
        writes=traffic.incoming,
        dynamic_energy_pj=dynamic,
        energy_pj=energy,
        cycles=cycles,
        edp_pj_cycles=energy * cycles,
        utilisation=busy_units / architecture.mac_units,
        area_um2=architecture.area_um2,
    )
