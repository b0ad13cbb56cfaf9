"""A nested module counts like the one around it."""

from __future__ import annotations

from ....ir import Operation
from ..findings import Finding, Repeat


def describe(op: Operation) -> list[Finding]:
    return [Repeat(region) for region in op.regions]
