"""An accelerator: memories and fanouts, outermost first, and then its MAC units."""

import difflib
import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, ClassVar

import attrs

from . import constraints, values
from .constraints import FactorConstraint, PerKind
from .errors import CostModelError
from .workload import OPERANDS

MAX_LEVELS = 32
MAX_INSTANCES = 2**60


def _field(read: Callable[[Any, str], Any], default: Any) -> Any:
    """A converter whose errors name the level and the field. None passes where it is the default."""

    def convert(value: object, level: Any, field: Any) -> object:
        if value is None and default is None:
            return None
        try:
            return read(value, f"{field.name} of {level.name}")
        except CostModelError as error:
            raise type(error)(str(error), level.name, field.name) from None

    return attrs.field(default=default, converter=attrs.Converter(convert, takes_self=True, takes_field=True))


def _operands(value: object, what: str) -> tuple[str, ...]:
    names = values.items(value, what)
    for name in names:
        if name not in OPERANDS:
            raise CostModelError(f"{what} may list input, weight and output, but not {name!r}")
    return tuple(operand for operand in OPERANDS if operand in names)


def _level_name(value: str) -> str:
    return values.name(value, "the name of a level")


_rate = partial(values.figure, least=1 / values.MAX_FIGURE)
_capacity = partial(values.count, most=2**100)
_dim_names = partial(constraints.per_kind, constraints.dim_names)
_factor_constraints = partial(constraints.per_kind, constraints.factor_constraints)


@attrs.frozen(kw_only=True)
class _Level:
    kind: ClassVar[str]

    name: str = attrs.field(kw_only=False, converter=_level_name)
    factor_constraints: PerKind[tuple[FactorConstraint, ...]] = _field(_factor_constraints, ())
    area_um2: float | None = _field(values.figure, None)

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = {"kind": self.kind}
        for key, value in attrs.asdict(self, recurse=False).items():
            if key == "factor_constraints":
                value = value.to_plain(lambda limits: {limit.dim: limit.to_dict() for limit in limits})
            elif isinstance(value, PerKind):
                value = value.to_plain(list)
            plain[key] = list(value) if isinstance(value, tuple) else value
        return plain


@attrs.frozen(kw_only=True)
class Memory(_Level):
    """A buffer. Its loops run in time. None is an unlimited capacity or bandwidth."""

    kind: ClassVar[str] = "memory"

    keeps: tuple[str, ...] = _field(_operands, OPERANDS)
    capacity_values: int | None = _field(_capacity, None)
    buffering: int = _field(values.count, 1)
    read_pj_per_value: float = _field(values.figure, 0.0)
    write_pj_per_value: float = _field(values.figure, 0.0)
    leakage_pj_per_cycle: float = _field(values.figure, 0.0)
    read_values_per_cycle: float | None = _field(_rate, None)
    write_values_per_cycle: float | None = _field(_rate, None)
    halo_after_stationary: bool = _field(values.flag, True)
    loop_order: PerKind[tuple[str, ...]] = _field(_dim_names, ())
    word_bits: int | None = _field(values.count, None)
    value_bits: int | None = _field(values.count, None)


@attrs.frozen(kw_only=True)
class _Mesh(_Level):
    mesh: int = _field(values.count, 1)
    dims: PerKind[tuple[str, ...]] = _field(_dim_names, ())


@attrs.frozen(kw_only=True)
class Fanout(_Mesh):
    """`mesh` copies of everything further in. Its loops run in space, over the `dims` that it lists."""

    kind: ClassVar[str] = "fanout"

    multicast: bool = _field(values.flag, False)
    reduction: bool = _field(values.flag, False)
    overlap_multicast: bool = _field(values.flag, False)
    power_gating: bool = _field(values.flag, False)


@attrs.frozen(kw_only=True)
class Compute(_Mesh):
    """The MAC units. With a `mesh` they are also a fanout that shares nothing."""

    kind: ClassVar[str] = "compute"

    mac_pj: float = _field(values.figure, 0.0)
    cycles_per_mac: float = _field(_rate, 1.0)
    leakage_pj_per_cycle: float = _field(values.figure, 0.0)


Level = Memory | Fanout | Compute
_CLASSES = {cls.kind: cls for cls in (Memory, Fanout, Compute)}


