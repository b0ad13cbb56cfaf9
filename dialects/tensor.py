"""Making, reading, slicing and reshaping tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from ..ir import (
    Block,
    Body,
    Constraint,
    EndsWith,
    FloatType,
    Grammar,
    HasParent,
    IntegerType,
    Operand,
    Operands,
    Operation,
    Printer,
    Property,
    Pure,
    Reader,
    Result,
    ShapedType,
    SingleBlock,
    TensorType,
    Terminator,
    Type,
    Value,
    element_type,
    index,
    kinds,
)
from ..ir.diagnostics import counted
from ._elementwise import is_signless_or_index, shapes_agree
from ._slicing import (
    MIXED_RULE,
    REASSOCIATION,
    ExpansionOp,
    ExtractionOp,
    Groups,
    Mixed,
    SliceOp,
    check_dynamic_sizes,
    check_indices,
    check_reassociation,
    collapsed_shape,
    dropped_dimensions,
    known,
    mixed,
    mixed_fields,
    mixed_text,
    read_mixed,
    read_slice,
    shaped,
)

__all__ = [
    "BitcastOp",
    "CastOp",
    "CollapseShapeOp",
    "ConcatOp",
    "DimOp",
    "EmptyOp",
    "ExpandShapeOp",
    "ExtractOp",
    "ExtractSliceOp",
    "FromElementsOp",
    "GatherOp",
    "GenerateOp",
    "InsertOp",
    "InsertSliceOp",
    "PadOp",
    "ParallelInsertSliceOp",
    "RankOp",
    "ReshapeOp",
    "ScatterOp",
    "SplatOp",
    "YieldOp",
]

_RANKED = Constraint("a ranked tensor", lambda type: isinstance(type, TensorType) and type.shape is not None)
_STATIC = Constraint("a tensor of static shape", lambda type: isinstance(type, TensorType) and type.is_static)
_INDICES = Constraint(
    "a ranked tensor of integers", lambda type: _RANKED.accepts(type) and is_signless_or_index(element_type(type))
)
_YIELDS = (Pure, SingleBlock, EndsWith("tensor.yield", implicit=True))


def _spelled(shape: Sequence[int | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def _check_elements(op: Operation, source: Value, target: Value) -> None:
    if element_type(source.type) != element_type(target.type):
        raise op.error(f"cannot change the element type, as from {source.type} to {target.type}")


def _check_generator(op: Operation) -> None:
    """The op's region makes an element of its result from an index for each dimension."""
    type, block = shaped(op.results[0]), op.regions[0].block
    if [argument.type for argument in block.arguments] != [index] * type.rank:
        raise op.error(f"needs a region that takes one index for each dimension of {type}")
    if block.terminator.operand_types != (type.element,):
        raise op.error(f"needs a region that yields {type.element}")


class EmptyOp(Operation, name="tensor.empty"):
    """A tensor whose elements are unspecified: `EmptyOp([], type)`, with a value for each dynamic size."""

    dynamic_sizes, result = Operands(index), Result(_RANKED)
    traits, format = (Pure,), "($dynamic_sizes) : type($result)"

    @staticmethod
    def of(sizes: Mixed, element: Type) -> EmptyOp:
        return EmptyOp([size for size in sizes if isinstance(size, Value)], TensorType(known(sizes), element))

    def verify(self) -> None:
        check_dynamic_sizes(self, self.dynamic_sizes)


class SplatOp(Operation, name="tensor.splat"):
    """A tensor with one value in every element."""

    input, dynamic_sizes, result = Operand(like="result", by=element_type), Operands(index), Result(_RANKED)
    traits, format = (Pure,), "$input{[$dynamic_sizes]} : type($result)"

    def verify(self) -> None:
        check_dynamic_sizes(self, self.dynamic_sizes)


class FromElementsOp(Operation, name="tensor.from_elements"):
    """A tensor of these values, in row-major order."""

    elements, result = Operands(like="result", by=element_type), Result(_STATIC)
    traits, format = (Pure,), "{$elements} attr-dict : type($result)"

    def verify(self) -> None:
        if len(self.elements) != (size := shaped(self.result).size):
            raise self.error(f"needs {counted(size, 'element')} for {self.result.type}, not {len(self.elements)}")


