"""The ops that every module may hold."""

from ..ir import (
    Block,
    Body,
    DefaultDialect,
    GraphRegions,
    Isolated,
    NoTerminator,
    Operands,
    Operation,
    Property,
    Pure,
    Results,
    SingleBlock,
    SymbolTable,
    kinds,
)

__all__ = ["ModuleOp", "UnrealizedConversionCastOp"]


class ModuleOp(Operation, name="builtin.module"):
    """A container of functions and other symbols. `ModuleOp(Block(ops=[...]))` builds one."""

    body = Body()
    sym_name = Property(kinds.SYMBOL_NAME, default=None)
    sym_visibility = Property(str, default=None)
    traits = (Isolated, SymbolTable, GraphRegions, NoTerminator, SingleBlock, DefaultDialect("builtin"))
    format = "{$sym_name} attr-dict-with-keyword $body"

    @property
    def block(self) -> Block:
        return self.body.block

    def verify(self) -> None:
        if not self.body.blocks or self.block.arguments:
            raise self.error("needs one block, without arguments")
        for key in self.attributes:
            if "." not in key:
                raise self.error(f"takes only attributes with a dialect's prefix, such as 'my.{key}'")


class UnrealizedConversionCastOp(Operation, name="builtin.unrealized_conversion_cast"):
    """Stands for a conversion between types that is yet to be made."""

    inputs = Operands()
    outputs = Results()
    traits = (Pure,)
    format = "{$inputs : type($inputs)} to type($outputs) attr-dict"

    def verify(self) -> None:
        if not self.outputs:
            raise self.error("needs at least one result")
