"""Write the source of a function's kernels."""

from __future__ import annotations

import argparse

from ...backends import emit
from ...backends.api import TARGETS
from ...passes import run_pipeline
from ..files import add_input, add_output, read_module, write_output


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add_output(parser)
    parser.add_argument("-t", "--target", default="opencl", choices=TARGETS, help="by default opencl")
    parser.add_argument("-f", "--function", default="main", metavar="NAME", help="by default main")
    parser.add_argument("--processor", choices=("cpu", "gpu"), help="what to schedule for; by default a CPU for OpenCL")
    parser.add_argument("--sizes", help="dynamic sizes of StableHLO and Paddle, such as batch=8")
    parser.add_argument("--style", help="for geometric algebra: arrays (the default), gaalop or gaalop-fragment")
    parser.add_argument("-p", "--pipeline", help="passes to run first")


def run(args: argparse.Namespace) -> None:
    module = read_module(args)
    if args.pipeline:
        run_pipeline(module, args.pipeline)
    options = {name: value for name in ("processor", "sizes", "style") if (value := getattr(args, name))}
    write_output(args.output, emit(module, args.function, args.target, **options))
