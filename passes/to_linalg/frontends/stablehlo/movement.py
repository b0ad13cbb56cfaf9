"""Rules for the ops that make tensors and move their elements."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from .....dialects import arith, linalg, stablehlo
from .....ir import DenseElementsAttr, DenseResourceAttr, TensorType, element_type, i32, to_python
from ... import emit
from ...emit import CannotLower, Tensor
from ...rules import Site
from .table import RULES


def _result_shape(site: Site) -> Sequence[int]:
    """The shape that an op declares, or that its operand `output_shape` has been found to hold."""
    computed, type = getattr(site.op, "output_shape", None), site.op.results[0].type
    if isinstance(type, TensorType) and type.is_static:
        return type.static_shape
    if computed is None:
        raise CannotLower
    return site.tensor(computed).integers()


@RULES.of(stablehlo.ConstantOp)
def constant(site: Site, op: stablehlo.ConstantOp) -> Tensor:
    value = op.value
    if not isinstance(value, DenseElementsAttr | DenseResourceAttr) or value.type != op.result.type:
        raise CannotLower
    element = emit.as_element(value.type.element)
    if emit.signless(element) != element:
        value = evolve(value, type=TensorType(value.type.shape, emit.signless(element)))
    return Tensor(site.builder, site.builder(arith.ConstantOp(value)), element)


@RULES.of(stablehlo.IotaOp, stablehlo.DynamicIotaOp)
def _iota(site: Site, op: stablehlo.IotaOp | stablehlo.DynamicIotaOp) -> Tensor:
    return emit.iota(site.builder, _result_shape(site), op.iota_dimension, element_type(op.result.type))


@RULES.of(stablehlo.BroadcastInDimOp, stablehlo.DynamicBroadcastInDimOp)
def _broadcast_in_dim(site: Site, op: stablehlo.BroadcastInDimOp | stablehlo.DynamicBroadcastInDimOp) -> Tensor:
    return emit.broadcast(site.tensor(op.operand), _result_shape(site), op.broadcast_dimensions)


@RULES.of(stablehlo.BroadcastOp)
def _broadcast(site: Site, op: stablehlo.BroadcastOp) -> Tensor:
    operand = site.tensor(op.operand)
    return emit.broadcast(operand, (*op.broadcast_sizes, *operand.shape))


@RULES.of(stablehlo.ReshapeOp, stablehlo.DynamicReshapeOp)
def _reshape(site: Site, op: stablehlo.ReshapeOp | stablehlo.DynamicReshapeOp) -> Tensor:
    return emit.reshape(site.tensor(op.operand), _result_shape(site))


@RULES.of(stablehlo.TransposeOp)
def _transpose(site: Site, op: stablehlo.TransposeOp) -> Tensor:
    return emit.transpose(site.tensor(op.operand), op.permutation)


@RULES.of(stablehlo.ReverseOp)
def _reverse(site: Site, op: stablehlo.ReverseOp) -> Tensor:
    return emit.reverse(site.tensor(op.operand), op.dimensions)


@RULES.of(stablehlo.ConcatenateOp)
def _concatenate(site: Site, op: stablehlo.ConcatenateOp) -> Tensor:
    return emit.concatenate(site.operands, op.dimension)


@RULES.of(stablehlo.PadOp)
def _pad(site: Site, op: stablehlo.PadOp) -> Tensor:
    operand, value = site.operands
    return emit.pad(operand, list(zip(op.low, op.high, strict=True)), value, op.interior)


@RULES.of(stablehlo.DynamicPadOp)
def _dynamic_pad(site: Site, op: stablehlo.DynamicPadOp) -> Tensor:
    operand, value, low, high, interior = site.operands
    return emit.pad(operand, list(zip(low.integers(), high.integers(), strict=True)), value, interior.integers())


@RULES.of(stablehlo.SliceOp)
def _slice(site: Site, op: stablehlo.SliceOp) -> Tensor:
    return emit.slice_of(site.tensor(op.operand), [range(*bounds) for bounds in op.ranges])


def _difference(total: Tensor, part: Tensor) -> list[int]:
    """The constants that were added to a part to make a total, which is lowered already."""
    op = total.value.op
    if not isinstance(op, linalg.GenericOp) or op.operands[0] is not part.value or len(op.inputs) > 2:
        raise CannotLower
    block = op.body.block
    addition = block.terminator.operands[0].op
    if not isinstance(addition, arith.AddIOp) or addition.lhs is not block.arguments[0]:
        raise CannotLower
    if isinstance(splat := addition.rhs.op, arith.ConstantOp):
        return [to_python(splat.value)] * part.size
    if addition.rhs is not block.arguments[1] or not op.maps[1].is_identity:
        raise CannotLower
    return part.like(op.operands[1]).integers()


@RULES.of(stablehlo.RealDynamicSliceOp)
def _real_dynamic_slice(site: Site, op: stablehlo.RealDynamicSliceOp) -> Tensor:
    """JAX writes a slice of known size at a computed start as `start` and `start + size`."""
    operand, starts, limits, strides = site.operands
    if starts.known is not None and limits.known is not None:
        return emit.slice_of(operand, list(map(range, starts.integers(), limits.integers(), strides.integers())))
    if set(strides.integers()) - {1}:
        raise CannotLower
    return emit.dynamic_slice(operand, [starts.at(axis) for axis in range(operand.rank)], _difference(limits, starts))


@RULES.of(stablehlo.DynamicSliceOp)
def _dynamic_slice(site: Site, op: stablehlo.DynamicSliceOp) -> Tensor:
    operand, *starts = site.operands
    return emit.dynamic_slice(operand, [start.at() for start in starts], op.slice_sizes)


@RULES.of(stablehlo.DynamicUpdateSliceOp)
def _dynamic_update_slice(site: Site, op: stablehlo.DynamicUpdateSliceOp) -> Tensor:
    operand, update, *starts = site.operands
    return emit.update_slice(operand, update, [start.at() for start in starts])


@RULES.of(stablehlo.GetDimensionSizeOp)
def _get_dimension_size(site: Site, op: stablehlo.GetDimensionSizeOp) -> Tensor:
    size = site.tensor(op.operand).shape[op.dimension]
    if size > emit.limits(i32)[1]:
        raise ValueError(f"gives an i32, which cannot hold the size {size}")
    return emit.full(site.builder, (), size, i32)
