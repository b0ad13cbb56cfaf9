"""Poolings. Their second input only gives the shape of the window."""

from __future__ import annotations

from typing import ClassVar

from ...ir import Builder, Value
from .convolutions import StridedOp
from .scalars import apply, cast

_NWC = "nwcs: nWc, s -> nwc"
_NCW = "ncws: ncW, s -> ncw"
_NHWC = "nhwcrs: nHWc, rs -> nhwc"
_NCHW = "nchwrs: ncHW, rs -> nchw"
_NDHWC = "ndhwcqrs: nDHWc, qrs -> ndhwc"


class _PoolingOp(StridedOp):
    function: ClassVar[str]

    def compute(self, build: Builder, *scalars: Value) -> Value:
        element, _, total = scalars
        return apply(build, self.function, total, cast(build, element, total.type, "unsigned" in self.function))


class PoolingNchwMaxOp(_PoolingOp, name="linalg.pooling_nchw_max"):
    """The greatest element of each window of an input laid out NCHW."""

    formula, function = _NCHW, "max_signed"


class PoolingNchwSumOp(_PoolingOp, name="linalg.pooling_nchw_sum"):
    """The sum of each window of an input laid out NCHW."""

    formula, function = _NCHW, "add"


class PoolingNcwMaxOp(_PoolingOp, name="linalg.pooling_ncw_max"):
    """The greatest element of each window of an input laid out NCW."""

    formula, function = _NCW, "max_signed"


class PoolingNcwSumOp(_PoolingOp, name="linalg.pooling_ncw_sum"):
    """The sum of each window of an input laid out NCW."""

    formula, function = _NCW, "add"


class PoolingNdhwcMaxOp(_PoolingOp, name="linalg.pooling_ndhwc_max"):
    """The greatest element of each window of an input laid out NDHWC."""

    formula, function = _NDHWC, "max_signed"


class PoolingNdhwcMinOp(_PoolingOp, name="linalg.pooling_ndhwc_min"):
    """The least element of each window of an input laid out NDHWC."""

    formula, function = _NDHWC, "min_signed"


class PoolingNdhwcSumOp(_PoolingOp, name="linalg.pooling_ndhwc_sum"):
    """The sum of each window of an input laid out NDHWC."""

    formula, function = _NDHWC, "add"


class PoolingNhwcMaxOp(_PoolingOp, name="linalg.pooling_nhwc_max"):
    """The greatest element of each window of an input laid out NHWC."""

    formula, function = _NHWC, "max_signed"


class PoolingNhwcMaxUnsignedOp(_PoolingOp, name="linalg.pooling_nhwc_max_unsigned"):
    """The greatest unsigned element of each window of an input laid out NHWC."""

    formula, function = _NHWC, "max_unsigned"


class PoolingNhwcMinOp(_PoolingOp, name="linalg.pooling_nhwc_min"):
    """The least element of each window of an input laid out NHWC."""

    formula, function = _NHWC, "min_signed"


class PoolingNhwcMinUnsignedOp(_PoolingOp, name="linalg.pooling_nhwc_min_unsigned"):
    """The least unsigned element of each window of an input laid out NHWC."""

    formula, function = _NHWC, "min_unsigned"


class PoolingNhwcSumOp(_PoolingOp, name="linalg.pooling_nhwc_sum"):
    """The sum of each window of an input laid out NHWC."""

    formula, function = _NHWC, "add"


class PoolingNwcMaxOp(_PoolingOp, name="linalg.pooling_nwc_max"):
    """The greatest element of each window of an input laid out NWC."""

    formula, function = _NWC, "max_signed"


class PoolingNwcMaxUnsignedOp(_PoolingOp, name="linalg.pooling_nwc_max_unsigned"):
    """The greatest unsigned element of each window of an input laid out NWC."""

    formula, function = _NWC, "max_unsigned"


class PoolingNwcMinOp(_PoolingOp, name="linalg.pooling_nwc_min"):
    """The least element of each window of an input laid out NWC."""

    formula, function = _NWC, "min_signed"


class PoolingNwcMinUnsignedOp(_PoolingOp, name="linalg.pooling_nwc_min_unsigned"):
    """The least unsigned element of each window of an input laid out NWC."""

    formula, function = _NWC, "min_unsigned"


class PoolingNwcSumOp(_PoolingOp, name="linalg.pooling_nwc_sum"):
    """The sum of each window of an input laid out NWC."""

    formula, function = _NWC, "add"
