"""Finds the best temporal loops for one plan, or proves that none beat the best mapping so far."""

from functools import cached_property

import attrs

from ..evaluation import evaluate
from .bounds import score_loads
from .charges import Charges, fixed_loads
from .goal import Progress
from .lattice import Lattice, Region
from .modes import Mode, Modes
from .pins import Pins, list_pinnings
from .prices import Prices
from .problem import Floats
from .tables import Tables
from .walk import Walk

_MAX_TABLE_POINTS = 2**23
_VISIT_WORK = 500_000


@attrs.frozen(eq=False)
class Visit:
    prices: Prices
    plan: int
    least_cycles: float
    bound: float
    tracked: list[int]
    """The loads that get tables, shared by all visits. A port joins when it first slows a mapping down."""
    progress: Progress

    def run(self, graphs: Modes) -> None:
        layout = self._lay_out(graphs)
        if layout is None:
            return
        lattice, regions, modes = layout
        pinnings, all_listed = list_pinnings(lattice, regions)
        if lattice.is_thinned or not all_listed:
            self.progress.skip(self.bound)

        fixed = [self._fixed_loads(lattice, pins) for pins in pinnings]
        bounds = [self.bound] * len(pinnings)
        if len(pinnings) > 1:
            least = self._tables(lattice, regions, modes, pinnings).least
            bounds = [max(self.bound, float(self._score(loads[self.tracked] + least))) for loads in fixed]
        for bound, number in sorted(zip(bounds, range(len(bounds)), strict=True)):
            if bound >= self.progress.cutoff:
                break
            if self.progress.exhausted and self.progress.best:
                self.progress.skip(bound)
                break
            while not self._settle(self._tables(lattice, regions, modes, [pinnings[number]]), fixed[number]):
                pass

    def _lay_out(self, graphs: Modes) -> tuple[Lattice, dict[int, Region], list[Mode]] | None:
        """The plan's lattice, thinned if its tables would not fit in memory. None if there is nothing to search."""
        problem, plans = self.prices.problem, self.prices.plans
        spatial = dict(zip(problem.meshes, plans.spatial[self.plan].tolist(), strict=True))
        lattice = Lattice(problem, spatial, plans.steps[self.plan].tolist(), _MAX_TABLE_POINTS // 8)
        self.progress.spend(_VISIT_WORK)
        if lattice.regions is None:
            return None
        movable = {
            at: tuple(
                a for a, axis in enumerate(region.axes) if len(axis.extents) > 1 and problem.trips[at][a].most > 1
            )
            for at, region in lattice.regions.items()
        }
        modes = graphs.reachable(movable)
        while modes and lattice.regions:
            points = sum(lattice.regions[mode.state.position].fits.size for mode in modes)
            if points <= _MAX_TABLE_POINTS:
                return lattice, lattice.regions, modes
            thinner = attrs.evolve(lattice, most_points=lattice.regions[0].fits.size * _MAX_TABLE_POINTS // points)
            if thinner.extents == lattice.extents:
                break
            lattice = thinner
        self.progress.spend(_MAX_TABLE_POINTS * 10)
        self.progress.skip(self.bound)
        return None

    def _settle(self, tables: Tables, fixed: Floats) -> bool:
        """Walks the tables to the end, or until a port without a table turns out to matter."""
        problem = self.prices.problem
        for mapping in Walk(tables, self._score, self.progress).mappings(fixed[self.tracked]):
            evaluation = evaluate(problem.workload, problem.architecture, mapping, problem.options)
            self.progress.spend(_VISIT_WORK)
            self.progress.offer(evaluation)
            port = self.prices.slowest_port(evaluation)
            if (
                port is not None
                and port not in self.tracked
                and evaluation.totals.cycles > self.least_cycles * (1 + 1e-12)
            ):
                self.tracked.append(port)
                return False
        return True

    def _tables(self, lattice: Lattice, regions: dict[int, Region], modes: list[Mode], pinnings: list[Pins]) -> Tables:
        tables = Tables(Charges(lattice, self._rates[..., self.tracked], pinnings), regions, modes)
        self.progress.spend(tables.work)
        return tables

    def _fixed_loads(self, lattice: Lattice, pins: Pins) -> Floats:
        self.progress.spend(_VISIT_WORK / 2)
        loads = fixed_loads(lattice, self._rates, pins)
        loads[0] += self.prices.mac_energy[self.plan]
        return loads

    def _score(self, loads: Floats) -> Floats:
        return score_loads(self.progress.goal, loads, self.least_cycles, self.prices.leakage[self.plan])

    @cached_property
    def _rates(self) -> Floats:
        return self.prices.rates(self.plan)
