"""The values of attributes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....ir import (
    Attribute,
    DenseElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IntegerAttr,
    Operation,
    SparseElementsAttr,
)
from .arrays import Array, Fault, checked_index, dtype_of

# A resource starts with its alignment, as an i32.
_ALIGNMENT_BYTES = 4


def constant_value(op: Operation, attribute: Attribute) -> Any:
    match attribute:
        case IntegerAttr():
            return np.array(attribute.value, dtype_of(attribute.type))[()]
        case FloatAttr():
            dtype = dtype_of(attribute.type)
            return np.array(attribute.bits, f"u{dtype.itemsize}").view(dtype)[()]
        case DenseElementsAttr():
            return attribute.array.astype(dtype_of(attribute.type), copy=False)
        case DenseResourceAttr():
            return _resource(op, attribute)
        case SparseElementsAttr(type, indices, DenseElementsAttr() as values):
            array = np.zeros(type.static_shape, dtype_of(type))
            positions = tuple(indices.array.reshape(-1, max(type.rank, 1)).T[: type.rank])
            array[checked_index(positions, array.shape)] = values.array
            return array
    raise Fault(f"cannot run with the value {str(attribute):.60}")


def _resource(op: Operation, attribute: DenseResourceAttr) -> Array:
    file = [op, *op.ancestors()][-1].file
    blob = file and file.resources.get("dialect_resources", {}).get("builtin", {}).get(attribute.name)
    if not isinstance(blob, str):
        raise Fault(f"needs the resource '{attribute.name}', which the file does not hold")
    data = bytes.fromhex(blob.strip('"').removeprefix("0x"))[_ALIGNMENT_BYTES:]
    return constant_value(op, DenseElementsAttr(attribute.type, data))
