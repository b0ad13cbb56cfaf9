"""The outer half of the map space: each plan fixes the spatial loops and the padded size of every dimension."""

import math
from bisect import bisect_left
from functools import cache
from typing import NamedTuple

import attrs
import numpy as np

from ..rules import TripRange
from .problem import Ints, Problem, ceil_div, fill_outermost_first

MAX_PLANS = 2**17
_MAX_SPLITS = 2**13
_MAX_PAIRS = 2**23
_MAX_WIDENING = 256


@attrs.frozen(eq=False)
class Plans:
    spatial: Ints
    """Trips, by plan, mesh and axis."""
    steps: Ints
    """The product of the temporal trips, by plan and axis."""
    complete: bool
    """False if there were too many plans to list."""


class Split(NamedTuple):
    """One dimension's trips at each mesh, and the product of its temporal trips."""

    spatial: tuple[int, ...]
    steps: int


def list_plans(problem: Problem, widened: bool) -> Plans:
    """Joins one split of each dimension in every way that the meshes can hold."""
    meshes = np.array([level.mesh for level in problem.architecture.meshes.values()])
    room = meshes[None, :]
    spatial = np.ones((1, len(meshes), 0), dtype=np.int64)
    steps = np.ones((1, 0), dtype=np.int64)
    complete = True
    for axis in range(len(problem.dims)):
        splits, all_listed = _splits(problem, axis, widened)
        trips = np.array([split.spatial for split in splits], dtype=np.int64).reshape(-1, len(meshes))
        counts = np.array([split.steps for split in splits], dtype=np.int64)

        kept = _most_promising(problem, axis, room, steps, _MAX_PAIRS // max(1, len(splits)))
        rows, columns = np.nonzero(np.all(trips[None] <= room[kept, None], axis=2))
        complete &= all_listed and len(kept) == len(room) and len(rows) <= MAX_PLANS
        rows = kept[rows]
        room, steps = room[rows] // trips[columns], np.column_stack([steps[rows], counts[columns]])

        kept = _most_promising(problem, axis + 1, room, steps, MAX_PLANS)
        room, steps = room[kept], steps[kept]
        spatial = np.concatenate([spatial[rows[kept]], trips[columns[kept], :, None]], axis=2)
    return Plans(spatial, steps, complete)


def _most_promising(problem: Problem, next_axis: int, room: Ints, steps: Ints, count: int) -> Ints:
    """The `count` unfinished plans that could take the fewest steps, if the later axes fill the meshes."""
    if len(room) <= count:
        return np.arange(len(room))
    usable = [min(math.prod(trips.most for trips in problem.trips[at][next_axis:]), 1e18) for at in problem.meshes]
    return np.argsort(steps.prod(axis=1, dtype=float) / np.minimum(room, usable).prod(axis=1), kind="stable")[:count]


def _splits(problem: Problem, axis: int, widened: bool) -> tuple[list[Split], bool]:
    """The splits in which no spatial loop has a trip to spare, and whether those are all of them."""
    size = problem.sizes[axis]
    in_space = [problem.trips[at][axis] for at in problem.meshes]
    in_time = [problem.trips[at][axis] for at in problem.memories]
    forced = math.prod(trips.least for trips in in_time if trips.least == trips.most)

    unrollings: list[tuple[int, ...]] = [()]
    complete = True
    for at, allowed in enumerate(in_space):
        share = _MAX_SPLITS // len(unrollings)
        sample = max(1, int(share ** (1 / sum(trips.most > 1 for trips in in_space[at:]) if allowed.most > 1 else 1)))
        longer = []
        for outer in unrollings:
            useful, all_listed = _useful_trips(ceil_div(size, forced * math.prod(outer)), allowed, share, sample)
            longer += [(*outer, trips) for trips in useful]
            complete &= all_listed
        unrollings = longer

    splits = []
    for spatial in unrollings:
        width = math.prod(spatial)
        narrower = [
            width - width // trips for trips, (least, _) in zip(spatial, in_space, strict=True) if trips > least
        ]
        counts, all_listed = _step_counts(ceil_div(size, width), forced, in_time, widened)
        complete &= all_listed
        for steps in counts:
            if max(narrower, default=0) * steps < size and (problem.padding or width * steps == size):
                splits.append(Split(spatial, steps))
    return splits, complete


def _useful_trips(needed: int, allowed: TripRange, limit: int, sample: int) -> tuple[list[int], bool]:
    """The trips that leave less of `needed` than one trip fewer would. Past `limit` of them, only a sample."""
    most = max(allowed.least, int(min(allowed.most, needed)))
    useful = [allowed.least]
    while useful[-1] < most and len(useful) <= limit:
        following = ceil_div(needed, ceil_div(needed, useful[-1]) - 1)
        if following > most:
            break
        useful.append(following)
    if len(useful) <= limit:
        return useful, True
    spaced = np.geomspace(allowed.least, most, sample).round().astype(np.int64).tolist()
    return sorted({max(allowed.least, ceil_div(needed, ceil_div(needed, trips))) for trips in spaced}), False


def _step_counts(needed: int, forced: int, in_time: list[TripRange], widened: bool) -> tuple[list[int], bool]:
    """The products of temporal trips to try, where they must reach `needed`."""
    fewest = max(ceil_div(needed, forced), math.prod(trips.least for trips in in_time) // forced)
    counts = {forced * fewest, forced * _next_smooth(fewest), math.prod(fill_outermost_first(needed, in_time))}
    complete = True
    if widened and any(trips.least != trips.most and trips != TripRange() for trips in in_time):
        # A valid mapping that covers twice the size stays valid with one trip fewer.
        counts.update(forced * count for count in range(fewest, min(2 * fewest, fewest + _MAX_WIDENING)))
        complete = fewest <= _MAX_WIDENING
    most = math.prod(trips.most for trips in in_time)
    return sorted(count for count in counts if needed <= count <= most), complete


def _next_smooth(number: int) -> int:
    """The least number from `number` up that has no prime factor above 7."""
    smooth = _smooth_numbers(number.bit_length())
    return smooth[bisect_left(smooth, number)]


@cache
def _smooth_numbers(bits: int) -> list[int]:
    numbers = [1]
    for prime in (2, 3, 5, 7):
        for number in numbers:
            if number * prime <= 2**bits:
                numbers.append(number * prime)
    return sorted(numbers)
