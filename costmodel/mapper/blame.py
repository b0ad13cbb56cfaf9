"""Why a problem has no valid mapping, and a plain mapping for one that has."""

import math

from ..architecture import Memory
from ..errors import InvalidMappingError, NoValidMappingError
from ..mapping import Mapping
from ..nest import flatten
from ..rules import TripRange
from ..validity import check_capacities, check_level
from ..values import MAX_COUNT
from .problem import Problem, fill_outermost_first


def refuse_contradictions(problem: Problem) -> None:
    """Raises if the loops that the constraints force already break a rule, or if no loops can cover a dimension."""
    forced = _mapping(problem, [[allowed.least for allowed in ranges] for ranges in problem.trips])
    try:
        for level, rules in zip(problem.architecture.levels, problem.rules, strict=True):
            check_level(problem.workload, level, rules, forced.loops(level.name))
        _check_capacities(problem, forced)
    except InvalidMappingError as error:
        loops = "with only the loops that are fixed or constrained" if forced.levels else "with tiles of one value"
        raise NoValidMappingError(f"no valid mapping: {loops}, {error}", error.level, error.field) from None
    for axis, (dim, size) in enumerate(zip(problem.dims, problem.sizes, strict=True)):
        ranges = [trips[axis] for trips in problem.trips]
        if math.prod(allowed.most for allowed in ranges) < size:
            raise _uncovered(problem, axis, ranges)
        if math.prod(allowed.least for allowed in ranges) > 2 * MAX_COUNT:
            raise InvalidMappingError(f"the fixed loops of {dim} cover more than {2 * MAX_COUNT} points")


def plain_mapping(problem: Problem) -> Mapping:
    """Puts each loop as far out as it may go. Raises, with the rule that this breaks, if that is not valid."""
    room = {
        at: level.mesh // math.prod(allowed.least for allowed in problem.trips[at])
        for at, level in problem.architecture.meshes.items()
    }
    columns = []
    for axis, size in enumerate(problem.sizes):
        ranges = [trips[axis] for trips in problem.trips]
        in_time_alone = (
            math.prod(ranges[at].most if at in problem.memories else ranges[at].least for at in range(len(ranges)))
            >= size
        )
        for at, spare in room.items():
            ranges[at] = TripRange(
                ranges[at].least, min(ranges[at].most, ranges[at].least * (1 if in_time_alone else spare))
            )
        columns.append(fill_outermost_first(size, ranges))
        covered = math.prod(columns[-1])
        if covered < size:
            raise _uncovered(problem, axis, ranges)
        if covered > size and not problem.may_pad:
            raise _unpadded(problem, axis, ranges)
        room = {at: spare * ranges[at].least // columns[-1][at] for at, spare in room.items()}
    mapping = _mapping(problem, [[column[at] for column in columns] for at in range(len(problem.trips))])
    try:
        _check_capacities(problem, mapping)
    except InvalidMappingError as error:
        message = f"no valid mapping: with every loop as far out as the constraints allow, {error}"
        raise NoValidMappingError(message, error.level, error.field) from None
    return mapping


def _mapping(problem: Problem, trips: list[list[int]]) -> Mapping:
    loops = {}
    for at, counts in enumerate(trips):
        looping = {dim: count for dim, count in zip(problem.dims, counts, strict=True) if count > 1}
        loops[at] = {dim: looping[dim] for dim in problem.rules[at].order.arrange(list(looping))}
    return problem.mapping(loops)


def _check_capacities(problem: Problem, mapping: Mapping) -> None:
    check_capacities(problem.workload, problem.architecture, flatten(problem.architecture, mapping), problem.options)


def _uncovered(problem: Problem, axis: int, ranges: list[TripRange]) -> NoValidMappingError:
    levels = problem.architecture.levels
    limits = [
        f"{allowed.most} at {level.name}"
        for level, allowed in zip(levels, ranges, strict=True)
        if isinstance(level, Memory) or allowed.most > 1
    ]
    message = (
        f"no valid mapping: {problem.dims[axis]} has {problem.sizes[axis]} points, but its loops can cover only "
        f"{math.prod(allowed.most for allowed in ranges)} (at most {', '.join(limits)})"
    )
    return NoValidMappingError(message, levels[0].name, "factor_constraints")


def _unpadded(problem: Problem, axis: int, ranges: list[TripRange]) -> NoValidMappingError:
    limits = {
        level.name: allowed
        for level, allowed in zip(problem.architecture.levels, ranges, strict=True)
        if allowed.least > 1 or (isinstance(level, Memory) and allowed.most < math.inf)
    }
    listed = ", ".join(f"{allowed} at {name}" for name, allowed in limits.items())
    message = f"no valid mapping without padding: {problem.dims[axis]} has {problem.sizes[axis]} points, and {listed}"
    return NoValidMappingError(message, next(iter(limits), None), "factor_constraints")
