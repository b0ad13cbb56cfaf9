"""What an op can contribute to a cost, and the table that says so for each dialect.

The module `sources/DIALECT.py` is imported when a dialect is first met. It may define either of:

    describe(op) -> Iterable[Finding] | None    one run of the op; nothing if it is free, None if it is not known
    prepare(module, settings) -> Settings       rewrites the module first, and gives the settings that it left unused
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from attrs import frozen

from ...costmodel import Workload
from ...costmodel.streaming import Work
from ...ir import Operation, Region
from ..to_linalg.rules import rules_for
from . import sources

_SHARED_SOURCES = {"math": "arith", "complex": "arith", "index": "arith", "memref": "tensor", "gapp": "ga"}


@frozen(kw_only=True)
class Settings:
    """`function` is where the count starts, `sizes` is the option of `to-linalg`, and `fuse` runs that pass."""

    function: str | None = None
    sizes: str = ""
    fuse: bool = False


@frozen
class Contraction:
    """Multiply-accumulates, for the mapper. `stem` starts the name of one whose op was given none."""

    workload: Workload
    read_initial_output: bool = False
    stem: str | None = None
    count: int = 1


@frozen
class Streamed:
    """Any other work."""

    work: Work
    stem: str | None = None
    count: int = 1


@frozen
class Scalar:
    """Work on single values, which is summed into one entry for the module."""

    work: Work


@frozen
class Skipped:
    reason: str
    what: str | None = None
    count: int = 1


@frozen
class Assumed:
    text: str


@frozen
class Repeat:
    region: Region
    times: int = 1


@frozen
class Call:
    callee: str


Finding = Contraction | Streamed | Scalar | Skipped | Assumed | Repeat | Call
DYNAMIC = Skipped("its size is dynamic")


@cache
def _source(dialect: str) -> ModuleType | None:
    name = _SHARED_SOURCES.get(dialect, dialect)
    known = any(module.name == name for module in iter_modules(sources.__path__))
    return import_module(f"{sources.__name__}.{name}") if known else None


def prepare(module: Operation, settings: Settings) -> Settings:
    for source in dict.fromkeys(map(_source, sorted({op.dialect for op in module.walk()}))):
        if rewrite := getattr(source, "prepare", None):
            settings = rewrite(module, settings)
    return settings


def describe(op: Operation) -> Iterable[Finding]:
    rule = getattr(_source(op.dialect), "describe", None)
    if rule is not None and (findings := rule(op)) is not None:
        return findings
    reason = "it is not lowered to linalg" if rules_for(op.dialect) else "no cost is known for it"
    return [Skipped(reason), *each_once(op, "is not understood, so what it holds is counted once")]


def each_once(op: Operation, assumption: str) -> list[Finding]:
    """For an op whose regions run an unknown number of times. The assumption continues the op's name."""
    regions = [Repeat(region) for region in op.regions if region.blocks]
    return [Assumed(f"'{op.name}' {assumption}"), *regions] if regions else []
