"""Fused kernels beside numpy and tinygrad, on one OpenCL device and one thread each.

    python benchmarks/kernels.py [--only TEXT] [--rounds N] [--no-tinygrad]

Data is float32 and stays where each contender wants it; compiling and copying are not timed, but Stair's packing of
operands is. The contenders take turns, and each one's figure is its least process CPU time. The exit status is 1 if a
ratio misses its target.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

os.environ.update(OPENBLAS_NUM_THREADS="1", POCL_MAX_PTHREAD_COUNT="1", POCL_CPU_MAX_CU_COUNT="1", DEV="CL")

import numpy as np

from stair.backends import load
from stair.parser import parse


class Case(NamedTuple):
    """`numpy` takes its output first. A target is the least that a peer's time over Stair's may be."""

    name: str
    shapes: list[tuple[int, ...]]
    result: tuple[int, ...]
    body: str
    numpy: Callable
    tinygrad: Callable
    targets: dict[str, float]


def tensor(*shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}f32>"


def splat(name, value, shape):
    return f"%{name} = stablehlo.constant dense<{value:e}> : {tensor(*shape)}"


def spread(name, source, source_shape, dims, shape):
    types = f"({tensor(*source_shape)}) -> {tensor(*shape)}"
    return f"%{name} = stablehlo.broadcast_in_dim %{source}, dims = {dims} : {types}"


def along_rows(name, source, combiner, start, shape):
    types = f"({tensor(*shape)}, {tensor()}) -> {tensor(shape[0])}"
    return f"""
      %{name}.start = stablehlo.constant dense<{start}> : {tensor()}
      %{name} = stablehlo.reduce(%{source} init: %{name}.start) applies stablehlo.{combiner}
        across dimensions = [1] : {types}"""


def bias_and_relu(shape):
    return f"""
      {spread("bias", "arg2", shape[-1:], [len(shape) - 1], shape)}
      {splat("zero", 0, shape)}
      %biased = stablehlo.add %sum, %bias : {tensor(*shape)}
      %result = stablehlo.maximum %biased, %zero : {tensor(*shape)}"""


def numpy_product(out, a, b, bias):
    np.matmul(a, b, out=out)
    out += bias
    np.maximum(out, 0, out=out)


def product(m, n, k):
    types = f"({tensor(m, k)}, {tensor(k, n)}) -> {tensor(m, n)}"
    body = f"%sum = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : {types}" + bias_and_relu((m, n))
    shapes, targets = [(m, k), (k, n), (n,)], {"numpy": 1 / 1.3, "tinygrad": 3}
    name = f"product {m}x{n}x{k}"
    return Case(name, shapes, (m, n), body, numpy_product, lambda a, b, bias: (a @ b + bias).relu(), targets)


def convolution(side=56, channels=64):
    image, weights = (1, side, side, channels), (3, 3, channels, channels)
    body = f"""%sum = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
        window = {{pad = [[1, 1], [1, 1]]}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
        : ({tensor(*image)}, {tensor(*weights)}) -> {tensor(*image)}""" + bias_and_relu(image)
    padded = np.zeros((side + 2, side + 2, channels), np.float32)
    columns = np.empty((side, side, *weights[:3]), np.float32)

    def by_columns(out, x, w, bias):
        padded[1:-1, 1:-1] = x[0]
        columns[...] = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).transpose(0, 1, 3, 4, 2)
        numpy_product(out.reshape(-1, channels), columns.reshape(side * side, -1), w.reshape(-1, channels), bias)

    def channels_first(x, w, bias):
        return x.conv2d(w, bias, padding=1).relu()

    shapes, targets = [image, weights, (channels,)], {"numpy": 1, "tinygrad": 3}
    return Case(
        f"convolution 3x3x{channels} on {side}x{side}", shapes, image, body, by_columns, channels_first, targets
    )


def chain(size=2**22):
    type = tensor(size)
    body = f"""{splat("zero", 0, [size])} {splat("half", 0.5, [size])} {splat("six", 6, [size])}
      %0 = stablehlo.multiply %arg0, %arg1 : {type}
      %1 = stablehlo.add %0, %arg2 : {type}
      %2 = stablehlo.maximum %1, %zero : {type}
      %3 = stablehlo.multiply %2, %half : {type}
      %4 = stablehlo.subtract %3, %arg0 : {type}
      %5 = stablehlo.abs %4 : {type}
      %6 = stablehlo.add %5, %arg1 : {type}
      %result = stablehlo.minimum %6, %six : {type}"""

    def in_place(out, a, b, c):
        np.multiply(a, b, out=out)
        out += c
        np.maximum(out, 0, out=out)
        out *= 0.5
        out -= a
        np.abs(out, out=out)
        out += b
        np.minimum(out, 6, out=out)

    def lazily(a, b, c):
        return (((a * b + c).relu() * 0.5 - a).abs() + b).minimum(6)

    return Case("chain of 8 ops on 2^22", [(size,)] * 3, (size,), body, in_place, lazily, {"numpy": 3})


def softmax(shape=(1024, 1024)):
    type = tensor(*shape)
    body = f"""{along_rows("peak", "arg0", "maximum", "0xFF800000", shape)}
      {spread("peaks", "peak", shape[:1], [0], shape)}
      %lowered = stablehlo.subtract %arg0, %peaks : {type}
      %powers = stablehlo.exponential %lowered : {type} {along_rows("sum", "powers", "add", "0.0", shape)}
      {spread("sums", "sum", shape[:1], [0], shape)}
      %result = stablehlo.divide %powers, %sums : {type}"""

    def in_place(out, x):
        np.subtract(x, x.max(1, keepdims=True), out=out)
        np.exp(out, out=out)
        out /= out.sum(1, keepdims=True)

    return Case("softmax 1024x1024", [shape], shape, body, in_place, lambda x: x.softmax(1), {"numpy": 2})


def layer_norm(shape=(1024, 768)):
    type, rows, columns = tensor(*shape), shape[:1], shape[1:]
    body = f"""{splat("count", shape[1], rows)} {splat("epsilon", 1e-5, rows)}
      {along_rows("sum", "arg0", "add", "0.0", shape)}
      %mean = stablehlo.divide %sum, %count : {tensor(*rows)}
      {spread("means", "mean", rows, [0], shape)}
      %centred = stablehlo.subtract %arg0, %means : {type}
      %squares = stablehlo.multiply %centred, %centred : {type} {along_rows("power", "squares", "add", "0.0", shape)}
      %variance = stablehlo.divide %power, %count : {tensor(*rows)}
      %safe = stablehlo.add %variance, %epsilon : {tensor(*rows)}
      %factor = stablehlo.rsqrt %safe : {tensor(*rows)}
      {spread("factors", "factor", rows, [0], shape)}
      {spread("scale", "arg1", columns, [1], shape)}
      {spread("shift", "arg2", columns, [1], shape)}
      %normal = stablehlo.multiply %centred, %factors : {type}
      %scaled = stablehlo.multiply %normal, %scale : {type}
      %result = stablehlo.add %scaled, %shift : {type}"""

    def in_place(out, x, scale, shift):
        np.subtract(x, x.mean(1, keepdims=True), out=out)
        out *= 1 / np.sqrt(np.einsum("ij,ij->i", out, out)[:, None] / shape[1] + 1e-5)
        out *= scale
        out += shift

    def lazily(x, scale, shift):
        return x.layernorm(1, 1e-5) * scale + shift

    return Case("layer norm 1024x768", [shape, columns, columns], shape, body, in_place, lazily, {"numpy": 2})


def check(name, got, wanted):
    error = np.abs(got - wanted).max() / np.abs(wanted).max()
    assert error < 1e-5, f"{name} is off by {error:.1e}"


def stair_contender(case, arrays, wanted):
    arguments = ", ".join(f"%arg{at}: {tensor(*shape)}" for at, shape in enumerate(case.shapes))
    type = tensor(*case.result)
    text = f"func.func @main({arguments}) -> {type} {{\n{case.body}\nreturn %result : {type}\n}}"
    function = load(parse(text), backend="opencl", device=0)
    resident = [function.put(array) for array in arrays]
    check("Stair", function(*resident)[0], wanted)
    return lambda: function.on_device(*resident)


def tinygrad_contender(case, arrays, wanted):
    from tinygrad import Device, Tensor, TinyJit

    if len(case.result) == 4:
        arrays = [arrays[0].transpose(0, 3, 1, 2), arrays[1].transpose(3, 2, 0, 1), arrays[2]]
        wanted = wanted.transpose(0, 3, 1, 2)
    resident = [Tensor(np.ascontiguousarray(array)).realize() for array in arrays]
    function = TinyJit(lambda *tensors: case.tinygrad(*tensors).realize())

    def run():
        result = function(*resident)
        Device[Device.DEFAULT].synchronize()
        return result

    # The JIT replays from the third call on.
    for _ in range(3):
        check("tinygrad", run().numpy(), wanted)
    return run


def measure(case, rounds, with_tinygrad):
    random = np.random.default_rng(0)
    arrays = [random.standard_normal(shape, np.float32) for shape in case.shapes]
    out = np.empty(case.result, np.float32)
    case.numpy(out, *arrays)
    contenders = {"stair": stair_contender(case, arrays, out), "numpy": lambda: case.numpy(out, *arrays)}
    if with_tinygrad:
        contenders["tinygrad"] = tinygrad_contender(case, arrays, out)
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            # The first run brings this contender's data back into the caches.
            for _ in range(2):
                start = time.process_time()
                run()
                best[name] = min(best[name], time.process_time() - start)
    return best


def use_one_opencl_library():
    """tinygrad loads OpenCL by itself. This points it at the library, and so the device, that pyopencl uses."""
    import pyopencl

    device = pyopencl.get_platforms()[0].get_devices()[0]
    if os.path.exists("/proc/self/maps"):
        with open("/proc/self/maps") as maps:
            os.environ.setdefault("OPENCL_PATH", next(line.split()[-1] for line in maps if "libOpenCL" in line))
    return f"{device.name.strip()} ({device.platform.version.split(',')[0].strip()})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--no-tinygrad", action="store_true")
    args = parser.parse_args()
    products = [product(512, 512, 512), product(128, 3072, 768), product(197, 1000, 333)]
    print(use_one_opencl_library())
    print(f"{'case':<30}{'Stair ms':>9}   peer's ms, and its time over Stair's")
    misses = 0
    for case in (*products, convolution(), chain(), softmax(), layer_norm()):
        if args.only in case.name:
            best = measure(case, args.rounds, not args.no_tinygrad)
            own = best.pop("stair")
            line = f"{case.name:<30}{own * 1e3:>9.2f}"
            for peer, seconds in best.items():
                target = case.targets.get(peer)
                is_miss = target is not None and seconds / own < target
                misses += is_miss
                verdict = f"({'MISSES' if is_miss else 'meets'} {target:.2f})" if target else ""
                line += f"   {peer} {seconds * 1e3:6.2f} {seconds / own:5.2f}x {verdict:<13}"
            print(line, flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
