"""Erasing ops, blocks and functions that cannot affect the result."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

import attrs

from ..ir import Attribute, OpaqueAttr, Operation, Region, StringAttr, SymbolRefAttr, SymbolTable
from ..ir.dominance import dominator_tree
from ..ir.symbols import symbols_in
from ..ir.syntax import BARE_NAME
from .effects import ops_within
from .rewriting import Rules


def dce(module: Operation) -> bool:
    """Erase blocks that nothing branches to, and ops without effects whose results are unused."""
    lost_blocks = [erase_unreachable_blocks(region) for region in branching_regions(module)]
    return Rules().apply(module) or any(lost_blocks)


def branching_regions(root: Operation) -> list[Region]:
    """The regions of known ops that have several blocks, inner ones first."""
    ops = reversed([root, *ops_within(root)])
    return [region for op in ops if op.regions and op.definition for region in op.regions if len(region.blocks) > 1]


def erase_unreachable_blocks(region: Region) -> bool:
    reachable = dominator_tree(region)
    lost = [block for block in region.blocks if block not in reachable]
    for block in lost:
        block.parent = None
        for op in block.ops:
            for inner in op.walk():
                inner.operands = ()
    region.blocks[:] = [block for block in region.blocks if block in reachable]
    return bool(lost)


def symbol_dce(module: Operation) -> bool:
    """Erase private functions and other private symbols that nothing refers to."""
    tables = [op for op in module.walk() if SymbolTable in op.traits]
    return erase_unreferenced(module, {op for table in tables for _, op in symbols_in(table) if is_private(op)})


def is_private(op: Operation) -> bool:
    return (op.properties.get("sym_visibility") or op.attributes.get("sym_visibility")) == StringAttr("private")


def erase_unreferenced(root: Operation, candidates: Collection[Operation]) -> bool:
    """Erase those of these symbols that only erased ones refer to. A name counts whatever table it is meant for."""
    unreached: dict[str, list[Operation]] = {}
    for table in root.walk():
        for name, op in symbols_in(table) if table.regions else ():
            if op in candidates and not op.results:
                unreached.setdefault(name, []).append(op)
    pending = [root]
    while pending and unreached:
        op = pending.pop()
        for name in _names_in([*op.properties.values(), *op.attributes.values()]):
            pending += unreached.pop(name, ())
        pending += [it for region in op.regions for block in region.blocks for it in block if it not in candidates]
    for ops in unreached.values():
        for op in ops:
            op.erase()
    return bool(unreached)


def _names_in(pending: list[Any]) -> Iterator[str]:
    """The symbols that these attributes may name, at any depth."""
    while pending:
        item = pending.pop()
        if isinstance(item, SymbolRefAttr):
            yield from (item.name, *item.nested)
        elif isinstance(item, OpaqueAttr):
            yield from (bare or quoted for bare, quoted in re.findall(rf'@(?:({BARE_NAME})|"([^"]*)")', item.text))
        elif isinstance(item, tuple):
            pending += item
        elif isinstance(item, Attribute) and attrs.has(type(item)):
            pending += attrs.astuple(item, recurse=False)
