"""The input and output that commands share."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from ..ir import DiagnosticError, Operation
from ..parser import parse
from ..parser.api import SYNTAXES, decode


def add_input(parser: argparse.ArgumentParser, is_required: bool = False) -> None:
    if is_required:
        parser.add_argument("file", help="the input, or - for standard input")
    else:
        parser.add_argument("file", nargs="?", default="-", help="the input; standard input by default")
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--input-syntax", choices=list(SYNTAXES), help="by default it is detected")
    parser.add_argument("--algebra", help="the geometric algebra of a GAALOPScript file or a GAPP listing")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="standard output by default")


def read_text(path: str) -> tuple[str, str]:
    """The text of a file, or for "-" of standard input, and the name to call it by."""
    if path == "-":
        return decode(sys.stdin.buffer.read()), "<stdin>"
    try:
        return decode(Path(path).read_bytes()), path
    except OSError as error:
        raise DiagnosticError(f"cannot read {path}: {error.strerror}") from error


def parse_input(text: str, filename: str, args: argparse.Namespace, verify: bool = True) -> Operation:
    return parse(text, filename=filename, syntax=args.input_syntax, algebra=args.algebra, verify=verify)


def read_module(args: argparse.Namespace) -> Operation:
    return parse_input(*read_text(args.file), args)


def write_output(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write to standard output for "-". A file is replaced whole or not at all."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    try:
        _replace(Path(path), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DiagnosticError(f"cannot write {os.fspath(path)}: {error.strerror}") from error


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
