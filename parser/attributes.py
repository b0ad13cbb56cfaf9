"""Builds the plain builtin attributes, and locations."""

from __future__ import annotations

from ..ir import (
    ArrayAttr,
    Attribute,
    CallSiteLocation,
    DictAttr,
    DistinctAttr,
    FileLocation,
    FloatAttr,
    FloatType,
    FusedLocation,
    IntegerAttr,
    Misread,
    NameLocation,
    OpaqueAttr,
    StridedLayout,
    StringAttr,
    SymbolRefAttr,
    Type,
    UnitAttr,
    UnknownLocation,
    f64,
    i1,
    i64,
)
from .files import grammar_file
from .numbers import is_float, word


def _number(text: str, type: Type | None) -> Attribute:
    type = type or (f64 if is_float(text) else i64)
    if isinstance(type, FloatType):
        return FloatAttr(type=type, bits=word(text, type))
    return IntegerAttr(word(text, type), type)


def _dictionary(*entries: tuple[str, Attribute | None]) -> DictAttr:
    result: dict[str, Attribute] = {}
    for key, value in entries:
        if not key:
            raise Misread("an attribute's name cannot be empty", '""')
        if key in result:
            raise Misread(f"the key '{key}' is given twice", key, occurrence=1)
        result[key] = value or UnitAttr()
    return DictAttr(result)


def _file(filename: str, line: int, column: int | None, end_line: int | None, end_column: int | None) -> FileLocation:
    if min(number or 0 for number in (line, column, end_line, end_column)) < 0:
        raise ValueError("a line or column cannot be negative")
    end = None if end_column is None else (line if end_line is None else end_line, end_column)
    return FileLocation(filename, line, column or 0, end)


PLAIN_ATTRIBUTE = grammar_file(
    "attributes",
    number=_number,
    string=StringAttr,
    opaque=OpaqueAttr,
    boolean=lambda value: IntegerAttr(value, i1),
    unit=UnitAttr,
    symbol=lambda path: SymbolRefAttr(path[0], tuple(path[1:])),
    array=lambda *items: ArrayAttr(items),
    dictionary=_dictionary,
    distinct=lambda number, referenced: DistinctAttr(number, referenced or UnitAttr()),
    strided=lambda strides, offset: StridedLayout(tuple(size for (size,) in strides), offset[0] if offset else 0),
    size=lambda value=None: (value,),
)

PLACE = grammar_file(
    "location",
    unknown=UnknownLocation,
    name=NameLocation,
    file=_file,
    call_site=CallSiteLocation,
    fused=lambda metadata, *parts: FusedLocation(parts, metadata),
)
LOCATION = grammar_file("loc", start=lambda place: place)
