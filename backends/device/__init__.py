"""Runs functions as fused kernels, through OpenCL or CUDA."""

from .codegen.kernel import Kernel
from .function import DeviceFunction, load
from .lowering import build, emit
from .runtime import DeviceArray

__all__ = ["DeviceArray", "DeviceFunction", "Kernel", "build", "emit", "load"]
