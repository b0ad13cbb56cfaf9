"""The rules for Shardy. Where the compiler is to divide the work, the lowered program is the whole, on one device."""

from __future__ import annotations

from ....dialects import sdy
from ..emit import CannotLower
from ..rules import Nested, Results, Rules, Site

RULES = Rules()


@RULES.of(sdy.ShardingConstraintOp, sdy.ReshardOp)
def _sharding(site: Site, op: sdy.ShardingConstraintOp | sdy.ReshardOp) -> Results:
    return [op.input]


@RULES.of(sdy.ShardingGroupOp)
def _group(site: Site, op: sdy.ShardingGroupOp) -> Results:
    return []


@RULES.of(sdy.ManualComputationOp)
def _manual_computation(site: Site, op: sdy.ManualComputationOp) -> Nested:
    """It stays, since its collectives need all devices to run at once. What each of them runs is lowered."""
    yield op.body.block.ops[:-1]
    raise CannotLower


@RULES.of(sdy.MeshOp)
def _mesh(site: Site, op: sdy.MeshOp) -> Results:
    module = op.parent_op
    if module is not None and any(isinstance(inner, sdy.ManualComputationOp) for inner in module.walk()):
        raise CannotLower
    return []
