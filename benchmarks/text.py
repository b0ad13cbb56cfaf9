"""Parsing, printing, memory and start-up beside xDSL, with mlir-opt's time as the limit.

    python benchmarks/text.py [--networks FILE...] [--small FILE...] [--custom FILE...]

The large inputs are the given files again and again, each copy a module of its own, up to `--ops` ops. Every run is a
fresh process, the two tools take turns, and the least CPU time counts. Neither tool verifies. xDSL loads only the
dialects that it needs to read the input, which is its quickest setting.
"""

import argparse
import compileall
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

ROOT = Path(__file__).parent.parent
NETWORKS = sorted((ROOT / "examples/networks").glob("*.mlir"))
SAMPLES = sorted((ROOT / "tests/released").glob("*.mlir"))
CUSTOM_DIALECTS = ("arith", "math", "cf", "scf", "affine", "memref", "tensor", "linalg")


def stair_tool(dialects):
    from stair.parser import parse
    from stair.printer import to_text

    return lambda text: parse(text, verify=False), lambda module: to_text(module, generic=not dialects)


def xdsl_tool(dialects):
    from io import StringIO

    from xdsl.context import Context
    from xdsl.dialects import get_all_dialects
    from xdsl.parser import Parser
    from xdsl.printer import Printer

    context = Context(allow_unregistered=True)
    for name in ("builtin", "func", *dialects):
        context.load_dialect(get_all_dialects()[name]())

    def write(module):
        Printer(stream := StringIO(), print_generic_format=not dialects).print_op(module)
        return stream.getvalue()

    return lambda text: Parser(context, text).parse_module(), write


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure(tool, dialects, texts, warm_up):
    read, write = tool(dialects)
    for text in warm_up:
        write(read(text))
    memory, start = resident_megabytes(), time.process_time()
    modules = list(map(read, texts))
    parsed, memory = time.process_time(), resident_megabytes() - memory
    printed = sum(len(write(module)) for module in modules)
    assert printed
    return {"parse": parsed - start, "print": time.process_time() - parsed, "memory": memory}


def compare(title, figures, repeats, *job):
    runs = {stair_tool: [], xdsl_tool: []}
    for _ in range(repeats):
        for tool, results in runs.items():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                results.append(pool.apply(measure, (tool, *job)))
    print(title)
    for figure in figures:
        ours, theirs = (min(result[figure] for result in results) for results in runs.values())
        unit = "MB" if figure == "memory" else "s"
        print(
            f"  {figure:7} Stair {ours:7.2f} {unit}   xDSL {theirs:7.2f} {unit}   ratio {theirs / ours:5.1f}",
            flush=True,
        )


def command_seconds(*command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return used() - start


def mlir_opt_limit(text):
    if program := shutil.which("mlir-opt-22") or shutil.which("mlir-opt"):
        with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
            file.write(text)
            file.flush()
            seconds = command_seconds(program, "--allow-unregistered-dialect", "--mlir-disable-threading", file.name)
        print(f"  mlir-opt parses, verifies and prints it in {seconds:.2f} s")


def large_input(modules, ops, generic):
    from stair import ir
    from stair.dialects.builtin import ModuleOp
    from stair.printer import to_text

    block, count = ir.Block(), 0
    originals = cycle(modules)
    while count < ops:
        block.append(copy := next(originals).clone()).sym_name = None
        count += sum(1 for _ in copy.walk())
    return to_text(ModuleOp(block), generic=generic, locations=False), count


def read_by_xdsl(texts, dialects):
    read, write = xdsl_tool(dialects)
    for text in texts:
        try:
            write(read(text))
        except Exception:
            continue
        yield text


def start_up(repeats):
    # pip compiled xDSL's modules as it installed them. An editable install may not have been.
    for package in ("ir", "dialects", "parser", "printer", "tools"):
        compileall.compile_dir(ROOT / package, quiet=1)
    programs = Path(sys.executable).parent
    commands = [(programs / "stair", "opt"), (programs / "xdsl-opt",)]
    times = [[command_seconds(*it, ROOT / "examples/dot.mlir") for it in commands] for _ in range(5 * repeats)]
    ours, theirs = map(min, zip(*times, strict=True))
    print(f"20 lines, whole command\n  stair opt {ours:.3f} s   xdsl-opt {theirs:.3f} s   ratio {theirs / ours:.2f}")


def main():
    from stair.parser import parse, parse_file
    from stair.passes import run_pipeline
    from stair.printer import to_text

    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("--networks", nargs="+", type=Path, default=NETWORKS)
    cli.add_argument("--small", nargs="+", type=Path, default=SAMPLES)
    cli.add_argument("--custom", nargs="+", type=Path, help="by default the networks, lowered to linalg")
    cli.add_argument("--ops", type=int, default=100_000)
    cli.add_argument("--repeats", type=int, default=2)
    cli.add_argument("--only", nargs="+", default=["generic", "small", "custom", "start"])
    args = cli.parse_args()

    if "generic" in args.only:
        networks = list(map(parse_file, args.networks))
        (text, count), (first, _) = large_input(networks, args.ops, True), large_input(networks, 1, True)
        compare(f"Generic form, {count:,} ops", ("parse", "print", "memory"), args.repeats, (), [text], [first])
        mlir_opt_limit(text)
    if "small" in args.only:
        texts = list(read_by_xdsl((to_text(parse_file(path), generic=True) for path in args.small), ()))
        # Each parse starts with nothing remembered. The warm-up only imports dialects and builds grammars.
        compare(f"{len(texts)} small files that both tools read", ("parse",), args.repeats, (), texts, texts)
    if "custom" in args.only:
        modules = list(map(parse_file, args.custom or args.networks))
        for module in [] if args.custom else modules:
            run_pipeline(module, "to-linalg")
        texts = list(read_by_xdsl(map(to_text, modules), CUSTOM_DIALECTS))
        text, count = large_input(list(map(parse, texts)), args.ops, False)
        title = f"Custom syntax, {count:,} ops from {len(texts)} files that both tools read"
        compare(title, ("parse", "print"), args.repeats, CUSTOM_DIALECTS, [text], texts)
        mlir_opt_limit(text)
        compare(
            "Each of those files on its own, ten times", ("parse",), args.repeats, CUSTOM_DIALECTS, texts * 10, texts
        )
    if "start" in args.only:
        start_up(args.repeats)


if __name__ == "__main__":
    main()
