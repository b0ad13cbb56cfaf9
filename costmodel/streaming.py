"""The cost of work that has no reuse to map: its values stream between main memory and the MAC units."""

import math
from collections.abc import Iterable, Mapping

import attrs

from .architecture import Architecture, Compute, Memory


@attrs.frozen
class Work:
    """Operations by kind, and the values that they read from and write to main memory."""

    operations: Mapping[str, int] = attrs.Factory(dict)
    reads: int = 0
    writes: int = 0
    bytes: int | None = None

    def __bool__(self) -> bool:
        return bool(self.reads or self.writes or any(self.operations.values()))


def total_work(parts: Iterable[tuple[Work, int]]) -> Work:
    """The sum of some works, each done a number of times. Its bytes are known if those of all its traffic are."""
    operations: dict[str, int] = {}
    reads, writes, size = 0, 0, 0
    for work, times in parts:
        for kind, count in work.operations.items():
            operations[kind] = operations.get(kind, 0) + count * times
        reads += work.reads * times
        writes += work.writes * times
        if work.reads or work.writes:
            size = None if size is None or work.bytes is None else size + work.bytes * times
    return Work(operations, reads, writes, size)


@attrs.frozen
class Share:
    """One level's part in a cost. `cycles` is how long its busier port, or its MAC units, are at work."""

    energy_pj: float
    cycles: float
    reads: int = 0
    writes: int = 0


def port_cycles(memory: Memory, reads: int, writes: int, instances: int) -> float:
    rates = memory.read_values_per_cycle or math.inf, memory.write_values_per_cycle or math.inf
    return max(reads / rates[0], writes / rates[1]) / instances


def stream(work: Work, architecture: Architecture, macs_per_operation: Mapping[str, float]) -> dict[str, Share]:
    """The share of each memory and of the MAC units, with the work spread over all instances.

    A value that is read passes once through each memory that keeps inputs, and one that is written through each
    that keeps outputs. An operation costs one MAC, unless `macs_per_operation` says otherwise for its kind.
    """
    inward, outward = architecture.keepers("input"), architecture.keepers("output")
    dynamic: dict[int, Share] = {}
    for at, memory in architecture.memories.items():
        reads = work.reads * (at in inward) + work.writes * (at in outward[1:])
        writes = work.reads * (at in inward[1:]) + work.writes * (at in outward)
        energy = reads * memory.read_pj_per_value + writes * memory.write_pj_per_value
        dynamic[at] = Share(energy, port_cycles(memory, reads, writes, architecture.instances(at)), reads, writes)
    macs = sum(count * macs_per_operation.get(kind, 1) for kind, count in work.operations.items())
    units = architecture.compute
    dynamic[len(architecture.levels) - 1] = Share(
        macs * units.mac_pj, macs * units.cycles_per_mac / architecture.mac_units
    )

    cycles, shares = max(share.cycles for share in dynamic.values()), {}
    for at, level in enumerate(architecture.levels):
        if isinstance(level, Memory | Compute):
            leakage = cycles * level.leakage_pj_per_cycle * architecture.instances(at)
            shares[level.name] = attrs.evolve(dynamic[at], energy_pj=dynamic[at].energy_pj + leakage)
    return shares
