"""Finds the function to run, and checks what it is called with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dialects.func import FuncOp
from ..ir import (
    BlockArgument,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    Operation,
    ShapedType,
    Symbols,
    Type,
    did_you_mean,
    element_type,
    i1,
    numpy_dtype,
)
from ..ir.attributes import fit_integer
from ..ir.diagnostics import counted
from ..ir.syntax import symbol_text

NUMBERS = (IntegerType, IndexType, FloatType, ComplexType)
_MOST_NAMED = 12


def find_function(module: Operation, name: str) -> FuncOp:
    if isinstance(module, FuncOp) and module.sym_name == name:
        return module
    functions = {key: op for key, op in Symbols().table(module).items() if isinstance(op, FuncOp)}
    if name not in functions:
        spelled = [symbol_text(key) for key in functions]
        listing = f"; it has {', '.join(spelled[:10])}" if spelled else ""
        hint = did_you_mean(symbol_text(name), spelled) or listing
        raise module.location.error(f"the module has no function {symbol_text(name)}{hint}")
    return functions[name]


def check_count(function: FuncOp, given: Sequence[Any]) -> None:
    parameters, name = function.entry.arguments, symbol_text(function.sym_name)
    if len(given) != len(parameters):
        message = f"{name} takes {counted(len(parameters), 'argument')}, not {len(given)}"
        names = [f"%{parameter.name}" for parameter in parameters if parameter.name]
        listed = ", ".join(names[:_MOST_NAMED] + ["..."] * (len(names) > _MOST_NAMED))
        raise function.location.error(f"{message}: {listed}" if names and len(names) == len(parameters) else message)


def checked_arguments(function: FuncOp, given: Sequence[Any]) -> list[Any]:
    """An array of the right type and shape for each argument. One of a dialect's own type is passed as it is."""
    parameters, name = function.entry.arguments, symbol_text(function.sym_name)
    check_count(function, given)
    arrays = []
    for parameter, item in zip(parameters, given, strict=True):
        try:
            arrays.append(_converted(item, parameter.type))
        except ValueError as error:
            raise parameter.location.error(f"{_described(parameter)} of {name} is {parameter.type}, {error}") from None
    return arrays


def fits_shape(shape: tuple[int, ...], type: Type) -> bool:
    """Whether an array of this shape can have this type."""
    wanted = type.shape if isinstance(type, ShapedType) else ()
    if wanted is None or shape == wanted:
        return True
    return len(shape) == len(wanted) and all(own in (None, size) for own, size in zip(wanted, shape, strict=True))


def _described(parameter: BlockArgument) -> str:
    return f"argument {parameter.index}" + (f" (%{parameter.name})" if parameter.name else "")


def _converted(item: Any, type: Type) -> Any:
    element = element_type(type)
    if not isinstance(element, NUMBERS):
        return item
    is_array = hasattr(item, "dtype") and not isinstance(item, float)
    array = _of_own_dtype(np.asarray(item), element) if is_array else _from_python(item, element)
    if not fits_shape(array.shape, type):
        raise ValueError(f"and is given the shape {array.shape}")
    return array


def _of_own_dtype(array: NDArray[Any], element: Type) -> NDArray[Any]:
    """An array is never rounded or narrowed in silence."""
    dtype, own = numpy_dtype(element), array.dtype
    if own.kind in "iuO" and isinstance(element, IntegerType | IndexType) and element != i1:
        is_native = element.width == 8 * dtype.itemsize and dtype.kind != "O"
        is_signless = getattr(element, "signedness", "signless") == "signless"
        if is_native and own.isnative and own.itemsize == dtype.itemsize and own.kind != "O" and is_signless:
            return array.view(dtype)
        if not is_native or not array.ndim or isinstance(element, IndexType):
            return _integers(array, element)
    if own.newbyteorder("=") == dtype:
        return array.astype(dtype, copy=False)
    # A .npy file keeps only the size of the narrow floats that numpy lacks.
    if own == np.dtype(f"V{dtype.itemsize}") and dtype.isbuiltin == 2:
        return array.view(dtype)
    raise ValueError(f"so it takes {dtype}, not {own}")


def _from_python(item: Any, element: Type) -> NDArray[Any]:
    try:
        numbers = np.array(item, object)
    except ValueError:
        raise ValueError("and is given a list of arrays of different shapes") from None
    if isinstance(element, IntegerType | IndexType):
        return _integers(numbers, element)
    allowed = (int, float, np.integer, np.floating, *([complex] if isinstance(element, ComplexType) else []))
    for number in numbers.flat:
        if not isinstance(number, allowed):
            raise ValueError(f"and is given {number!r:.40}")
    try:
        exact = numbers.astype(complex if isinstance(element, ComplexType) else float)
    except OverflowError:
        raise ValueError("and is given a number too large for a float") from None
    with np.errstate(all="ignore"):
        return exact.astype(numpy_dtype(element))


def _integers(array: NDArray[Any], element: IntegerType | IndexType) -> NDArray[Any]:
    dtype, numbers = numpy_dtype(element), array.ravel().tolist()
    for number in numbers:
        if not isinstance(number, int | np.integer | np.bool_):
            raise ValueError(f"and is given {number!r:.40}")
    try:
        fitted = np.array([fit_integer(int(number), element) for number in numbers], dtype).reshape(array.shape)
    except ValueError as error:
        raise ValueError(f"and {error}") from None
    # A memref must stay the caller's own array.
    return array if array.dtype == dtype and np.array_equal(array, fitted) else fitted