class GenerateOp(Operation, name="tensor.generate"):
    """A tensor whose region computes each element from its indices."""

    dynamic_sizes, result, body = Operands(index), Result(_RANKED), Body()
    traits = _YIELDS
    grammar = Grammar('start: [VALUES] REGION [DICTIONARY] ":" TYPE')

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        sizes, body, attributes, type = parts
        return cls(reader.operands(sizes, index), type, body, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.join(self.dynamic_sizes)}".rstrip(), " ")
        printer.region(self.body)
        printer.attribute_dict(self)
        printer.write(" : ", self.result.type)

    def verify(self) -> None:
        check_dynamic_sizes(self, self.dynamic_sizes)
        _check_generator(self)


class YieldOp(Operation, name="tensor.yield"):
    """Gives the element of a `tensor.generate` or a `tensor.pad`."""

    value = Operand()
    traits, format = (Pure, Terminator, HasParent("tensor.generate", "tensor.pad")), "$value : type($value)"


class DimOp(Operation, name="tensor.dim"):
    """The size of one dimension."""

    source, dimension, result = Operand(TensorType), Operand(index), Result(index)
    traits, format = (Pure,), "attr-dict $source, $dimension : type($source)"

    def verify(self) -> None:
        if shaped(self.source).shape == ():
            raise self.error(f"needs a tensor that has dimensions, not {self.source.type}")


class RankOp(Operation, name="tensor.rank"):
    """The number of dimensions."""

    tensor, result = Operand(TensorType), Result(index)
    traits, format = (Pure,), "$tensor : type($tensor)"


class ExtractOp(Operation, name="tensor.extract"):
    """One element."""

    tensor, indices, result = Operand(_RANKED), Operands(index), Result(like="tensor", by=element_type)
    traits, format = (Pure,), "$tensor[$indices] : type($tensor)"

    def verify(self) -> None:
        check_indices(self, self.tensor, self.indices)


class InsertOp(Operation, name="tensor.insert"):
    """A tensor with one element replaced."""

    scalar, dest, indices = Operand(like="dest", by=element_type), Operand(_RANKED), Operands(index)
    result = Result(like="dest")
    traits, format = (Pure,), "$scalar into $dest[$indices] : type($dest)"

    def verify(self) -> None:
        check_indices(self, self.dest, self.indices)


class CastOp(Operation, name="tensor.cast"):
    """The same tensor, with more or less of its shape known."""

    source, result = Operand(TensorType), Result(TensorType)
    traits, format = (Pure,), "$source : type($source) to type($result)"

    def verify(self) -> None:
        _check_elements(self, self.source, self.result)
        if not shapes_agree(shaped(self.source).shape, shaped(self.result).shape):
            raise self.error(f"cannot change the shape, as from {self.source.type} to {self.result.type}")


class BitcastOp(Operation, name="tensor.bitcast"):
    """The same bits as elements of another type."""

    source, result = Operand(TensorType), Result(TensorType)
    traits, format = (Pure,), "$source : type($source) to type($result)"

    def verify(self) -> None:
        source, target = shaped(self.source), shaped(self.result)
        widths = [it.element.width for it in (source, target) if isinstance(it.element, IntegerType | FloatType)]
        if len(widths) != 2 or widths[0] != widths[1] or not shapes_agree(source.shape, target.shape):
            raise self.error(f"needs tensors of one shape, of numbers of one width, not {source} and {target}")


class ReshapeOp(Operation, name="tensor.reshape"):
    """The same elements in the shape that another tensor lists."""

    source, shape, result = Operand(TensorType), Operand(_INDICES), Result(TensorType)
    traits, format = (Pure,), "$source($shape) : functional-type"

    def verify(self) -> None:
        _check_elements(self, self.source, self.result)
        source, sizes, target = shaped(self.source), shaped(self.shape), shaped(self.result)
        if sizes.rank != 1 or (target.shape is not None and sizes.dims != (target.rank,)):
            raise self.error(f"needs a list with one size for each dimension of {target}, not {sizes}")
        if source.is_static and target.is_static and source.size != target.size:
            raise self.error(f"cannot change the number of elements, as from {source} to {target}")


class CollapseShapeOp(Operation, name="tensor.collapse_shape"):
    """Merges each group of neighbouring dimensions into one."""

    source, reassociation, result = Operand(_RANKED), Property(REASSOCIATION), Result(_RANKED)
    traits, format = (Pure,), "$source $reassociation : type($source) into type($result)"

    @staticmethod
    def of(source: Value, groups: Groups) -> CollapseShapeOp:
        type = shaped(source)
        return CollapseShapeOp(source, groups, TensorType(collapsed_shape(type.dims, groups), type.element))

    def verify(self) -> None:
        check_reassociation(self, self.reassociation, shaped(self.source), shaped(self.result))


