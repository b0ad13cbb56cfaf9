"""Input past each stated limit, in a process that may use 1 GB and 10 s, to show how quickly it is refused.

python benchmarks/limits.py
"""

import os
import resource
import subprocess
import sys


def attribute(text):
    return f'"a.b"() {{x = {text}}} : () -> ()'


def ga_function(op, algebra, blades):
    return f'func.func @f(%a: !ga.mv<"{algebra}", [{blades}], f32>) {{\n  %b = {op}\n  return\n}}'


def workload(**sizes):
    listed = ", ".join(f"{name} = {size}" for name, size in sizes.items())
    return f"dataflow.workload @w [{listed}] output[M, N] += weight[M, K] * input[K, N]"


def doubling_macros(count):
    macros = "".join(f"m{at + 1} = {{ m{at}(_P(1)) + m{at}(_P(1) + 1) }}\n" for at in range(count))
    return f"m0 = {{ _P(1) * e1 }}\n{macros}?a = m{count}(x);"


OPT, SCRIPT = ["opt"], ["opt", "--input-syntax", "gaalop", "--algebra", "cga"]
CASES = {
    "nested types": (OPT, attribute("tuple<" * 100_000 + ">" * 100_000)),
    "nested attributes": (OPT, attribute("[" * 100_000 + "]" * 100_000)),
    "nested expressions": (OPT, attribute(f"affine_map<(i) -> ({'i + (' * 10_000}i{')' * 10_000})>")),
    "doubling aliases": (OPT, "#a0 = 1\n" + "".join(f"#a{at + 1} = [#a{at}, #a{at}]\n" for at in range(100))),
    "doubling macros": (SCRIPT, doubling_macros(60)),
    "a large algebra": (OPT, ga_function("ga.neg %a", "Cl(32)", "all")),
    "a large product": (OPT, ga_function("ga.gp %a, %a", "Cl(12)", "all")),
    "a large inverse": (OPT, ga_function("ga.inverse %a", "Cl(9)", "all")),
    "a large workload": (["cost", "--arch", "eyeriss"], workload(M=2**40, K=2**40, N=2**40)),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    # numpy's BLAS reserves address space for each thread.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    for name, (arguments, text) in CASES.items():
        command, start = [sys.executable, "-m", "stair.tools", *arguments], seconds_of_children()
        done = subprocess.run(command, input=text, capture_output=True, text=True, preexec_fn=cap, env=environment)
        message = done.stderr.partition("\n")[0]
        assert done.returncode == 1 and message.startswith("<stdin>:"), f"{name}: {done.stderr}"
        print(f"{name:20} {seconds_of_children() - start:5.2f} s  {message}", flush=True)
