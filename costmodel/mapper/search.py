"""Branch and bound over the plans, in the order of their compulsory bounds."""

import math
from itertools import groupby
from typing import Any

import attrs
import numpy as np

from .. import values
from ..architecture import Architecture, Fanout, multicasts, reduces, shares_overlap
from ..errors import CostModelError
from ..evaluation import Evaluation, evaluate
from ..mapping import DEFAULT_OPTIONS, Mapping, Options
from ..workload import Workload
from .blame import plain_mapping, refuse_contradictions
from .bounds import bound_of_any_plan, compulsory_loads, score_loads
from .goal import OBJECTIVES, Goal, Objective, Progress
from .modes import Modes
from .plans import list_plans
from .prices import Prices
from .problem import Problem, pose
from .visit import Visit

_WORK_PER_EFFORT = 1e10


@attrs.frozen(kw_only=True)
class SearchResult:
    """No mapping of the map space scores below `lower_bound`. If `optimal`, that is this mapping's `score`."""

    evaluation: Evaluation
    objective: Objective
    score: float
    lower_bound: float
    optimal: bool

    @property
    def mapping(self) -> Mapping:
        return self.evaluation.mapping

    @property
    def options(self) -> Options:
        """The options that were given, with `allow_padding` if the mapping needs it."""
        return self.evaluation.options

    def to_dict(self) -> dict[str, Any]:
        proof = {"objective": self.objective, "optimal": self.optimal, "lower_bound": self.lower_bound}
        return proof | self.evaluation.to_dict()


def search(
    workload: Workload,
    architecture: Architecture,
    options: Options = DEFAULT_OPTIONS,
    *,
    objective: Objective = "edp",
    fixed: Mapping | None = None,
    effort: float = 1.0,
    padding: bool = True,
) -> SearchResult:
    """Finds the mapping of least `objective` that keeps the levels which `fixed` names as they are.

    `effort` scales the work after which the search settles for a bound. Raises `NoValidMappingError`.
    """
    if objective not in OBJECTIVES:
        raise CostModelError(f"the objective must be edp, energy or latency, not {objective!r}", field="objective")
    work = _WORK_PER_EFFORT * values.figure(effort, "the effort")
    problem = pose(workload, architecture, options, fixed or Mapping(), padding)
    refuse_contradictions(problem)

    goal = Goal(objective)
    progress = Progress(goal, work)
    space = _Space(Prices(problem, list_plans(problem, widened=False)), Modes(problem))
    space.explore(progress)
    if progress.best is None and progress.least_skipped == math.inf:
        space = _Space(Prices(problem, list_plans(problem, widened=True)), space.graphs)
        space.explore(progress)
    best = progress.best or evaluate(workload, architecture, plain_mapping(problem), problem.options)
    progress.offer(best)

    if (second := goal.tie_break(best)) and not progress.exhausted:
        among_equals = Progress(second, min(progress.work_left, work / 10))
        among_equals.offer(best)
        space.explore(among_equals)
        best = among_equals.best or best

    score, optimal = goal.score_of(best), progress.least_skipped >= progress.cutoff
    options = attrs.evolve(options, allow_padding=options.allow_padding or bool(best.padding))
    return SearchResult(
        evaluation=attrs.evolve(best, options=options),
        objective=objective,
        score=score,
        lower_bound=score if optimal else progress.least_skipped,
        optimal=optimal,
    )


@attrs.frozen(eq=False)
class _Space:
    prices: Prices
    graphs: Modes

    def explore(self, progress: Progress) -> None:
        prices = self.prices
        if not prices.plans.complete:
            progress.skip(bound_of_any_plan(prices, progress.goal))
        loads = compulsory_loads(prices).T
        least_cycles = np.maximum(prices.compute_cycles, loads[1:].max(axis=0, initial=0))
        bounds = score_loads(progress.goal, loads, least_cycles, prices.leakage)
        tracked, seen, banks = [0], set(), _banks(prices.problem)
        for plan in np.lexsort([prices.compute_cycles, loads[0], bounds]).tolist():
            bound = float(bounds[plan])
            if bound >= progress.cutoff:
                return
            # Even a search of no effort goes on for a while if it has no mapping yet.
            if progress.exhausted and (progress.best or progress.work_left < -_WORK_PER_EFFORT / 4):
                progress.skip(bound)
                return
            spatial = prices.plans.spatial[plan]
            signature = prices.plans.steps[plan].tobytes(), *(spatial[bank].prod(axis=0).tobytes() for bank in banks)
            if signature not in seen:
                seen.add(signature)
                Visit(prices, plan, float(least_cycles[plan]), bound, tracked, progress).run(self.graphs)


def _banks(problem: Problem) -> list[list[int]]:
    """Runs of neighbouring meshes that behave alike. Within one, only each dimension's product of trips matters."""

    def behaviour(mesh: int) -> tuple[int | bool, ...]:
        level = problem.architecture.levels[problem.meshes[mesh]]
        gated = isinstance(level, Fanout) and level.power_gating
        return problem.meshes[mesh] - mesh, multicasts(level), reduces(level), shares_overlap(level), gated

    return [list(run) for _, run in groupby(range(len(problem.meshes)), key=behaviour)]
