"""The mapper's two claims, optimal or bounded, judged by scoring every mapping of small random problems."""

import math
import random

import pytest

from stair.costmodel import Mapping, NoValidMappingError, evaluate, search

from .exhaustive import FIGURES, any_padding, in_map_space, unpadded, valid_evaluations
from .problems import (
    random_architecture,
    random_options,
    random_sliding_problem,
    random_starved_problem,
    random_workload,
)


def random_problem(seed, most_macs=100):
    rng = random.Random(seed)
    workload = random_workload(rng, most_macs)
    return workload, random_architecture(rng, workload.sizes), random_options(rng)


def least(evaluations, objective):
    return min(getattr(evaluation.totals, FIGURES[objective]) for evaluation in evaluations)


def assert_proven(result, problem, best):
    workload, architecture, _ = problem
    assert result.optimal
    assert result.score == result.lower_bound <= best * (1 + 1e-9)
    assert result.score == least([result.evaluation], result.objective)
    assert evaluate(workload, architecture, result.mapping, result.options) == result.evaluation


@pytest.mark.parametrize("seed", range(100))
def test_every_objective_is_optimal_or_bounded(seed):
    problem = random_problem(seed)
    space = list(valid_evaluations(*problem, in_map_space)) or list(valid_evaluations(*problem, any_padding))
    if not space:
        with pytest.raises(NoValidMappingError):
            search(*problem)
        return
    for objective in FIGURES:
        best = least(space, objective)
        assert_proven(search(*problem, objective=objective), problem, best)
        hasty = search(*problem, objective=objective, effort=0)
        assert hasty.lower_bound <= best * (1 + 1e-9)
        assert not hasty.optimal or hasty.score <= best * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(500, 530))
def test_more_effort_tries_every_padding_of_short_dimensions(seed):
    problem = random_problem(seed, most_macs=40)
    if space := list(valid_evaluations(*problem, any_padding)):
        assert_proven(search(*problem, effort=100), problem, least(space, "edp"))
    else:
        with pytest.raises(NoValidMappingError):
            search(*problem)


@pytest.mark.parametrize("seed", range(1000, 1040))
def test_without_padding_the_quickest_mapping_of_least_energy(seed):
    problem = random_problem(seed)
    space = list(valid_evaluations(*problem, unpadded))
    if space:
        result = search(*problem, objective="latency", padding=False)
        assert_proven(result, problem, least(space, "latency"))
        assert not result.evaluation.padding
        quickest = [found for found in space if math.isclose(found.totals.cycles, result.score, rel_tol=1e-10)]
        assert result.evaluation.totals.energy_pj == pytest.approx(least(quickest, "energy"), rel=1e-9)
    else:
        with pytest.raises(NoValidMappingError):
            search(*problem, padding=False)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("generate", [random_sliding_problem, random_starved_problem])
def test_the_hardest_features(generate, seed):
    problem = generate(random.Random(seed))
    best = least(valid_evaluations(*problem, unpadded), "edp")

    assert_proven(search(*problem, padding=False), problem, best)


@pytest.mark.parametrize("seed", range(2000, 2060))
def test_around_a_partial_mapping(seed):
    rng = random.Random(seed)
    while not (starts := list(valid_evaluations(*(problem := random_problem(rng.random())), unpadded))):
        pass
    start = rng.choice(starts).mapping
    fixed = Mapping(rng.sample(start.levels, rng.randint(1, 2)))

    result = search(*problem, fixed=fixed)

    assert_proven(result, problem, least(valid_evaluations(*problem, in_map_space, fixed), "edp"))
    assert all(result.mapping.loops(level) == loops for level, loops in fixed.levels)
