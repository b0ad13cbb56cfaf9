"""The constraints that a level puts on its loops, as they are written."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, get_args

import attrs

from . import values
from .errors import CostModelError, LimitError
from .workload import Kind

T = TypeVar("T")

BLANK = "_"
KINDS = get_args(Kind)
MAX_LISTED_DIMS = 64


@attrs.frozen
class PerKind(Generic[T]):
    """One value for products and one for convolutions."""

    product: T
    convolution: T

    def of(self, kind: Kind) -> T:
        return self.product if kind == "product" else self.convolution

    def to_plain(self, spell: Callable[[T], Any]) -> Any:
        if self.product == self.convolution:
            return spell(self.product)
        return {"product": spell(self.product), "convolution": spell(self.convolution)}


@attrs.frozen
class FactorConstraint:
    """Limits on the trips of one dimension at one level. Written as `{"K": {"max": 8}}`."""

    dim: str
    eq: int | None = None
    min: int | None = None
    max: int | None = None

    def to_dict(self) -> dict[str, int]:
        limits = {"eq": self.eq, "min": self.min, "max": self.max}
        return {key: limit for key, limit in limits.items() if limit is not None}


def per_kind(read: Callable[[Any, str], T], value: object, what: str) -> PerKind[T]:
    """Reads one value for both kinds, or a dictionary with the keys `product` and `convolution`."""
    if isinstance(value, PerKind):
        value = {"product": value.product, "convolution": value.convolution}
    if not (isinstance(value, dict) and any(kind in value for kind in KINDS)):
        return PerKind(read(value, what), read(value, what))
    for key in value:
        if key not in KINDS:
            raise CostModelError(f"{what} is given per kind, so {key!r} must be 'product' or 'convolution'")
    return PerKind(read(value.get("product", ()), what), read(value.get("convolution", ()), what))


def dim_names(value: object, what: str) -> tuple[str, ...]:
    names = tuple(values.name(item, f"each entry of {what}") for item in values.items(value, what))
    if len(names) > MAX_LISTED_DIMS:
        raise LimitError(f"{what} may list at most {MAX_LISTED_DIMS} dimensions")
    values.refuse_repeats((name for name in names if name != BLANK), what)
    return names


def factor_constraints(value: object, what: str) -> tuple[FactorConstraint, ...]:
    if isinstance(value, tuple) and all(isinstance(item, FactorConstraint) for item in value):
        value = [(item.dim, item.to_dict()) for item in value]
    return tuple(_factor_constraint(dim, limits, what) for dim, limits in values.pairs(value, what))


def _factor_constraint(dim: str, limits: object, what: str) -> FactorConstraint:
    if not isinstance(limits, dict) or not limits or not set(limits) <= {"eq", "min", "max"}:
        raise CostModelError(f"{what} must give {dim} a dictionary of eq, min or max, not {limits!r}")
    counts = {key: values.count(limit, f"{key} of {dim} in {what}") for key, limit in limits.items()}
    if "eq" in counts and len(counts) > 1:
        raise CostModelError(f"{what} gives {dim} eq, which leaves no room for min or max")
    if counts.get("min", 1) > counts.get("max", values.MAX_COUNT):
        raise CostModelError(f"{what} gives {dim} a min of {counts['min']}, above its max of {counts['max']}")
    return FactorConstraint(dim, **counts)
