"""Integers of any width.

One of 8, 16, 32 or 64 bits is numpy's signed type, and an i1 is a bool. Other widths are held sign-extended in the next
larger type, or past 64 bits as Python's integers.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ....ir import IndexType, IntegerType, Type, element_type
from .arrays import cast, dtype_of

Reading = Callable[[Any], Any]


class Integers:
    def __init__(self, type: IntegerType | IndexType) -> None:
        self.width = type.width
        self.dtype = dtype_of(type)
        self.is_native = self.width in (8, 16, 32, 64)
        self.is_wide = self.width > 64
        self.least = -(1 << self.width >> 1)
        self._mask = (1 << self.width) - 1
        self._signed = self.dtype if self.is_wide else np.dtype(f"i{self.dtype.itemsize}")
        self._unsigned = self.dtype if self.is_wide else np.dtype(f"u{self.dtype.itemsize}")

    def signed(self, value: Any) -> Any:
        if self.is_native:
            return value
        return -cast(value, np.int8) if self.width == 1 else cast(value, self._signed)

    def unsigned(self, value: Any) -> Any:
        bits = cast(value, self._unsigned)
        return bits if self.is_native else bits & self._mask

    def wrap(self, value: Any) -> Any:
        """The low bits of any integer."""
        array = np.asarray(value)
        if self.is_wide or array.dtype == object:
            array = np.asarray((array.astype(object) - self.least & self._mask) + self.least, object)
        if self.width == 1:
            return cast(array & 1, bool)
        if self.is_native or self.is_wide:
            return cast(array, self.dtype)
        spare = 8 * self.dtype.itemsize - self.width
        return cast(array, self._signed) << spare >> spare

    def reading(self, read: Reading, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` of operands that are each `read` as signed or as unsigned."""
        if not self.is_wide:
            return lambda *operands: function(*map(read, operands))

        def on_objects(*operands: Any) -> Any:
            # numpy narrows a lone Python integer to 64 bits, and leaves one in an array alone.
            outcome = function(*(read(np.array(operand, object, ndmin=1)) for operand in operands))
            return outcome.reshape(np.broadcast_shapes(*map(np.shape, operands)))[()]

        return on_objects

    def operation(self, function: Callable[..., Any], is_signed: bool = True) -> Callable[..., Any]:
        """`function` on integers of this type, with its result wrapped around to it."""
        if self.is_native and is_signed:
            return function
        compute = self.reading(self.signed if is_signed else self.unsigned, function)
        return lambda *operands: self.wrap(compute(*operands))


@cache
def integers(type: Type) -> Integers:
    """The arithmetic of an integer type, or of the elements of a shaped one."""
    element = element_type(type)
    assert isinstance(element, IntegerType | IndexType)
    return Integers(element)