class ExpandShapeOp(ExpansionOp, name="tensor.expand_shape"):
    """Splits each dimension into a group of dimensions."""

    source, result = Operand(_RANKED), Result(_RANKED)

    @staticmethod
    def of(source: Value, groups: Groups, sizes: Mixed) -> ExpandShapeOp:
        type = TensorType(known(sizes), shaped(source).element)
        return ExpandShapeOp(source, groups, type, **mixed_fields(output_shape=sizes))


class ConcatOp(Operation, name="tensor.concat"):
    """Joins tensors along one dimension."""

    dim, inputs, result = Property(int), Operands(_RANKED), Result(_RANKED)
    traits, format = (Pure,), "dim($dim) $inputs : functional-type"

    def verify(self) -> None:
        dim, target = self.dim, shaped(self.result)
        if not self.inputs or not 0 <= dim < target.rank:
            raise self.error(f"needs at least one tensor, and one of the dimensions of {target}")
        for input in self.inputs:
            _check_elements(self, input, self.result)
            if shaped(input).rank != target.rank:
                raise self.error(f"cannot make {target} from {input.type}, which has another rank")
        for at, size in enumerate(target.dims):
            sizes: list[Any] = [shaped(input).dims[at] for input in self.inputs]
            if at == dim:
                sizes = [None if None in sizes else sum(sizes)]
            if len({size, *sizes} - {None}) > 1:
                raise self.error(f"has tensors whose sizes in dimension {at} do not make {target}")


def _check_part(op: SliceOp, whole: Value, part: Value) -> None:
    op.check_slice(shaped(whole))
    _check_elements(op, whole, part)
    if dropped_dimensions(sizes := known(op.mixed_sizes), shaped(part).dims) is None:
        raise op.error(f"has sizes {_spelled(sizes)}, which are not those of {part.type}, even without some 1s")


class _IntoDest(Operation):
    source, dest = Operand(_RANKED), Operand(_RANKED)


class ExtractSliceOp(ExtractionOp, name="tensor.extract_slice"):
    """A strided part of a tensor. Its type may leave out dimensions of size 1."""

    source, result = Operand(_RANKED), Result(_RANKED)

    @staticmethod
    def of(
        source: Value, offsets: Mixed, sizes: Mixed, strides: Mixed | None = None, type: Type | None = None
    ) -> ExtractSliceOp:
        fields = mixed_fields(offsets=offsets, sizes=sizes, strides=strides or [1] * len(sizes))
        return ExtractSliceOp(source, result=type or TensorType(known(sizes), shaped(source).element), **fields)

    def verify(self) -> None:
        _check_part(self, self.source, self.result)


class _InsertionOp(SliceOp, _IntoDest):
    grammar = Grammar('start: VALUE "into" VALUE mixed mixed mixed [DICTIONARY] ":" TYPE "into" TYPE' + MIXED_RULE)

    @classmethod
    def of(cls, source: Value, dest: Value, offsets: Mixed, sizes: Mixed, strides: Mixed | None = None) -> Self:
        return cls(source, dest, **mixed_fields(offsets=offsets, sizes=sizes, strides=strides or [1] * len(sizes)))

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        source, dest, *lists, attributes, source_type, dest_type = parts
        tensors = reader.operands([source, dest], [source_type, dest_type])
        return cls(*tensors, attributes=attributes, **read_slice(reader, lists))

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.source, " into ", self.dest)
        self.print_slice(printer)
        printer.write(" : ", self.source.type, " into ", self.dest.type)

    def verify(self) -> None:
        _check_part(self, self.dest, self.source)


class InsertSliceOp(_InsertionOp, name="tensor.insert_slice"):
    """A tensor with a strided part replaced."""

    result = Result(like="dest")
    traits = (Pure,)


class ParallelInsertSliceOp(_InsertionOp, name="tensor.parallel_insert_slice"):
    """One thread's part of the result of a parallel loop."""


