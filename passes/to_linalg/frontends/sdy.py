"""The rules for Shardy. The lowered program is the whole one, as a single device would run it."""

from __future__ import annotations

from ....dialects import sdy
from ..emit import CannotLower
from ..rules import Results, Rules, Site

RULES = Rules()


@RULES.of(sdy.ShardingConstraintOp, sdy.ReshardOp)
def _sharding(site: Site, op: sdy.ShardingConstraintOp | sdy.ReshardOp) -> Results:
    return [op.input]


@RULES.of(sdy.MeshOp)
def _mesh(site: Site, op: sdy.MeshOp) -> Results:
    module = op.parent_op
    if module is not None and any(isinstance(inner, sdy.ManualComputationOp) for inner in module.walk()):
        raise CannotLower
    return []
