"""Sharding costs nothing in itself, and what runs on each device is counted for one of them."""

from __future__ import annotations

from ....dialects.sdy import ManualComputationOp
from ....ir import Operation
from ..findings import Finding, each_once


def describe(op: Operation) -> list[Finding]:
    return each_once(op, "is costed as the work of one device") if isinstance(op, ManualComputationOp) else []
