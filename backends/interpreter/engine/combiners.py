"""How atomic updates and parallel reductions combine two values. They name the way by a keyword, such as `maxs`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ....dialects._combiners import identity
from ....ir import FloatType, Operation, Type, Value
from ..values.arrays import cast, dtype_of
from ..values.integers import integers
from .meanings import prepared


def _op_name(keyword: str) -> str:
    return f"arith.{keyword}i" if keyword.endswith(("s", "u")) else f"arith.{keyword}"


def combiner(keyword: str, type: Type) -> Callable[[Any, Any], Any]:
    """A function of the old value and the new."""
    if keyword == "assign":
        return lambda old, new: new
    return prepared(Operation.create(_op_name(keyword), [Value(type), Value(type)], [type]))


def initial_total(keyword: str, type: Type) -> Any:
    """What a reduction over no points gives. As in MLIR, a sum of floats starts from 0.0 and not from -0.0."""
    if isinstance(type, FloatType):
        return cast(0 if keyword in ("assign", "addf") else identity(_op_name(keyword), type.width), dtype_of(type))
    kind = integers(type)
    return kind.wrap(0 if keyword == "assign" else identity(_op_name(keyword), kind.width))
