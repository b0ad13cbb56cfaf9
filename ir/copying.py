"""Deep copies of ops: in memory, and as the flat tables that pickle stores."""

from __future__ import annotations

from typing import Any, TypeVar

from .blocks import Block, Region
from .collector import collector_paused
from .locations import Location
from .operation import Operation
from .terms import Type
from .values import Value

Op = TypeVar("Op", bound=Operation)


def _add_argument(block: Block, type: Type, name: str | None, location: Location, keyword: str | None) -> Value:
    """The keywords of a copy are distinct already, and to check each against the others would be quadratic."""
    argument = block.add_argument(type, name, location)
    argument.keyword = keyword
    return argument


def _empty_like(region: Region, values: dict[Value, Value], blocks: dict[Block, Block]) -> Region:
    twin = Region()
    twin.comments = region.comments
    for block in region.blocks:
        new = blocks[block] = twin.append(Block())
        new.name, new.comments = block.name, block.comments
        for old in block.arguments:
            values[old] = _add_argument(new, old.type, old.name, old.location, old.keyword)
    return twin


def clone(root: Op, values: dict[Value, Value]) -> Op:
    blocks: dict[Block, Block] = {}
    copies: dict[Value, Value] = {}
    twins: list[Any] = []
    unfinished: list[tuple[Operation, Operation]] = []
    with collector_paused():
        for op in root.walk():
            twins.append(twin := object.__new__(type(op)))
            operands: Any = tuple(map(copies.get, op._operands))
            # An operand may come from outside, or from an op that is yet to be copied.
            if None in operands:
                operands = ()
                unfinished.append((op, twin))
            regions = tuple([_empty_like(region, copies, blocks) for region in op.regions]) if op.regions else ()
            successors = tuple([blocks.get(block, block) for block in op.successors]) if op.successors else ()
            types = (op.results[0].type,) if len(op.results) == 1 else op.result_types
            properties, attributes = op.properties.copy(), op.attributes.copy()
            twin._assemble(op.name, operands, types, properties, attributes, regions, successors, op.location)
            twin.comments = op.comments
            for old in op.results:
                new = copies[old] = twin.results[old.index]
                new.name = old.name
            if op.parent is not None and op is not root:
                blocks[op.parent].insert(twin, None)
        values.update(copies)
        for op, twin in unfinished:
            twin.operands = map(values.get, op.operands, op.operands)
    twins[0].file = root.file and root.file.copy()
    return twins[0]


@collector_paused()
def flatten(root: Operation) -> tuple[list[Any], list[Any], Any]:
    """One row per op, with values and blocks as numbers; the values from outside the op; and its file."""
    ops = list(root.walk())
    values: dict[Value | None, int | None] = {None: None}
    blocks: dict[Block | None, int] = {}
    for op in ops:
        inner = [block for region in op.regions for block in region.blocks]
        for block in inner:
            blocks[block] = len(blocks)
        for value in (*(argument for block in inner for argument in block.arguments), *op.results):
            values[value] = len(values) - 1
    outside = list(dict.fromkeys(value for op in ops for value in op.operands if value not in values))
    values.update((value, at) for at, value in enumerate(outside, len(values) - 1))
    rows = [
        (
            (op.name, op.properties, op.attributes, op.location, op.comments),
            [(result.type, result.name) for result in op.results],
            [(region.comments, [_block_row(block) for block in region.blocks]) for region in op.regions],
            [values[value] for value in op.operands],
            [blocks.get(block) for block in op.successors],
            blocks.get(op.parent),
        )
        for op in ops
    ]
    return rows, [(value.type, value.name) for value in outside], root.file


def _block_row(block: Block) -> tuple[Any, ...]:
    return block.name, block.comments, [(item.type, item.name, item.location, item.keyword) for item in block.arguments]


def unflatten(rows: list[Any], outside: list[Any], file: Any) -> Operation:
    ops: list[Operation] = []
    values: list[Any] = []
    blocks: list[Block] = []
    with collector_paused():
        for (name, properties, attributes, location, comments), results, region_rows, _, targets, parent in rows:
            regions = [Region() for _ in region_rows]
            for region, (region_comments, block_rows) in zip(regions, region_rows, strict=True):
                region.comments = region_comments
                for block_row in block_rows:
                    blocks.append(block := region.append(Block()))
                    block.name, block.comments, arguments = block_row
                    values += [_add_argument(block, *argument) for argument in arguments]
            successors = [Block() if at is None else blocks[at] for at in targets]
            types = [type for type, _ in results]
            ops.append(op := Operation.create(name, (), types, properties, attributes, regions, successors, location))
            op.comments = comments
            for result, (_, value_name) in zip(op.results, results, strict=True):
                result.name = value_name
            values += op.results
            if parent is not None:
                blocks[parent].append(op)
        values += [*(Value(*row) for row in outside), None]
        for op, row in zip(ops, rows, strict=True):
            op.operands = [values[-1 if at is None else at] for at in row[3]]
    ops[0].file = file
    return ops[0]
