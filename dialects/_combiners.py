"""The ops of `arith` that fold values in any order, and the number that each leaves others unchanged with."""

from __future__ import annotations

import math

_IDENTITIES = {
    "arith.addf": -0.0,
    "arith.mulf": 1.0,
    "arith.maximumf": -math.inf,
    "arith.minimumf": math.inf,
    "arith.maxnumf": math.nan,
    "arith.minnumf": math.nan,
    "arith.muli": 1,
    **dict.fromkeys(("arith.addi", "arith.ori", "arith.xori", "arith.maxui"), 0),
    **dict.fromkeys(("arith.andi", "arith.minui"), -1),
}
COMBINERS = frozenset([*_IDENTITIES, "arith.maxsi", "arith.minsi"])


def identity(combiner: str, width: int) -> float:
    """For a type of so many bits. An integer is given as a signed one."""
    least = -(1 << width >> 1)
    return {"arith.maxsi": least, "arith.minsi": -least - 1, **_IDENTITIES}[combiner]
