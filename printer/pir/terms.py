"""How PIR spells types and attributes."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...dialects import pd_op, pir
from ...ir import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    TensorType,
    Type,
    TypeAttr,
    f64,
    i1,
    i32,
    i64,
)
from ...ir.terms import Term

_TYPE_NAMES = {type: name for name, type in pir.NAMED_TYPES.items()}

Text = Callable[[Term], str]


class Inexpressible(Exception):
    """The argument says what PIR has no spelling for. Whoever knows the op reports it there."""

    @staticmethod
    def term(kind: str, item: Term) -> Inexpressible:
        text = str(item)
        return Inexpressible(f"the {kind} {text if len(text) <= 80 else text[:77] + '...'}")


def spell_type(type: Type, style: str, text: Text) -> str:
    match type:
        case TensorType(shape=tuple(shape), encoding=None):
            sizes = "".join(f"{-1 if size is None else size}x" for size in shape)
            return f"{pir.TENSOR_PREFIXES[style]}tensor<{sizes}{text(type.element)}>"
        case pir.VecType(types):
            return f"vec[{','.join(map(text, types))}]"
        case pd_op.TensorArrayType(element):
            return f"pd_op.tensor_array<{text(element)}>"
        case pir.ForeignType():
            return type.text
    if type not in _TYPE_NAMES:
        raise Inexpressible.term("type", type)
    return _TYPE_NAMES[type]


def spell_attribute(attribute: Attribute, style: str, text: Text) -> str:
    tag, body = _tag_and_body(attribute, text)
    bare = _without_tag(attribute, body) if tag and style == "3.3" else None
    return bare or (f"({tag}){body}" if tag else body)


def _without_tag(attribute: Attribute, body: str) -> str | None:
    """Release 3.3 prints no tags. None for an attribute that would read back as another without its tag."""
    match attribute:
        case IntegerAttr(_, type) if type == i64:
            return body
        case FloatAttr(_, type) if type == f64:
            return f"{body}.0" if pir.is_integer(body) else body
        case pir.ComplexAttr(real) if real.type == f64:
            return body
        case pir.PointerAttr(address):
            return hex(address)
        case pd_op.DataTypeAttr() if pd_op.is_data_type(body):
            return body
        case pd_op.DataLayoutAttr() if pd_op.is_data_layout(body):
            return body
        case pd_op.PlaceAttr():
            return body
    return None


def _tag_and_body(attribute: Attribute, text: Text) -> tuple[str, str]:
    match attribute:
        case IntegerAttr(value, type) if type == i1:
            return "", "true" if value else "false"
        case IntegerAttr(value, type) if type in pir.NUMBER_TAGS:
            return pir.NUMBER_TAGS[type], str(value)
        case FloatAttr(_, type) if type in pir.NUMBER_TAGS:
            return pir.NUMBER_TAGS[type], _float(attribute)
        case StringAttr(value, None):
            return "", '"' + value.replace('"', '\\"') + '"'
        case ArrayAttr(items):
            return "", f"[{','.join(map(text, items))}]"
        case TypeAttr(value):
            return "", text(value)
        case pd_op.IntArrayAttr(values) | DenseArrayAttr(element=_, data=values) if _holds_integers(attribute):
            return "pd_op.IntArray", f"[{','.join(map(str, values))}]"
        case pd_op.DataTypeAttr(name):
            return "pd_op.DataType", name
        case pd_op.DataLayoutAttr(name):
            return "pd_op.DataLayout", name
        case pd_op.PlaceAttr(device):
            return "pd_op.Place", f"Place({device})"
        case pir.PointerAttr(address):
            return "Pointer", hex(address) if address else "0"
        case pir.ComplexAttr(real, imaginary):
            return f"Complex{2 * real.type.width}", f"real:{_float(real)} imag:{_float(imaginary)}"
        case pir.NullAttr():
            return "", "<#AttrNull>"
        case pir.ForeignAttr():
            return "", attribute.text
    raise Inexpressible.term("attribute", attribute)


def _holds_integers(array: Attribute) -> bool:
    return not isinstance(array, DenseArrayAttr) or array.element in (i32, i64)


def _float(number: FloatAttr) -> str:
    """Six digits, as C++ prints them; more only for a number that did not come from a dump and would be changed."""
    value = number.value
    if math.isnan(value):
        return "-nan" if number.bits >> (number.type.width - 1) else "nan"
    spellings = (f"{value:.{digits}g}" for digits in range(6, 18))
    return next(text for text in spellings if number.type.encoding.encode(float(text)) == number.bits)
