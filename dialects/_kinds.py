"""Properties that several of MLIR's dialects store in the same way."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import Attribute, DenseElementsAttr, IntegerAttr, Type, i32, i64, index, kinds


def _integer(description: str, type: Type) -> kinds.Kind[int]:
    """Unlike `kinds.integer`, it takes an integer of this type only."""
    loose = kinds.integer(type)

    def unwrap(attribute: Attribute) -> int | None:
        return attribute.value if isinstance(attribute, IntegerAttr) and attribute.type == type else None

    return kinds.Kind(description, loose.wrap, unwrap, loose.syntax, loose.spell)


I32, I64, INDEX = _integer("an i32", i32), _integer("an i64", i64), _integer("an index", index)


def all_words(elements: DenseElementsAttr) -> list[int]:
    """One word for each element, though a splat stores only one."""
    return elements.words() * (elements.type.size if elements.is_splat else 1)


def enumeration(words: Sequence[str], type: Type = i64) -> kinds.Kind[str]:
    """Stored as its position. It may be typed in quotes, as older files do."""
    bare = kinds.keyword(words, lambda word: IntegerAttr(words.index(word), type))
    return kinds.Kind(bare.description, bare.wrap, bare.unwrap, "KEY", bare.spell)
