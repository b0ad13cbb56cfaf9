"""Run a function on arrays and numbers."""

from __future__ import annotations

import argparse
from pathlib import Path

from ...backends import load
from ...backends.api import BACKENDS, lower_front_ends
from ...backends.arguments import checked_arguments, find_function
from ...ir import MemRefType
from ...passes import run_pipeline
from ..arrays import FILE_SUFFIXES, as_file, as_json, as_text, read_arguments
from ..cli import UsageError
from ..files import add_input, add_output, read_module, write_output


def _steps(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a positive integer, not '{text}'")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser, is_required=True)
    described = "a .npy file, an .npz file of several, a number, or a list such as '[[1, 2], [3, 4]]'"
    # With "*", argparse would refuse the arguments that follow a flag.
    parser.add_argument("arguments", nargs="+", default=[], metavar="ARGUMENT", help=described).required = False
    add_output(parser)
    parser.add_argument("-f", "--function", default="main", metavar="NAME", help="by default main")
    parser.add_argument("-b", "--backend", default="interpreter", choices=BACKENDS, help="by default the interpreter")
    parser.add_argument("-p", "--pipeline", help="passes to run first")
    parser.add_argument("--sizes", default="", help="dynamic sizes of StableHLO and Paddle, such as batch=8")
    parser.add_argument("--json", action="store_true", help="write the results as JSON")
    parser.add_argument("--max-steps", type=_steps, metavar="N", help="stop a run that enters more blocks than this")


def run(args: argparse.Namespace) -> None:
    suffix = Path(args.output).suffix
    if args.json and suffix in FILE_SUFFIXES:
        raise UsageError(f"--json writes text, not a {suffix} file")
    module = read_module(args)
    if args.pipeline:
        run_pipeline(module, args.pipeline)
    lower_front_ends(module, args.sizes)
    call = load(module, args.function, args.backend, max_steps=args.max_steps)
    function = find_function(module, args.function)
    parameters = function.entry.arguments
    arguments = read_arguments(args.arguments, [parameter.name or "" for parameter in parameters])
    memrefs = [parameter.index for parameter in parameters if isinstance(parameter.type, MemRefType)]
    if memrefs:
        arguments = checked_arguments(function, arguments)
    arrays = {f"out{at}": result for at, result in enumerate(call(*arguments))}
    arrays |= {f"arg{at}": arguments[at] for at in memrefs}
    spell = as_json if args.json else as_text
    write_output(args.output, as_file(arrays, suffix) if suffix in FILE_SUFFIXES else spell(arrays))
