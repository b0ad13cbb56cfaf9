"""Runs functions as fused kernels, through OpenCL or CUDA."""

from .codegen.kernel import Kernel
from .function import DeviceFunction
from .lowering import build
from .runtime import DeviceArray

__all__ = ["DeviceArray", "DeviceFunction", "Kernel", "build"]
