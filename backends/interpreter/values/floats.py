"""Conversions to floats that round exactly once, and the functions of floats that numpy lacks."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from .arrays import cast

_DOUBLE_BITS = 53


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, np.asarray(if_true), np.asarray(if_false))[()]
    return if_true if condition else if_false


def _to_odd(nearest: Any, excess: Any) -> Any:
    """Of the two floats around `nearest + excess`, the odd one, from which a second rounding is as good as a first."""
    nearest = np.asarray(nearest)
    is_even = nearest.view(f"u{nearest.itemsize}") & 1 == 0
    other = np.nextafter(nearest, cast(np.copysign(np.inf, excess), nearest.dtype))
    return np.where(is_even & (np.abs(excess) > 0), other, nearest)


def rounded(value: Any, dtype: np.dtype[Any]) -> Any:
    """A float as the nearest one of another type, ties to even."""
    value = np.asarray(value)
    if dtype.isbuiltin == 2 and value.dtype == np.float64:
        # ml_dtypes would round to f32 first.
        single = value.astype(np.float32)
        return cast(_to_odd(single, value - single), dtype)
    return cast(value.astype(np.float32) if value.dtype.isbuiltin == 2 else value, dtype)


def rounded_in_mode(value: Any, dtype: np.dtype[Any], mode: str) -> Any:
    exact, nearest = cast(value, np.float64), rounded(value, dtype)
    excess = exact - cast(nearest, np.float64)
    other = np.nextafter(nearest, cast(np.copysign(np.inf, excess), dtype))
    is_outward = np.sign(excess) == np.sign(exact)
    moves = {
        "downward": excess < 0,
        "upward": excess > 0,
        "toward_zero": (np.abs(excess) > 0) & ~is_outward,
        "to_nearest_away": (np.abs(excess) > 0) & is_outward & (cast(other, np.float64) - exact == excess),
    }
    return select(moves.get(mode, False), other, nearest)


def _sticky_double(number: int, keeps_sticky_bit: bool) -> float:
    extra = abs(number).bit_length() - _DOUBLE_BITS
    if keeps_sticky_bit and extra > 0:
        number = (number >> extra | (number % (1 << extra) != 0)) << extra
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def integer_to_float(value: Any, dtype: np.dtype[Any]) -> Any:
    array = np.asarray(value)
    if array.dtype != object and dtype.isbuiltin == 1:
        return cast(array, dtype)
    if array.dtype == object or array.itemsize == 8:
        array = np.asarray(np.frompyfunc(_sticky_double, 2, 1)(array.astype(object), dtype != np.float64))
    return rounded(array.astype(np.float64), dtype)


def in_doubles(function: Callable[..., Any], dtype: np.dtype[Any]) -> Callable[..., Any]:
    """`function` in f64, rounded to a type."""
    return lambda *operands: rounded(cast(function(*(cast(it, np.float64) for it in operands)), np.float64), dtype)


def _exact_fma(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def fused_multiply_add(dtype: np.dtype[Any]) -> Callable[..., Any]:
    def narrow(a: Any, b: Any, c: Any) -> Any:
        # The product is exact, and Knuth's two-sum gives the error of the addition.
        product = a * b
        total = product + c
        from_c = total - product
        return _to_odd(total, (product - (total - from_c)) + (c - from_c))

    return in_doubles(np.frompyfunc(_exact_fma, 3, 1) if dtype == np.float64 else narrow, dtype)


def extremum(function: Callable[[Any, Any], Any], is_maximum: bool) -> Callable[[Any, Any], Any]:
    """numpy's maximum or minimum, with -0.0 below 0.0."""

    def choose(a: Any, b: Any) -> Any:
        chosen, ties = function(a, b), a == b
        return select(ties, select(np.signbit(a) != is_maximum, a, b), chosen) if ties.any() else chosen

    return choose
