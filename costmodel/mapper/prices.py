"""Given a plan, energy and the time of each port are linear in the links' traffic. Here are the coefficients.

These sums are called loads. Load 0 is the dynamic energy, and the others are the ports' times.
"""

from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from ..evaluation import Evaluation
from .plans import Plans
from .problem import Floats, Problem

READ, UPDATE, FILL, DRAIN = range(4)


class Port(NamedTuple):
    position: int
    is_read: bool
    values_per_cycle: float


@attrs.frozen(eq=False)
class Prices:
    problem: Problem

    @cached_property
    def ports(self) -> list[Port]:
        """The ports that have a limit."""
        return [
            Port(at, is_read, rate)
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
                times = [(port[:2] == (at, is_read)) / port.values_per_cycle for port in self.ports]
                prices[number, action] = [energy, *times]
            if path.operand != "output":
                prices[number, [UPDATE, DRAIN]] = 0
            if self.problem.options.free_drains:
                prices[number, DRAIN] = 0
        return prices

    def accesses_per_value(self, plans: Plans) -> Floats:
        """By path, action and plan: the accesses for each value that one child, or one group of them, receives."""
        counts = np.empty((len(self.problem.paths), 4, len(plans)))
        for number, path in enumerate(self.problem.paths):
            counts[number] = plans.instances(path.boundary)
            counts[number, READ] /= plans.fed_together(path, reading=True)
            if path.operand == "output":
                counts[number, UPDATE] /= plans.fed_together(path, reading=False)
        return counts

    def sharers(self, plans: Plans) -> Floats:
        """By load and plan: what divides the load, since the instances of a port work side by side."""
        return np.array([plans.instances(0), *(plans.instances(port.position) for port in self.ports)])

    def rates(self, plan: Plans) -> Floats:
        """By path, action and load: what each value adds under a single plan."""
        return self.accesses_per_value(plan) * self.per_access / self.sharers(plan)[:, 0]

    def port_cycles(self, evaluation: Evaluation) -> dict[int, float]:
        """Each port's time under a mapping, by the number of its load."""
        cycles = {}
        for load, port in enumerate(self.ports, start=1):
            cost = evaluation.memories[self.problem.memories[port.position].name]
            values = cost.total.outgoing if port.is_read else cost.total.incoming
            cycles[load] = values / cost.active_instances / port.values_per_cycle
        return cycles
