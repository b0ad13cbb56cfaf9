"""Convolutions and poolings, which differ only in layout and so are made from tables."""

from __future__ import annotations

from types import new_class
from typing import Any, ClassVar

from ...ir import AffineMap, Attribute, Builder, DenseElementsAttr, Property, TensorType, Value, i64, kinds
from ...ir.elements import pack
from .named import NamedOp, maps_of, window_count
from .products import ProductOp
from .scalars import apply, cast

# See `maps_of` for the formulas.
_UNSTRIDED = {
    "conv_1d": "ws: W, s -> w",
    "conv_2d": "hwrs: HW, rs -> hw",
    "conv_3d": "dhwqrs: DHW, qrs -> dhw",
}
_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nwfsc: nWc, scf -> nwf",
    "conv_1d_ncw_fcw": "nfwcs: ncW, fcs -> nfw",
    "conv_2d_nhwc_hwcf": "nhwfrsc: nHWc, rscf -> nhwf",
    "conv_2d_nhwc_fhwc": "nhwfrsc: nHWc, frsc -> nhwf",
    "conv_2d_nchw_fchw": "nfhwcrs: ncHW, fcrs -> nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwcrs: ngcHW, fgcrs -> ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcrs: ngcHW, gfcrs -> ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfrsc: nHWgc, gfrsc -> nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwfqrsc: nDHWc, qrscf -> ndhwf",
    "conv_3d_ncdhw_fcdhw": "nfdhwcqrs: ncDHW, fcqrs -> nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwcs: nWc, sc -> nwc",
    "depthwise_conv_1d_ncw_cw": "nwcs: ncW, cs -> ncw",
    "depthwise_conv_1d_nwc_wcm": "nwcms: nWc, scm -> nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwcrs: nHWc, rsc -> nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcrs: ncHW, crs -> nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmrs: nHWc, rscm -> nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwqrsc: nDHWc, qrsc -> ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwqrsc: ncDHW, cqrs -> ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmqrsc: nDHWc, qrscm -> ndhwcm",
}
# These have a variant `_q` too, which takes a zero point for each factor.
_QUANTIZED = (
    *("conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw", "conv_2d_nhwgc_gfhwc"),
    *("conv_3d_ndhwc_dhwcf", "depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm"),
)
_POOLINGS = {
    "nwc": ("nwcs: nWc, s -> nwc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncws: ncW, s -> ncw", "sum max"),
    "nhwc": ("nhwcrs: nHWc, rs -> nhwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwrs: ncHW, rs -> nchw", "sum max"),
    "ndhwc": ("ndhwcqrs: nDHWc, qrs -> ndhwc", "sum max min"),
}
_COMBINERS = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_MOST_WINDOWS = 3


def _steps(attribute: Attribute) -> tuple[int, ...] | None:
    if not isinstance(attribute, DenseElementsAttr) or attribute.type.element != i64:
        return None
    if attribute.type.rank != 1 or attribute.type.size > _MOST_WINDOWS:
        return None
    return tuple(attribute.words()) * (attribute.type.size if attribute.is_splat else 1)


_STEPS = kinds.Kind(
    "an i64 for each dimension of the window, such as dense<1> : tensor<2xi64>,",
    lambda steps: DenseElementsAttr(TensorType([len(steps)], i64), pack(steps, i64)),
    _steps,
)


class _StridedOp(ProductOp):
    strides, dilations = Property(_STEPS, default=None), Property(_STEPS, default=None)

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        count = window_count(self.formula)
        for key, steps in (("strides", self.strides), ("dilations", self.dilations)):
            if steps is not None and len(steps) != count:
                raise self.error(f"needs {count} {key}, not {len(steps)}")
        return maps_of(self.formula, self.strides or (), self.dilations or ())


class _PoolingOp(_StridedOp):
    function: ClassVar[str]

    def compute(self, build: Builder, *scalars: Value) -> Value:
        element, _, total = scalars
        return apply(build, self.function, total, cast(build, element, total.type, "unsigned" in self.function))


def _member(family: type[NamedOp], name: str, summary: str, formula: str, **members: Any) -> type[NamedOp]:
    layout = formula.partition(": ")[2].replace(", ,", "")
    members |= {"formula": formula, "__module__": __name__, "__doc__": f"{summary}, indexed `{layout}`."}
    class_name = f"{name.title().replace('_', '')}Op"
    return new_class(class_name, (family,), {"name": f"linalg.{name}"}, lambda namespace: namespace.update(members))


def _members() -> list[type[NamedOp]]:
    members = [_member(ProductOp, name, "A convolution", formula) for name, formula in _UNSTRIDED.items()]
    members += [_member(_StridedOp, name, "A convolution", formula) for name, formula in _CONVOLUTIONS.items()]
    for name in _QUANTIZED:
        formula = _CONVOLUTIONS[name].replace(" ->", ", , ->")
        members.append(_member(_StridedOp, f"{name}_q", "A convolution with zero points", formula, input_count=4))
    for layout, (formula, functions) in _POOLINGS.items():
        for word in functions.split():
            name, function = f"pooling_{layout}_{word}", _COMBINERS.get(word, word)
            members.append(_member(_PoolingOp, name, f"The {word} of each window", formula, function=function))
    return members


WINDOW_OPS = {member.__name__: member for member in _members()}
