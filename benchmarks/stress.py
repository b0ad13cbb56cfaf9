"""Very long, very deep and very large inputs, each at a tenth of its size and at its whole, to show how cost grows.

python benchmarks/stress.py
"""

import multiprocessing
import random
import resource
import time

from stair.ir import verify
from stair.parser import parse
from stair.printer import to_text


def many_ops(count):
    body = "".join(f"  %{at + 1} = arith.addi %{at}, %{at // 2} : i32\n" for at in range(count))
    return f"func.func @f(%0: i32) -> i32 {{\n{body}  return %{count} : i32\n}}\n"


def nested_regions(depth):
    return "func.func @f(%c: i1) {\n" + "scf.if %c {\n" * depth + "}\n" * depth + "return\n}\n"


def large_constant(megabytes):
    data = random.Random(0).randbytes(megabytes * 10**6)
    return f'%c = arith.constant dense<"0x{data.hex()}"> : tensor<{len(data) // 4}xf32>\n'


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(make, size):
    to_text(parse(make(1)))
    before, text, seconds = peak_megabytes(), make(size), {}

    def timed(name, work):
        start = time.process_time()
        result = work()
        seconds[name] = time.process_time() - start
        return result

    module = timed("parse", lambda: parse(text, verify=False))
    timed("verify", lambda: verify(module))
    timed("print", lambda: to_text(module))
    timed("copy", module.clone)
    figures = "  ".join(f"{name} {value:6.2f} s" for name, value in seconds.items())
    return f"{make.__name__:15} {size:>9,}  {figures}  peak {peak_megabytes() - before:6.0f} MB"


if __name__ == "__main__":
    for make, size in ((many_ops, 1_000_000), (nested_regions, 1_000), (large_constant, 100)):
        for part in (size // 10, size):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(measure, (make, part)), flush=True)
