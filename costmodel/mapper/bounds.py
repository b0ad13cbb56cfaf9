"""Lower bounds from compulsory traffic: every value that an instance uses must reach it once."""

import math

import numpy as np

from ..architecture import multicasts, reduces, shares_overlap
from ..nest import NestedLoop, footprint
from .goal import Goal
from .prices import DRAIN, FILL, READ, UPDATE, Prices
from .problem import Floats, Path, Problem, Subscript


def score_loads(goal: Goal, loads: Floats, least_cycles: Floats | float, leakage: Floats | float) -> Floats:
    """Scores `loads`, whose first axis is the dynamic energy and then the times of some ports.

    An infinite energy marks a dead end.
    """
    cycles = np.maximum(loads[1:].max(axis=0, initial=0), least_cycles)
    with np.errstate(invalid="ignore"):
        return np.where(loads[0] < math.inf, goal.score(loads[0] + leakage * cycles, cycles), math.inf)


def compulsory_loads(prices: Prices) -> Floats:
    """By plan and load: no mapping of the plan has less."""
    problem, plans = prices.problem, prices.plans
    steps = plans.steps.astype(float)
    padded = steps * plans.spatial.prod(axis=1)
    values = np.empty_like(prices.accesses_per_value)
    for number, path in enumerate(problem.paths):
        subscripts = problem.subscripts[path.operand]
        inside = plans.spatial[:, [at >= path.boundary for at in problem.meshes]].prod(axis=1, dtype=float)
        shared = plans.spatial[:, sharing_meshes(problem, path)].prod(axis=1, dtype=float)
        if path.to_macs:
            one = steps.prod(axis=1)
            group = one * _least_values(subscripts, shared, padded)
            first_visits = _most_values(subscripts, steps * shared, padded)
        else:
            one = _least_values(subscripts, steps * inside, padded)
            first_visits = group = _least_values(subscripts, steps * inside * shared, padded)
        values[:, number, READ] = np.maximum(group - first_visits, 0) if problem.starts_at_zero(path) else group
        values[:, number, UPDATE] = group
        values[:, number, FILL] = 0 if problem.starts_at_zero(path) else one
        values[:, number, DRAIN] = one
    loads = np.einsum("npa,pal->nl", values * prices.accesses_per_value, prices.per_access) * prices.shares
    loads[:, 0] += prices.mac_energy
    return loads


def sharing_meshes(problem: Problem, path: Path) -> list[bool]:
    """For each mesh, whether it feeds overlapping tiles of this link together."""
    levels = problem.architecture.levels
    return [path.parent < at < path.boundary and shares_overlap(levels[at]) for at in problem.meshes]


def _least_values(subscripts: tuple[Subscript, ...], counts: Floats, padded: Floats) -> Floats:
    """The fewest values that `counts` points of each axis can touch, however those are spaced."""
    total = np.ones(len(counts))
    for subscript in subscripts:
        own, whole = counts[:, subscript.axes], padded[:, subscript.axes]
        least = 1 + (own - 1).sum(axis=1)
        if len(subscript.axes) == 2:
            # Shifted copies of these points make up the whole index.
            least = np.maximum(least, _whole_span(subscript, whole) / (whole / own).prod(axis=1))
        total *= least
    return total


def _most_values(subscripts: tuple[Subscript, ...], counts: Floats, padded: Floats) -> Floats:
    total = np.ones(len(counts))
    for subscript in subscripts:
        reach = 1 + ((padded[:, subscript.axes] - 1) * subscript.coefficients).sum(axis=1)
        total *= np.minimum(counts[:, subscript.axes].prod(axis=1), reach)
    return total


def _whole_span(subscript: Subscript, sizes: Floats) -> Floats:
    a, b = (coefficient // math.gcd(*subscript.coefficients) for coefficient in subscript.coefficients)
    x, y = sizes.T
    return x * y - np.maximum(0, x - b) * np.maximum(0, y - a)


def bound_of_any_plan(prices: Prices, goal: Goal) -> float:
    """Holds for plans that were not listed too: it grants full meshes and perfect sharing at once."""
    workload, architecture = prices.problem.workload, prices.problem.architecture
    whole = [NestedLoop("", 0, dim, size, 1, False) for dim, size in workload.dims]
    accesses = np.zeros(prices.per_access.shape[:2])
    for number, path in enumerate(prices.problem.paths):
        tensor = footprint(workload.operands[path.operand], whole)
        between = [level for at, level in architecture.meshes.items() if path.parent < at < path.boundary]
        used = workload.macs if path.to_macs else tensor
        reads = max(tensor, used / math.prod(level.mesh for level in between if multicasts(level)))
        updates = max(tensor, used / math.prod(level.mesh for level in between if reduces(level)))
        fetched = not prices.problem.starts_at_zero(path)
        accesses[number] = [reads * fetched, updates, tensor * fetched, tensor]
    loads = np.einsum("pa,pal->l", accesses, prices.per_access)
    loads[0] += architecture.compute.mac_pj * workload.macs
    loads[1:] /= [architecture.instances(at) for at, _, _ in prices.ports]
    cycles = architecture.compute.cycles_per_mac * max(1, workload.macs / architecture.mac_units)
    return float(score_loads(goal, loads, cycles, 0))
