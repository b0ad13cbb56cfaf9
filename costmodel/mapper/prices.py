"""Given a plan, energy and the time of each port are linear in the links' traffic. Here are the coefficients.

Energy and the ports' times are called loads. Load 0 is the dynamic energy.
"""

import math
from functools import cached_property

import attrs
import numpy as np

from ..architecture import Fanout, multicasts, reduces, shares_overlap
from ..evaluation import Evaluation
from .plans import Plans
from .problem import Floats, Path, Problem

READ, UPDATE, FILL, DRAIN = range(4)


@attrs.frozen(eq=False)
class Prices:
    problem: Problem
    plans: Plans

    @cached_property
    def ports(self) -> list[tuple[int, bool, float]]:
        """(position, whether it is the read port, values per cycle) of each port that has a limit."""
        return [
            (at, is_read, rate)
            for at, memory in self.problem.memories.items()
            for is_read, rate in ((True, memory.read_values_per_cycle), (False, memory.write_values_per_cycle))
            if rate is not None
        ]

    @cached_property
    def per_access(self) -> Floats:
        """By path, action and load: what one access adds, if its memory has one instance."""
        prices = np.zeros((len(self.problem.paths), 4, 1 + len(self.ports)))
        for number, path in enumerate(self.problem.paths):
            sites = {READ: (path.parent, True), UPDATE: (path.parent, False)}
            if not path.to_macs:
                sites |= {FILL: (path.child, False), DRAIN: (path.child, True)}
            for action, (at, is_read) in sites.items():
                memory = self.problem.memories[at]
                energy = memory.read_pj_per_value if is_read else memory.write_pj_per_value
                times = [(port[:2] == (at, is_read)) / port[2] for port in self.ports]
                prices[number, action] = [energy, *times]
            if path.operand != "output":
                prices[number, [UPDATE, DRAIN]] = 0
            if self.problem.options.free_drains:
                prices[number, DRAIN] = 0
        return prices

    @cached_property
    def accesses_per_value(self) -> Floats:
        """By plan, path and action: the accesses for each value that one child, or one group of them, receives."""
        counts = np.empty((len(self.plans.steps), len(self.problem.paths), 4))
        for number, path in enumerate(self.problem.paths):
            everywhere = self.instances(path.boundary)
            counts[:, number, READ] = everywhere / self._fed_together(path, reading=True)
            counts[:, number, UPDATE] = everywhere / self._fed_together(path, reading=False)
            counts[:, number, FILL] = counts[:, number, DRAIN] = everywhere
        return counts

    @cached_property
    def shares(self) -> Floats:
        """By plan and load: the part that counts, since the instances of a port work side by side."""
        return 1 / np.column_stack([self.instances(0), *(self.instances(at) for at, _, _ in self.ports)])

    @cached_property
    def compute_cycles(self) -> Floats:
        return self.problem.architecture.compute.cycles_per_mac * self.plans.steps.prod(axis=1, dtype=float)

    @cached_property
    def mac_energy(self) -> Floats:
        macs = self.plans.steps.prod(axis=1, dtype=float) * self._widths.prod(axis=1)
        return self.problem.architecture.compute.mac_pj * macs

    @cached_property
    def leakage(self) -> Floats:
        """By plan, in pJ per cycle."""
        powered, leakage = np.ones(len(self.plans.steps)), np.zeros(len(self.plans.steps))
        for at, level in enumerate(self.problem.architecture.levels):
            if isinstance(level, Fanout):
                powered = powered * (
                    self._widths[:, self.problem.meshes.index(at)] if level.power_gating else level.mesh
                )
            else:
                leakage += level.leakage_pj_per_cycle * powered
        return leakage

    def instances(self, position: int) -> Floats:
        """By plan: the active instances of the level at `position`."""
        return self._widths[:, : sum(at < position for at in self.problem.meshes)].prod(axis=1)

    def rates(self, plan: int) -> Floats:
        """By path, action and load: what each value adds."""
        return self.accesses_per_value[plan, :, :, None] * self.per_access * self.shares[plan]

    def slowest_port(self, evaluation: Evaluation) -> int | None:
        """The load of the port that takes longest."""
        times = []
        for at, is_read, rate in self.ports:
            cost = evaluation.memories[self.problem.memories[at].name]
            times.append((cost.total.outgoing if is_read else cost.total.incoming) / cost.active_instances / rate)
        return 1 + times.index(max(times)) if max(times, default=-math.inf) > evaluation.compute_cycles else None

    @cached_property
    def _widths(self) -> Floats:
        return self.plans.spatial.prod(axis=2, dtype=float)

    def _fed_together(self, path: Path, reading: bool) -> Floats:
        """By plan: how many children one access of the parent serves."""
        together = np.ones(len(self.plans.steps))
        for mesh, at in enumerate(self.problem.meshes):
            level = self.problem.architecture.levels[at]
            if path.parent < at < path.boundary and (multicasts(level) if reading else reduces(level)):
                apart = () if shares_overlap(level) else self.problem.relevant[path.operand]
                axes = [axis for axis in range(len(self.problem.dims)) if axis not in apart]
                together *= self.plans.spatial[:, mesh, axes].prod(axis=1)
        return together
