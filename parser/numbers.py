"""Number literals, which have a value only once their type is known."""

from ..ir import FloatType, Misread, Type, i1
from ..ir.attributes import fit_integer

_MAX_DIGITS = 4000


def is_float(text: str) -> bool:
    return "x" not in text and not text.lstrip("-").isdigit()


def integer(text: str) -> int:
    if "x" not in text and len(text) > _MAX_DIGITS:
        raise ValueError(f"a decimal integer has at most {_MAX_DIGITS} digits; write a longer one in hex")
    return int(text, 16 if "x" in text else 10)


def word(text: str, type: Type) -> int:
    """An integer literal's value, or a float literal's bits."""
    if text in ("true", "false"):
        if getattr(type, "width", 0) != i1.width:
            raise Misread(f"{text} is of type i1, not {type}", text)
        return int(text == "true")
    if not isinstance(type, FloatType):
        if is_float(text):
            raise Misread(f"{text} is a float, and cannot have type {type}", text)
        return fit_integer(integer(text), type)
    if is_float(text):
        return type.encoding.encode(float(text))
    if "x" not in text:
        raise Misread(f"{text} is an integer; write {text}.0 for a value of type {type}", text)
    if text[0] == "-" or integer(text) >> type.width:
        raise Misread(f"{text} is no bit pattern of {type}", text)
    return integer(text)
