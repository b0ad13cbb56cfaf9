"""How atomic updates and parallel reductions combine two values."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ....ir import FloatType, Operation, Type, Value
from ..values.arrays import cast, dtype_of
from ..values.integers import integers
from .meanings import find_meaning

_FLOAT_IDENTITIES = {
    "addf": 0.0,
    "mulf": 1.0,
    "maximumf": -math.inf,
    "minimumf": math.inf,
    "maxnumf": math.nan,
    "minnumf": math.nan,
}


def combiner(name: str, type: Type) -> Callable[[Any, Any], Any]:
    """A function of the old value and the new, which is the `arith` op of that name."""
    if name == "assign":
        return lambda old, new: new
    op = Operation.create(f"arith.{name}{'i' * name.endswith(('s', 'u'))}", [Value(type), Value(type)], [type])
    found = find_meaning(op)
    assert found is not None
    return found.prepare(op)


def identity(name: str, type: Type) -> Any:
    if isinstance(type, FloatType):
        return cast(_FLOAT_IDENTITIES.get(name, 0.0), dtype_of(type))
    kind = integers(type)
    return kind.wrap({"muli": 1, "andi": -1, "minu": -1, "maxs": kind.least, "mins": -kind.least - 1}.get(name, 0))
