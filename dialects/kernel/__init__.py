"""Fused kernels: graphs of components that run at every point of a space."""

from .components import ComplexOp as ComplexOp
from .components import ConvolutionOp, CustomOp, IndexOp, LoadOp, ProductOp, ReduceOp, StoreOp, YieldOp
from .fused import FusedOp

__all__ = [
    "ConvolutionOp",
    "CustomOp",
    "FusedOp",
    "IndexOp",
    "LoadOp",
    "ProductOp",
    "ReduceOp",
    "StoreOp",
    "YieldOp",
]
