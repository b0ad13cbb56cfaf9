"""Makes IR of statements: resolves names, recovers the types that Paddle does not print, and tells the style."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lark import Token

from ...dialects import pd_op, pir
from ...dialects.builtin import ModuleOp
from ...ir import (
    ArrayAttr,
    Attribute,
    Block,
    DictAttr,
    NoneType,
    Operation,
    Region,
    StringAttr,
    TensorType,
    Type,
    Value,
)
from ...ir.diagnostics import Source, counted, did_you_mean
from ...ir.locations import SourceLocation
from ...ir.nesting import Steps, run_nested
from ...ir.trivia import Comments, FileInfo
from .statements import BlockText, FileText, Statement

# Stands for a type until a use shows it. It stays on a keyword argument that nothing uses.
_UNSTATED = NoneType()
_NULL = "<<NULL VALUE>>"
_UNQUOTED = r'"(?<!\\")(?:[^"\\]|\\"|\\)*+"|//.*'
# An op's operand types look like a tag, but an arrow follows them.
_TAG_OR_BARE_KEYWORD = r"[:,\[]\s*\([\w.]+\)(?!\s*->)|\^kw:%"


def _style(text: str) -> str:
    """By the first tensor type. A program without one is told by its indentation and its tags."""
    for found in re.finditer(rf"{_UNQUOTED}|(?<![\w.])(builtin\.|pd_op\.|)tensor<", text):
        if found[1] is not None:
            return next(style for style, prefix in pir.TENSOR_PREFIXES.items() if prefix == found[1])
    if re.match(r"\s*\{\n \(", text):
        return "2.6"
    return "3.0" if re.search(_TAG_OR_BARE_KEYWORD, re.sub(_UNQUOTED, "", text)) else "3.3"


def _argument_attributes(blocks: Sequence[BlockText]) -> dict[str, Attribute]:
    listed = [argument.attributes or {} for block in blocks for argument in (*block.positional, *block.keywords)]
    return {pir.ARGUMENT_ATTRIBUTES: ArrayAttr(map(DictAttr, listed))} if any(listed) else {}


def build_module(file: FileText, source: Source) -> Operation:
    builder, region = _Builder(source), Region(Block())
    run_nested(builder.fill(region, file.block))
    builder.infer_loop_types()
    location = SourceLocation(source, 0)
    if region.block.arguments:
        program = pir.ProgramOp(region, attributes=_argument_attributes([file.block]), location=location)
        region = Region(Block(ops=[program]))
    module = ModuleOp(region, attributes={pir.STYLE: StringAttr(_style(source.text))}, location=location)
    if file.opening_comments:
        module.comments = Comments(tuple(map(str, file.opening_comments)))
    module.file = FileInfo(syntax="pir", closing_comments=tuple(map(str, file.closing_comments)))
    return module


class _Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.visible: dict[str, Value] = {}
        self.definitions: dict[str, int] = {}
        self.loops: list[pd_op.WhileOp] = []

    def fill(self, region: Region, text: BlockText) -> Steps:
        block, outer_count = region.block, len(self.visible)
        self._add_arguments(block, text)
        comments: list[str] = []
        for statement in text.statements:
            if not isinstance(statement, Statement):
                if self._ends_a_line(statement) and (last := block.last_op) is not None:
                    last.comments = Comments(last.comments.before if last.comments else (), str(statement))
                else:
                    comments.append(str(statement))
                continue
            op = block.append(self._operation(statement, block))
            if comments:
                op.comments, comments = Comments(tuple(comments)), []
            for inner, inner_text in zip(op.regions, statement.blocks, strict=True):
                yield self.fill(inner, inner_text)
            for name, result in zip(statement.results, op.results, strict=True):
                self._define(name, result)
        if comments:
            region.comments = Comments(tuple(comments))
        while len(self.visible) > outer_count:
            self.visible.popitem()

    def _ends_a_line(self, comment: Token) -> bool:
        end = _offset(comment)
        return bool(self.source.text[self.source.text.rfind("\n", 0, end) + 1 : end].strip())

    def _add_arguments(self, block: Block, text: BlockText) -> None:
        for at, (name, _) in enumerate((*text.positional, *text.keywords)):
            argument = block.add_argument(_UNSTATED, location=SourceLocation(self.source, _offset(name)))
            self._define(name, argument)
            if at >= len(text.positional):
                argument.keyword = name[1:].removeprefix(pir.KEYWORD_PREFIX)

    def _operation(self, statement: Statement, block: Block) -> Operation:
        results, name, operands, attributes, operand_types, result_types, blocks = statement
        location = SourceLocation(self.source, _offset(name))
        quoted = repr(name.strip('"'))
        for values, types, noun in ((operands, operand_types, "operand"), (results, result_types, "result")):
            if types is not None and len(types) != len(values):
                raise location.error(f"{quoted} has {counted(len(values), noun)}, but {counted(len(types), 'type')}")
        ir_name = pir.name_in_ir(name.strip('"'))
        if ir_name in ("pir.null", "pir.program") or name.strip('"').startswith("pir."):
            raise location.error(f"the name {quoted} is reserved for Stair's own ops")
        if operand_types is None and result_types is not None and ir_name not in ("pd_op.if", "pd_op.pylayer"):
            raise location.error(f"{quoted} needs ': (its operands' types)' before its '->'")
        if result_types is None and ir_name != "pd_op.while":
            raise location.error(f"only 'pd_op.while' has a condition and inputs, and this is {quoted}")
        types = operand_types or [_UNSTATED] * len(operands)
        op = Operation.create(
            ir_name,
            [self._operand(operand, type, block) for operand, type in zip(operands, types, strict=True)],
            [_UNSTATED] * len(results) if result_types is None else result_types,
            attributes=attributes | _argument_attributes(blocks) if blocks else attributes,
            regions=[Region(Block()) for _ in blocks],
            location=location,
        )
        if isinstance(op, pd_op.WhileOp):
            self.loops.append(op)
        return op

    def _operand(self, name: Token, type: Type, block: Block) -> Value:
        if name == _NULL:
            value = block.append(pir.NullOp(location=SourceLocation(self.source, _offset(name)))).result
            value.name = "null"
        elif (value := self.visible.get(str(name))) is None:
            if name in self.definitions:
                note = self.source.diagnostic(self.definitions[name], "this definition is in another block")
                raise self.source.error(_offset(name), f"{name} is not defined here", note)
            hint = "" if name[1:].isdigit() else did_you_mean(name, self.visible)
            raise self.source.error(_offset(name), f"{name} is not defined before this use{hint}")
        if value.type is _UNSTATED:
            value.type = type
        elif type is not value.type and type is not _UNSTATED and type != value.type:
            raise self.source.error(_offset(name), f"{name} is used as {_text(type)}, but it is {_text(value.type)}")
        return value

    def _define(self, name: Token, value: Value) -> None:
        if name == _NULL:
            raise self.source.error(_offset(name), f"a result needs a name, and cannot be {_NULL}")
        if name in self.visible:
            note = self.source.diagnostic(self.definitions[name], "first defined here")
            raise self.source.error(_offset(name), f"{name} is already defined", note)
        self.visible[str(name)], self.definitions[str(name)] = value, _offset(name)
        value.name = name[1:]

    def infer_loop_types(self) -> None:
        """What no use gave a type takes it from its counterparts, which an earlier or a later loop may have typed."""
        for loop in (*self.loops, *reversed(self.loops)):
            body = loop.regions[0].block if loop.regions else Block()
            for carried in zip(body.arguments, loop.operands[1:], loop.results, strict=False):
                known = next((value.type for value in carried if value.type is not _UNSTATED), _UNSTATED)
                for value in carried:
                    if value.type is _UNSTATED:
                        value.type = known


def _offset(token: Token) -> int:
    return token.start_pos or 0


def _text(type: Type) -> str:
    """Near enough to what the user typed."""
    if isinstance(type, TensorType):
        return f"tensor<{''.join(f'{-1 if size is None else size}x' for size in type.dims)}{_text(type.element)}>"
    return next((name for name, named in pir.NAMED_TYPES.items() if named == type), str(type))
