"""Write the reference of a dialect, from its definitions."""

from __future__ import annotations

import argparse

from ..files import add_output, write_output
from ..reference import dialect_reference


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dialect", help="the name of a dialect, ours or a plug-in")
    add_output(parser)


def run(args: argparse.Namespace) -> None:
    write_output(args.output, dialect_reference(args.dialect))
