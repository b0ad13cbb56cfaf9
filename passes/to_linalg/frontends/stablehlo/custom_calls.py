"""Rules for the custom calls that JAX writes in place of an op."""

from __future__ import annotations

import re

from .....dialects import stablehlo
from ... import emit
from ...emit import CannotLower, Slide, Tensor
from ...rules import Results, Site
from .bodies import scalar_body
from .table import RULES, assertion_message

# These say where a tensor is kept, which does not change its elements.
_PLACEMENTS = ("Sharding", "LayoutConstraint", "annotate_device_placement")


@RULES.of(stablehlo.CustomCallOp)
def _custom_call(site: Site, op: stablehlo.CustomCallOp) -> Results:
    if op.call_target_name in _PLACEMENTS and op.operand_types and len(op.inputs) == len(op.results):
        return op.inputs
    if op.call_target_name == "stablehlo.dynamic_reduce_window":
        return _dynamic_reduce_window(site, op)
    if (message := assertion_message(op)) is None or op.results:
        raise CannotLower
    holds, *sizes = (operand.integers() for operand in site.operands)
    if not all(holds):
        shown = {f"{{{at}}}": ", ".join(map(str, size)) for at, size in enumerate(sizes)}
        reason = re.sub(r"\{\d+\}", lambda found: shown.get(found[0], found[0]), message.partition(" Please see")[0])
        raise ValueError(f"fails for these sizes: {reason}")
    return []


def _dynamic_reduce_window(site: Site, op: stablehlo.CustomCallOp) -> list[Tensor]:
    """Its operands are inputs, initial values, and then the five attributes of a `reduce_window`."""
    operands, count = site.operands, len(op.results)
    combine = site.scalar_function(op, op.called_computations[0]) if op.called_computations else None
    if combine is None or not count or len(operands) != 2 * count + 5:
        raise CannotLower
    window, strides, spacings, dilations, edges = (operand.integers() for operand in operands[-5:])
    if min(window + strides + spacings + dilations, default=1) < 1:
        raise ValueError("needs positive window sizes, strides and dilations")
    slides = list(map(Slide, strides, zip(edges[::2], edges[1::2], strict=True), dilations, spacings))
    return emit.reduce_window(scalar_body(site, combine.body), operands[:count], operands[count:-5], window, slides)
