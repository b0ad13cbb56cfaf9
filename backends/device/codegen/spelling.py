"""The words in which OpenCL C and CUDA differ."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from ....dialects.kernel.components import width_of
from ....ir import FloatType, Type, bf16, f16, f32, f64, i1

HALVES = (f16, bf16)


def is_supported(type: Type) -> bool:
    return type in (*HALVES, f32, f64) if isinstance(type, FloatType) else width_of(type) in (1, 8, 16, 32, 64)


@frozen
class Spelling:
    """The fields with `{}` are formats."""

    name: str
    kernel: str
    group_size: str
    function: str
    pointer: str
    shared: str
    barrier: str
    global_id: str
    group_id: str
    local_id: str
    image: str
    read_image: str
    multiply_add: str
    signed: Mapping[int, str]
    unsigned: Mapping[int, str]
    options: tuple[str, ...]
    vector_store: str = "{place} = {value}"

    def value_type(self, type: Type, lanes: int = 1) -> str:
        """Floats of 16 bits are computed in float. A boolean is 0 or 1, and in a vector 0 or -1."""
        if isinstance(type, FloatType):
            name = "double" if type == f64 else "float"
        else:
            name = self.signed[32 if type == i1 else width_of(type)]
        return name if lanes == 1 else f"{name}{lanes}"

    def stored_type(self, type: Type) -> str:
        return self.unsigned[max(8, width_of(type))] if type in (*HALVES, i1) else self.value_type(type)


OPENCL = Spelling(
    name="opencl",
    kernel="__kernel",
    group_size="__attribute__((reqd_work_group_size({}, 1, 1)))",
    function="static inline",
    pointer="__global {}* restrict",
    shared="__local",
    barrier="barrier(CLK_LOCAL_MEM_FENCE);",
    global_id="get_global_id(0)",
    group_id="get_group_id(0)",
    local_id="get_local_id(0)",
    image="__read_only image2d_t",
    read_image="read_imagef({}, image_sampler, (int2)({}, {})).x",
    # One expression, which the compiler contracts. A call of fma() is many times slower on PoCL.
    multiply_add="{0} += {1} * {2};",
    signed={8: "char", 16: "short", 32: "int", 64: "long"},
    unsigned={8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"},
    options=("-cl-std=CL1.2",),
)

CUDA = Spelling(
    name="cuda",
    kernel='extern "C" __global__',
    group_size="__launch_bounds__({})",
    function="static __device__ inline",
    pointer="{}* __restrict__",
    shared="__shared__",
    barrier="__syncthreads();",
    global_id="blockIdx.x * blockDim.x + threadIdx.x",
    group_id="blockIdx.x",
    local_id="threadIdx.x",
    image="cudaTextureObject_t",
    read_image="tex2D<float>({}, (float)({}) + 0.5f, (float)({}) + 0.5f)",
    multiply_add="{0} = fma({1}, {2}, {0});",
    signed={8: "signed char", 16: "short", 32: "int", 64: "long long"},
    unsigned={8: "unsigned char", 16: "unsigned short", 32: "unsigned", 64: "unsigned long long"},
    # Only products are contracted, as in OpenCL.
    options=("--fmad=false",),
)

SPELLINGS = {spelling.name: spelling for spelling in (OPENCL, CUDA)}