class PadOp(Operation, name="tensor.pad"):
    """A tensor with a border, whose elements the region gives."""

    source, low, high, result, body = Operand(_RANKED), Operands(index), Operands(index), Result(_RANKED), Body()
    static_low, static_high = Property(kinds.integers()), Property(kinds.integers())
    nofold = Property(kinds.flag("nofold"), default=False)
    traits = _YIELDS
    grammar = Grammar(
        'start: VALUE [NOFOLD] "low" mixed "high" mixed REGION [DICTIONARY] ":" TYPE "to" TYPE' + MIXED_RULE,
        NOFOLD=nofold.kind.syntax,
    )

    @staticmethod
    def of(source: Value, low: Mixed, high: Mixed, value: Value) -> PadOp:
        """Pads with one value."""
        type = TensorType(_padded(shaped(source), low, high), shaped(source).element)
        body = Block([index] * len(low), [YieldOp(value)])
        return PadOp(source, result=type, body=body, **mixed_fields(low=low, high=high))

    @property
    def mixed_low(self) -> list[int | Value]:
        return mixed(self, "low")

    @property
    def mixed_high(self) -> list[int | Value]:
        return mixed(self, "high")

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        source, nofold, low, high, body, attributes, source_type, type = parts
        fields = mixed_fields(low=read_mixed(reader, low), high=read_mixed(reader, high))
        return cls(
            reader.operand(source, source_type), result=type, body=body, nofold=nofold, attributes=attributes, **fields
        )

    def print(self, printer: Printer) -> None:
        low, high = mixed_text(printer, self.mixed_low), mixed_text(printer, self.mixed_high)
        printer.write(" ", self.source, " nofold" * self.nofold, f" low{low} high{high} ")
        printer.region(self.body)
        printer.attribute_dict(self, ("static_low", "static_high", "nofold"))
        printer.write(" : ", self.source.type, " to ", self.result.type)

    def verify(self) -> None:
        source, target, low, high = shaped(self.source), shaped(self.result), self.mixed_low, self.mixed_high
        if not len(low) == len(high) == source.rank == target.rank:
            raise self.error(
                f"needs a low and a high padding for each dimension of {source}, and a result of that rank"
            )
        sizes = _padded(source, low, high)
        if any(size not in (None, given) for size, given in zip(sizes, target.dims, strict=True)):
            raise self.error(f"gives the sizes {_spelled(sizes)}, not those of {target}")
        _check_generator(self)


def _padded(type: ShapedType, low: Mixed, high: Mixed) -> list[int | None]:
    parts: Any = zip(type.dims, known(low), known(high), strict=True)
    return [None if None in sizes else sum(sizes) for sizes in parts]


def _check_gathered(op: Operation, whole: Value, indices: Value, dims: Sequence[int], parts: Value) -> None:
    shape, positions = shaped(whole).dims, shaped(indices).dims
    if not dims or list(dims) != [at for at in range(len(shape)) if at in dims]:
        raise op.error(f"needs some of the dimensions of {whole.type}, in increasing order")
    if positions[-1:] != (len(dims),):
        raise op.error(f"needs indices whose last size is {len(dims)}, not {indices.type}")
    _check_elements(op, whole, parts)
    full = (*positions[:-1], *(1 if at in dims else size for at, size in enumerate(shape)))
    reduced = (*positions[:-1], *(size for at, size in enumerate(shape) if at not in dims))
    if shaped(parts).dims not in (full, reduced):
        raise op.error(f"needs the sizes {_spelled(full)} or {_spelled(reduced)}, not those of {parts.type}")


class GatherOp(Operation, name="tensor.gather"):
    """The slices of a tensor at a list of positions."""

    source, indices, gather_dims = Operand(_RANKED), Operand(_INDICES), Property(kinds.integers())
    result, unique = Result(_RANKED), Property(kinds.flag("unique"), default=False)
    traits, format = (Pure,), "$source[$indices] gather_dims($gather_dims){ $unique} : functional-type"

    def verify(self) -> None:
        _check_gathered(self, self.source, self.indices, self.gather_dims, self.result)


class ScatterOp(Operation, name="tensor.scatter"):
    """A tensor with the slices at a list of distinct positions replaced."""

    source, dest, indices = Operand(_RANKED), Operand(_RANKED), Operand(_INDICES)
    scatter_dims, result = Property(kinds.integers()), Result(_RANKED)
    unique = Property(kinds.flag("unique"), default=False)
    traits, format = (Pure,), "$source into $dest[$indices] scatter_dims($scatter_dims){ $unique} : functional-type"

    def verify(self) -> None:
        if not self.unique:
            raise self.error("needs 'unique'")
        _check_gathered(self, self.dest, self.indices, self.scatter_dims, self.source)
