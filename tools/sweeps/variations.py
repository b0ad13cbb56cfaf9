"""Reads `--vary`: attributes of an architecture's levels, and the values that they take."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import NamedTuple

MAX_POINTS = 100_000

Setting = bool | int | float

_NUMBER = r"\d{1,18}(?:\.\d{1,18})?(?:[eE]-?\d{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?:([+x*])({_NUMBER}))?")


class Variation(NamedTuple):
    """Attributes, each as "LEVEL.attribute", that change together. A row has a value for each."""

    targets: tuple[str, ...]
    rows: tuple[tuple[Setting, ...], ...]


def _plain(number: Decimal) -> Setting:
    return int(number) if number == number.to_integral() and number < 2**63 else float(number)


def _value(text: str) -> Setting:
    if text in ("true", "false"):
        return text == "true"
    if not re.fullmatch(_NUMBER, text):
        raise ValueError(f"'{text}' is not a number, true, false, or a range such as 4..16+4 or 1024..8192x2")
    return _plain(Decimal(text))


def _range(found: re.Match[str]) -> list[Setting]:
    value, last, step = Decimal(found[1]), Decimal(found[2]), Decimal(found[4] or 1)
    adds, values = found[3] in (None, "+"), []
    if value > last or (step == 0 if adds else step <= 1 or value == 0):
        raise ValueError(f"the range {found[0]} does not rise from its start to its end")
    while value <= last:
        if len(values) == MAX_POINTS:
            raise ValueError(f"the range {found[0]} has more than {MAX_POINTS} values")
        values.append(_plain(value))
        value = value + step if adds else value * step
    return values


def parse_variation(text: str) -> Variation:
    """As in `PEs.mesh=4,8..32x2`, or `A.x,B.y=1:10,2:20` for two that change together. Raises ValueError."""
    names, _, listed = text.rpartition("=")
    targets = tuple(name.strip().removeprefix("@") for name in names.split(","))
    if not all("." in target for target in targets):
        raise ValueError(
            f"expected LEVEL.attribute=VALUES, such as GlobalBuffer.capacity_values=4096,8192, not '{text}'"
        )
    rows = []
    for item in (item.strip() for item in listed.split(",")):
        if ":" not in item:
            values = _range(found) if (found := _RANGE.fullmatch(item)) else [_value(item)]
            rows += [(value,) * len(targets) for value in values]
        elif len(row := tuple(map(_value, item.split(":")))) == len(targets):
            rows.append(row)
        else:
            raise ValueError(f"'{item}' needs one value for each of {', '.join(targets)}")
    return Variation(targets, tuple(dict.fromkeys(rows)))