def multicasts(level: Level) -> bool:
    return isinstance(level, Fanout) and (level.multicast or level.overlap_multicast)


def reduces(level: Level) -> bool:
    return isinstance(level, Fanout) and (level.reduction or level.overlap_multicast)


def shares_overlap(level: Level) -> bool:
    return isinstance(level, Fanout) and level.overlap_multicast


def level_from_dict(data: dict[str, Any]) -> Level:
    """Builds a level from its `kind`, its `name` and its fields as plain lists and dictionaries."""
    fields = dict(data)
    kind, name = fields.pop("kind", None), fields.pop("name", None)
    if kind not in _CLASSES:
        raise CostModelError(f"the kind of {name} must be memory, fanout or compute, not {kind!r}", name, "kind")
    known = attrs.fields_dict(_CLASSES[kind])
    for key in fields:
        if key not in known:
            hints = [f"; did you mean {close}?" for close in difflib.get_close_matches(key, known, n=1)]
            raise CostModelError(f"a {kind} level has no attribute {key}{''.join(hints)}", name, key)
    return _CLASSES[kind](name, **fields)


def _levels(levels: Iterable[Level]) -> tuple[Level, ...]:
    return tuple(levels)


@attrs.frozen
class Architecture:
    """Levels, outermost first: a memory, any memories and fanouts, and one compute level."""

    levels: tuple[Level, ...] = attrs.field(converter=_levels)

    def __attrs_post_init__(self) -> None:
        if not 2 <= len(self.levels) <= MAX_LEVELS:
            raise CostModelError(f"an architecture needs from 2 to {MAX_LEVELS} levels, not {len(self.levels)}")
        first, last = self.levels[0], self.levels[-1]
        if not isinstance(first, Memory):
            raise CostModelError(f"the first level must be a memory, but {first.name} is not", first.name)
        if not isinstance(last, Compute):
            raise CostModelError(f"the last level must be a compute level, but {last.name} is not", last.name)
        seen = set()
        for level in self.levels:
            if level.name in seen:
                raise CostModelError(f"two levels are named {level.name}", level.name)
            if isinstance(level, Compute) and level is not last:
                raise CostModelError(f"only the last level may compute, but {level.name} does", level.name)
            seen.add(level.name)
        for operand in OPERANDS:
            if not self.keepers(operand):
                raise CostModelError(f"no memory keeps the {operand}", first.name, "keeps")
        if self.mac_units > MAX_INSTANCES:
            raise CostModelError(f"an architecture may have at most {MAX_INSTANCES:.1e} MAC units")

    @cached_property
    def memories(self) -> dict[int, Memory]:
        """The memories by their position among the levels."""
        return {at: level for at, level in enumerate(self.levels) if isinstance(level, Memory)}

    @cached_property
    def meshes(self) -> dict[int, Fanout | Compute]:
        """The fanouts and the compute level by their position."""
        return {at: level for at, level in enumerate(self.levels) if not isinstance(level, Memory)}

    @property
    def compute(self) -> Compute:
        last = self.levels[-1]
        assert isinstance(last, Compute)
        return last

    @property
    def mac_units(self) -> int:
        return math.prod(level.mesh for level in self.meshes.values())

    @property
    def area_um2(self) -> float | None:
        """Of all instances, or None if any level's is unknown."""
        areas = [it.area_um2 * self.instances(at) for at, it in enumerate(self.levels) if it.area_um2 is not None]
        return sum(areas) if len(areas) == len(self.levels) else None

    def instances(self, position: int) -> int:
        """How many copies of the level at `position` are built."""
        return math.prod(level.mesh for at, level in self.meshes.items() if at < position)

    def keepers(self, operand: str) -> list[int]:
        """The positions of the memories that keep `operand`, outermost first."""
        return [at for at, memory in self.memories.items() if operand in memory.keeps]

    def links(self) -> list[tuple[str, int, int]]:
        """Every (operand, parent, child). The child is the next keeper inward, or else the compute level."""
        return [
            (operand, parent, child)
            for operand in OPERANDS
            for chain in [[*self.keepers(operand), len(self.levels) - 1]]
            for parent, child in zip(chain, chain[1:], strict=False)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"levels": [level.to_dict() for level in self.levels]}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Architecture":
        return cls(level_from_dict(level) for level in data["levels"])
