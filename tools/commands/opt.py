"""Parse, verify, run passes and print."""

from __future__ import annotations

import argparse

from ...printer import to_text
from ..files import add_input, add_output, read_module, write_output


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add_output(parser)
    parser.add_argument("-p", "--pipeline", help="passes, such as 'canonicalize,map{arch=eyeriss}'")
    parser.add_argument("--generic", action="store_true", help="print every op in generic form")


def run(args: argparse.Namespace) -> None:
    module = read_module(args)
    if args.pipeline:
        from ...passes import run_pipeline

        run_pipeline(module, args.pipeline)
    write_output(args.output, to_text(module, generic=args.generic))
