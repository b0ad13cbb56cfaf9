"""Gather and scatter."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import Body, Operand, Operands, Property, Result, Results, Value
from .attributes import AXES, GatherDimensions, ScatterDimensions
from .base import INTEGERS, TENSOR, HloOp, listed, scalar_of, shape_of, shapes_agree


def gathered_shape(
    op: HloOp, dims: GatherDimensions, operand: Value, indices: Value, sizes: Sequence[int | None]
) -> list[int | None]:
    """The shape of all the slices of these sizes that the indices choose. Raises unless the numbers fit together."""
    shape, batch, vector_axis = shape_of(operand), list(shape_of(indices)), dims.index_vector_dim
    dropped = dims.collapsed_slice_dims + dims.operand_batching_dims
    op.check_lengths(len(shape), slice_sizes=sizes)
    op.check_axes("the axes that a slice lacks", dropped, len(shape))
    op.check_axes("the axes that are indexed", dims.start_index_map + dims.operand_batching_dims, len(shape))
    op.check_axes("the axes of its indices", (vector_axis, *dims.start_indices_batching_dims), len(batch) + 1)
    op.check_axes("the batching axes of its indices", dims.start_indices_batching_dims, len(batch))
    left = [shape[axis] for axis in dims.operand_batching_dims]
    if not shapes_agree(left, right := [batch[axis] for axis in dims.start_indices_batching_dims]):
        raise op.error(f"needs equal batching sizes, not {listed(left)} and {listed(right)}")
    length = batch.pop(vector_axis) if vector_axis < len(batch) else 1
    if not shapes_agree([length], [len(dims.start_index_map)]):
        raise op.error(f"indexes the axes {list(dims.start_index_map)}, and its index vectors have length {length}")
    for axis, (size, whole) in enumerate(zip(sizes, shape, strict=True)):
        if size is not None and not 0 <= size <= (1 if axis in dropped else size if whole is None else whole):
            raise op.error(f"cannot take slices of {listed(sizes)} from {operand.type}, given axis {axis}")
    window = [size for axis, size in enumerate(sizes) if axis not in dropped]
    op.check_axes("the axes of a slice", dims.offset_dims, len(batch) + len(dims.offset_dims))
    if len(window) != len(dims.offset_dims) or list(dims.offset_dims) != sorted(dims.offset_dims):
        raise op.error(f"needs {len(window)} ascending axes for a slice, not {list(dims.offset_dims)}")
    for axis, size in zip(dims.offset_dims, window, strict=True):
        batch.insert(axis, size)
    return batch


class _GatheringOp(HloOp):
    operand, start_indices, result = Operand(TENSOR), Operand(INTEGERS), Result(TENSOR)
    dimensions = Property(GatherDimensions, key="dimension_numbers")
    indices_are_sorted = Property(bool, default=None)

    def check_gather(self, sizes: Sequence[int | None]) -> None:
        self.check_result(gathered_shape(self, self.dimensions, self.operand, self.start_indices, sizes), self.operand)


class GatherOp(_GatheringOp, name="stablehlo.gather"):
    """Takes a slice at each index, moved back where it would not fit."""

    slice_sizes = Property(AXES)

    def verify(self) -> None:
        self.check_gather(self.slice_sizes)


class DynamicGatherOp(_GatheringOp, name="stablehlo.dynamic_gather"):
    """A `gather` whose slice sizes are computed."""

    slice_sizes = Operand(INTEGERS)

    def verify(self) -> None:
        rank = len(shape_of(self.operand))
        self.check_shape("its slice sizes", self.slice_sizes, [rank])
        self.check_gather([None] * rank)


class ScatterOp(HloOp, name="stablehlo.scatter"):
    """Combines a window of updates into the inputs at each index. Its operands are inputs, indices and updates."""

    arguments, update_computation, outputs = Operands(TENSOR), Body(), Results(TENSOR)
    dimensions = Property(ScatterDimensions, key="scatter_dimension_numbers")
    indices_are_sorted, unique_indices = Property(bool, default=None), Property(bool, default=None)

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self.operands[: len(self.results)]

    @property
    def scatter_indices(self) -> Value:
        return self.operands[len(self.results)]

    @property
    def updates(self) -> tuple[Value, ...]:
        return self.operands[len(self.results) + 1 :]

    @property
    def window_sizes(self) -> list[int | None]:
        """The size of one update along each axis of the inputs."""
        dims, shape, rank = self.dimensions, shape_of(self.updates[0]), len(shape_of(self.inputs[0]))
        self.check_axes("'update_window_dims'", dims.update_window_dims, len(shape))
        sizes = (shape[axis] for axis in dims.update_window_dims)
        dropped = dims.inserted_window_dims + dims.input_batching_dims
        return [1 if axis in dropped else next(sizes, None) for axis in range(rank)]

    def verify(self) -> None:
        if not self.results or len(self.operands) != 2 * len(self.results) + 1:
            raise self.error("needs an input for each result, then its indices, then an update for each result")
        if not INTEGERS.accepts(self.scatter_indices.type):
            raise self.error(f"needs integers for its indices, not {self.scatter_indices.type}")
        first = self.inputs[0]
        shape = gathered_shape(self, self.dimensions.as_gather, first, self.scatter_indices, self.window_sizes)
        for input, update, result in zip(self.inputs, self.updates, self.results, strict=True):
            self.check_shape("each input", input, shape_of(first))
            self.check_shape("its updates", update, shape)
            self.check_shape("its result", result, shape_of(first))
            self.check_elements(input, update)
        scalars = [scalar_of(result) for result in self.results]
        self.check_region("its body", self.update_computation, scalars * 2, scalars)
