"""What `to-linalg` leaves of PIR's plumbing, around an op that it could not lower, moves no data."""

from __future__ import annotations

from ....ir import Operation
from ..findings import Finding

_FREE = ("null", "combine", "split", "slice", "parameter", "constant", "shadow_output", "cf.yield", "cf.stack_create")


def describe(op: Operation) -> list[Finding] | None:
    return [] if op.name.removeprefix("pir.") in _FREE else None
