"""The core of Paddle's PIR: what its `builtin` and `cf` dialects hold and MLIR's do not.

mlir-opt refuses unknown ops of those two dialects, so `builtin.combine` is `pir.combine` here, and `cf.yield` is
`pir.cf.yield`. Such ops need no declaration: they are kept whole.
"""

import re

from attrs import frozen

from ..ir import (
    Attribute,
    Block,
    Body,
    ComplexType,
    FloatAttr,
    FloatType,
    HasParent,
    IntegerType,
    NoTerminator,
    Operation,
    Pure,
    Result,
    SingleBlock,
    Type,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
    index,
)

__all__ = [
    "ComplexAttr",
    "ForeignAttr",
    "ForeignType",
    "InletType",
    "NullAttr",
    "NullOp",
    "NullType",
    "OutletType",
    "PointerAttr",
    "ProgramOp",
    "StackType",
    "VecType",
]

# The module's attribute that names the release whose way of printing it has.
STYLE = "pir.style"
# What each style puts before `tensor<`.
TENSOR_PREFIXES = {"2.6": "pd_op.", "3.0": "builtin.", "3.3": ""}
# The attribute in which an op lists one dictionary for each argument of its blocks.
ARGUMENT_ATTRIBUTES = "pir.argument_attributes"
KEYWORD_PREFIX = "kwarg_"
YIELD = "pir.cf.yield"
NUMBER_TAGS: dict[Type, str] = {f32: "Float", f64: "Double", i32: "Int32", i64: "Int64", index: "Index"}
# Without a tag, such a number is an i64 and any other an f64.
is_integer = re.compile(r"0|-?[1-9][0-9]*").fullmatch


@frozen
class NullType(Type):
    """The type of an absent operand, or of a result that is not wanted."""

    mnemonic = "pir.null"


@frozen
class VecType(Type):
    """A list of values that travels as one."""

    mnemonic, format = "pir.vec", "<$types>"
    types: tuple[Type, ...]


@frozen
class StackType(Type):
    """What a loop or a branch saves for its gradient."""

    mnemonic = "pir.stack"


@frozen
class InletType(Type):
    """The end of a stack that is pushed to."""

    mnemonic = "pir.inlet"


@frozen
class OutletType(Type):
    """The end of a stack that is popped from."""

    mnemonic = "pir.outlet"


@frozen
class ForeignType(Type):
    """A type that Stair does not know, as Paddle prints it."""

    mnemonic, format = "pir.foreign", "<$text>"
    text: str


@frozen
class NullAttr(Attribute):
    """An absent attribute."""

    mnemonic = "pir.null"


@frozen
class PointerAttr(Attribute):
    """An address in the process that printed the program."""

    mnemonic, format = "pir.pointer", "<$address>"
    address: int

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.address < 2**64:
            raise ValueError("an address has 64 bits, and is not negative")


@frozen
class ComplexAttr(Attribute):
    """A complex number."""

    mnemonic, format = "pir.complex", "<$real, $imaginary>"
    real: FloatAttr
    imaginary: FloatAttr

    def __attrs_post_init__(self) -> None:
        if {self.real.type, self.imaginary.type} not in ({f32}, {f64}):
            raise ValueError("the parts of a complex number are both f32 or both f64")


@frozen
class ForeignAttr(Attribute):
    """An attribute that Stair does not know, as Paddle prints it."""

    mnemonic, format = "pir.foreign", "<$text>"
    text: str


class NullOp(Operation, name="pir.null"):
    """Gives the value that stands for an absent operand."""

    result = Result(NullType())
    traits = (Pure,)


class ProgramOp(Operation, name="pir.program"):
    """Holds a program that has keyword arguments, which the block of a module cannot have."""

    body = Body()
    traits = (SingleBlock, NoTerminator, HasParent("builtin.module"))

    def verify(self) -> None:
        if not self.body.blocks:
            raise self.error("needs a block")


NAMED_TYPES: dict[str, Type] = {
    "bf16": bf16,
    "f16": f16,
    "f32": f32,
    "f64": f64,
    "f8e4m3fn": FloatType("f8E4M3FN"),
    "f8e5m2": FloatType("f8E5M2"),
    "b": i1,
    "i8": i8,
    "u8": IntegerType(8, "unsigned"),
    "i16": i16,
    "i32": i32,
    "i64": i64,
    "index": index,
    "c64": ComplexType(f32),
    "c128": ComplexType(f64),
    "cf.stack": StackType(),
    "cf.inlet": InletType(),
    "cf.outlet": OutletType(),
    "<<NULL TYPE>>": NullType(),
}


def name_in_ir(name: str) -> str:
    """The name that an op of a dump has in the IR."""
    dialect, _, rest = name.partition(".")
    return f"pir.{rest}" if dialect == "builtin" else f"pir.{name}" if dialect == "cf" else name


def name_in_paddle(name: str) -> str:
    """The inverse of `name_in_ir`."""
    dialect, _, rest = name.partition(".")
    return name if dialect != "pir" else rest if rest.startswith("cf.") else f"builtin.{rest}"


def program_block(module: Operation) -> Block:
    """The block that holds the ops of a program."""
    block = module.regions[0].block
    only = block.first_op
    return only.body.block if isinstance(only, ProgramOp) and only.next is None else block
