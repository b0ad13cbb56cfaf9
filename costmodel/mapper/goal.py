"""What a search minimises, the best mapping that it has found, and the work that it may still do."""

import math
from typing import Literal, get_args

import attrs
import numpy as np

from ..evaluation import Evaluation
from .problem import Floats

Objective = Literal["edp", "energy", "latency"]
OBJECTIVES = get_args(Objective)

WORK_PER_EFFORT = 2e10
"""Each step of the search states its work, in units of roughly a nanosecond."""

TOLERANCE = 1e-10
"""Figures this close, relatively, count as equal. It is far above the rounding error of their sums."""


@attrs.frozen
class Goal:
    """An objective, among the mappings within two limits. Its score never falls as energy or cycles rise."""

    objective: Objective
    energy_below: float = math.inf
    most_cycles: float = math.inf

    def score(self, dynamic_energy: Floats, cycles: Floats, leakage: Floats | float = 0) -> Floats:
        """An infinite energy marks a dead end, whatever the objective."""
        with np.errstate(invalid="ignore"):
            energy = dynamic_energy + leakage * cycles
            score = energy * cycles if self.objective == "edp" else energy if self.objective == "energy" else cycles
        return np.where((energy < self.energy_below) & (cycles <= self.most_cycles), score, math.inf)

    def score_of(self, evaluation: Evaluation) -> float:
        return float(self.score(np.array(evaluation.totals.energy_pj), np.array(evaluation.totals.cycles)))

    def tie_break(self, best: Evaluation) -> "Goal | None":
        """The goal that chooses among the mappings as good as `best`, where the objective ignores a figure."""
        if self.objective == "latency":
            return Goal("energy", most_cycles=best.totals.cycles * (1 + TOLERANCE))
        if self.objective == "energy" or best.totals.energy_pj == 0:
            return Goal("latency", energy_below=math.nextafter(best.totals.energy_pj * (1 + TOLERANCE), math.inf))
        return None


@attrs.define
class Progress:
    """The state of one search. Work is counted, not timed, so that the result is the same on every machine."""

    goal: Goal
    work_left: float
    best: Evaluation | None = None
    cutoff: float = math.inf
    """Only a score below this improves on `best`."""
    least_skipped: float = math.inf
    """A lower bound on every mapping that was neither tried nor ruled out."""

    def offer(self, evaluation: Evaluation) -> None:
        score = self.goal.score_of(evaluation)
        if score < self.cutoff:
            self.best, self.cutoff = evaluation, score * (1 - TOLERANCE)

    def skip(self, bound: float) -> None:
        self.least_skipped = min(self.least_skipped, bound)

    def spend(self, work: float) -> None:
        self.work_left -= work

    @property
    def exhausted(self) -> bool:
        """Even a search of no effort goes on for a while if it has no mapping yet."""
        return self.work_left <= (0 if self.best else -WORK_PER_EFFORT / 8)
