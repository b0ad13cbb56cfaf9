"""Work that is not a multiply-accumulate, work that was left out, and what everything costs."""

from __future__ import annotations

import math

from ..ir import (
    Attribute,
    Body,
    FloatAttr,
    HasParent,
    Isolated,
    KnownAttributes,
    NoTerminator,
    Operation,
    Property,
    SingleBlock,
    kinds,
)
from .dataflow.hardware import ops_in
from .dataflow.kinds import COUNTS, OPERATIONS, check_counts, check_names

__all__ = ["AssumedOp", "LayerOp", "LevelOp", "ReportOp", "UncountedOp", "WorkOp"]


def _figure(attribute: Attribute) -> float | None:
    value = kinds.as_kind(float).unwrap(attribute)
    return value if value is not None and 0 <= value < math.inf else None


def _shortest(value: float) -> str:
    mantissa, e, exponent = repr(value).partition("e")
    return f"{mantissa}{'' if '.' in mantissa else '.0'}{e}{exponent}"


_FIGURE = kinds.Kind("a finite number from 0 up", FloatAttr, _figure, "FLOAT", lambda value, _: _shortest(value))


class WorkOp(Operation, name="cost.work"):
    """Operations by kind, and the values that they read from and write to main memory, in each of `count` runs."""

    sym_name = Property(kinds.SYMBOL_NAME)
    operations = Property(COUNTS)
    reads = Property(int)
    writes = Property(int)
    count = Property(int, default=1)
    bytes = Property(int, default=None)
    traits = (KnownAttributes,)
    format = "$sym_name $operations reads $reads writes $writes"

    def verify(self) -> None:
        check_names(self, dict(self.operations), OPERATIONS, "a kind of operation")
        traffic = ("'reads'", self.reads), ("'writes'", self.writes), ("'bytes'", self.bytes or 0)
        check_counts(self, (*self.operations, *traffic), least=0)
        check_counts(self, (("'count'", self.count),))


class UncountedOp(Operation, name="cost.uncounted"):
    """Something that runs `count` times and is in no total, with the reason."""

    what = Property(str)
    reason = Property(str)
    count = Property(int, default=1)
    traits = (KnownAttributes,)
    format = "$what because $reason"

    def verify(self) -> None:
        check_counts(self, (("'count'", self.count),))


class AssumedOp(Operation, name="cost.assumed"):
    """An assumption that the figures rest on."""

    text = Property(str)
    traits = (KnownAttributes,)
    format = "$text"


class LevelOp(Operation, name="cost.level"):
    """The energy of one level in one run of a layer, and for a memory the values that pass its ports."""

    level = Property(kinds.SYMBOL)
    energy_pj = Property(_FIGURE)
    reads = Property(int, default=None)
    writes = Property(int, default=None)
    traits = (HasParent("cost.layer"), KnownAttributes)
    format = "$level takes $energy_pj pJ{ reads $reads writes $writes}"


class _Bill(Operation):
    energy_pj = Property(_FIGURE)
    cycles = Property(_FIGURE)
    body = Body()
    traits = (Isolated, SingleBlock, NoTerminator, KnownAttributes)

    def _holds_only(self, name: str) -> None:
        for op in ops_in(self):
            if op.name != name:
                raise op.error(f"cannot stand in '{self.name}', which holds only '{name}'")


class LayerOp(_Bill, name="cost.layer"):
    """What one run of a `dataflow.workload` or a `cost.work` takes."""

    subject = Property(kinds.SYMBOL)
    count = Property(int, default=1)
    traits = (*_Bill.traits, HasParent("cost.report"))
    format = "$subject takes $energy_pj pJ in $cycles cycles attr-dict-with-keyword $body"

    def verify(self) -> None:
        check_counts(self, (("'count'", self.count),))
        self._holds_only("cost.level")


class ReportOp(_Bill, name="cost.report"):
    """What a whole module takes on an architecture."""

    architecture = Property(kinds.SYMBOL)
    format = "on $architecture takes $energy_pj pJ in $cycles cycles attr-dict-with-keyword $body"

    def verify(self) -> None:
        self._holds_only("cost.layer")
