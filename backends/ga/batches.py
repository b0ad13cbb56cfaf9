"""Checks the arrays that a function of multivectors is called with, and finds their batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...dialects.func import FuncOp
from ...dialects.ga import MultivectorType
from ...dialects.ga.types import scalar_of, width_of
from ...ir import BlockArgument, Type, f32, f64, numpy_dtype
from ...ir.diagnostics import counted
from ...ir.syntax import symbol_text
from ..arguments import check_count

Array = NDArray[Any]


class Batch(NamedTuple):
    """Each array has a last axis for its coefficients, a float's too. Their other axes broadcast to `shape`."""

    shape: tuple[int, ...]
    arrays: list[Array]


def is_batched(type: Type) -> bool:
    """Any other argument, such as a loop's count, is the same for the whole batch."""
    return scalar_of(type) in (f32, f64)


def _converted(item: Any, type: Type) -> Array:
    dtype, array = numpy_dtype(scalar_of(type)), np.asarray(item)
    # Floats that have a precision of their own are never rounded in silence.
    if array.dtype.kind not in "iuf" or (
        hasattr(item, "dtype") and array.dtype.kind == "f" and array.itemsize > dtype.itemsize
    ):
        raise ValueError(f"it takes {dtype}, not {array.dtype}")
    if not isinstance(type, MultivectorType):
        array = array[..., None]
    elif array.shape[-1:] != (width_of(type),):
        raise ValueError(
            f"its last axis takes {counted(width_of(type), 'coefficient')}, and the shape is {array.shape}"
        )
    if array.dtype == dtype:
        return array
    with np.errstate(over="ignore"):
        return array.astype(dtype)


def _checked(item: Any, parameter: BlockArgument) -> Array:
    try:
        return _converted(item, parameter.type) if is_batched(parameter.type) else item
    except ValueError as error:
        name = f" (%{parameter.name})" if parameter.name else ""
        raise parameter.location.error(f"argument {parameter.index}{name} does not fit: {error}") from None


def batch_of(function: FuncOp, given: Sequence[Any]) -> Batch:
    parameters, name = function.entry.arguments, symbol_text(function.sym_name)
    check_count(function, given)
    arrays = list(map(_checked, given, parameters))
    shapes = [array.shape[:-1] for array, it in zip(arrays, parameters, strict=True) if is_batched(it.type)]
    try:
        return Batch(np.broadcast_shapes(*shapes), arrays)
    except ValueError:
        listed = ", ".join(map(str, shapes))
        raise function.location.error(f"the batches of the arguments of {name} do not broadcast: {listed}") from None
