"""A mapping: the loops of each level. And the options that say how it is counted."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs

from . import values
from .errors import CostModelError, InvalidMappingError


class Loop(NamedTuple):
    dim: str
    trips: int


def _loops(level: str, source: object) -> tuple[Loop, ...]:
    try:
        entries = values.pairs(source, f"the loops of {level}")
        return tuple(Loop(dim, values.count(trips, f"the trips of {dim} at {level}", 2**60)) for dim, trips in entries)
    except CostModelError as error:
        raise InvalidMappingError(str(error), level) from None


def _levels(source: dict[str, Any] | Iterable[tuple[str, Any]]) -> tuple[tuple[str, tuple[Loop, ...]], ...]:
    return tuple((level, _loops(level, loops)) for level, loops in values.pairs(source, "the mapping"))


@attrs.frozen
class Mapping:
    """Each level's loops, outermost first: `Mapping({"DRAM": [("N", 4), ("M", 2)], "Rows": [("M", 4)]})`."""

    levels: tuple[tuple[str, tuple[Loop, ...]], ...] = attrs.field(default=(), converter=_levels)

    def loops(self, level: str) -> tuple[Loop, ...]:
        """The loops of `level` that have more than one trip."""
        return tuple(loop for name, loops in self.levels if name == level for loop in loops if loop.trips > 1)

    def to_dict(self) -> dict[str, list[list[Any]]]:
        return {name: [list(loop) for loop in self.loops(name)] for name, _ in self.levels if self.loops(name)}


def _is_flag(_options: object, field: Any, value: object) -> None:
    try:
        values.flag(value, field.name)
    except CostModelError as error:
        raise CostModelError(str(error), field=field.name) from None


@attrs.frozen(kw_only=True)
class Options:
    """Conventions of the count. `free_drains` and `bounding_box` are Timeloop's."""

    read_initial_output: bool = attrs.field(default=False, validator=_is_flag)
    free_drains: bool = attrs.field(default=False, validator=_is_flag)
    bounding_box: bool = attrs.field(default=False, validator=_is_flag)
    allow_padding: bool = attrs.field(default=False, validator=_is_flag)


DEFAULT_OPTIONS = Options()
