"""Builds the builtin types."""

from __future__ import annotations

import re

from ..ir import (
    AffineMap,
    Attribute,
    ComplexType,
    FloatType,
    FunctionType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneType,
    StridedLayout,
    TensorType,
    TupleType,
    Type,
    VectorType,
    i1,
    i8,
    i16,
    i32,
    i64,
    index,
)
from ..ir.floats import FLOAT_FORMATS
from ..ir.types import Shape, bf16, f16, f32, f64
from .files import grammar_file

# The usual scalars are the very objects that programs use, so that most comparisons end at `is`.
SCALARS: dict[str, Type] = {
    **{name: FloatType(name) for name in FLOAT_FORMATS},
    **{type.name: type for type in (bf16, f16, f32, f64)},
    **{f"i{type.width}": type for type in (i1, i8, i16, i32, i64)},
    "index": index,
    "none": NoneType(),
}
COMPOUND_WORDS = frozenset(("tensor", "memref", "vector", "complex", "tuple", "("))
TYPE_WORDS = (*SCALARS, *COMPOUND_WORDS)


def integer_type(word: str) -> IntegerType | None:
    found = re.fullmatch(r"([su]?)i([0-9]{1,30})", word)
    if found is None:
        return None
    return IntegerType(int(found[2]), "signed" if found[1] == "s" else "unsigned" if found[1] else "signless")


def _sizes(text: str | None) -> list[str]:
    return "".join(text.split()).split("x")[:-1] if text else []


def _shape(sizes: list[str]) -> Shape | None:
    if sizes == ["*"]:
        return None
    if odd := [size for size in sizes if size[0] in "*["]:
        raise ValueError("'*' stands alone in a shape" if odd[0] == "*" else "only a vector has scalable sizes")
    return tuple([None if size == "?" else int(size) for size in sizes])


def _vector(text: str | None, element: Type) -> VectorType:
    sizes = _sizes(text)
    scalable = frozenset(at for at, size in enumerate(sizes) if size[0] == "[")
    return VectorType(_shape([size.strip("[]") for size in sizes]), element, scalable)


def _memref(text: str | None, element: Type, *attributes: Attribute) -> MemRefType:
    layout = space = None
    for attribute in attributes:
        if space is not None:
            raise ValueError("the memory space comes last in a memref type")
        if isinstance(attribute, AffineMap | StridedLayout):
            layout = attribute
        else:
            space = attribute
    is_default = isinstance(space, IntegerAttr) and space.value == 0
    return MemRefType(_shape(_sizes(text)), element, layout, None if is_default else space)


COMPOUND_TYPE = grammar_file(
    "types",
    tensor=lambda text, element, encoding: TensorType(_shape(_sizes(text)), element, encoding),
    memref=_memref,
    vector=_vector,
    complex=ComplexType,
    tuple=lambda types: TupleType(types or ()),
    function=lambda inputs, results: FunctionType(inputs or (), results),
)
