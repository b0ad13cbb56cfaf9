"""Reads the text of Paddle's PIR."""

from ...ir import Operation
from ...ir.diagnostics import Source
from .program import build_module
from .statements import read_statements


def read(source: Source) -> Operation:
    return build_module(*read_statements(source), source)
