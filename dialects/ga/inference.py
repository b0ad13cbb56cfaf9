"""Finds which blades a formula can give, and how many terms it takes."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...ir import BlockArgument, OpResult, Value
from ...ir.diagnostics import Source
from ...ir.locations import SourceLocation
from .scalars import MAX_TERMS, TERMS_PER_COEFFICIENT, Sketch, TooManyTerms
from .symbolic import Symbolic
from .types import MultivectorType


class Signature(NamedTuple):
    formula: Callable[..., Symbolic]
    types: tuple[MultivectorType, ...]
    settings: tuple[int, ...]


class Inference(NamedTuple):
    """`problem` says why the formula cannot be computed, if it cannot."""

    blades: frozenset[int]
    terms: int
    problem: str | None = None


@lru_cache(maxsize=1024)
def _sketched(signature: Signature) -> Inference:
    graph = Sketch()
    try:
        graph.spend(TERMS_PER_COEFFICIENT * sum(len(type.layout) for type in signature.types))
        result = signature.formula(*[type.unknown(graph) for type in signature.types], *signature.settings)
        graph.spend(TERMS_PER_COEFFICIENT * len(result.parts))
    except TooManyTerms as error:
        return Inference(frozenset(), MAX_TERMS, str(error))
    except ValueError as error:
        return Inference(frozenset(), graph.work, str(error))
    return Inference(frozenset(result.parts), graph.work)


class _FileInferences:
    """Each op is quick to refuse, and this keeps a file of many different ones so."""

    def __init__(self) -> None:
        self._known: dict[Signature, Inference] = {}
        self._terms = 0

    def of(self, signature: Signature) -> Inference:
        if signature not in self._known:
            if self._terms >= MAX_TERMS:
                return Inference(frozenset(), 0, f"the different ops of this file have over {MAX_TERMS:,} terms")
            self._known[signature] = _sketched(signature)
            self._terms += self._known[signature].terms
        return self._known[signature]


_FILES: WeakKeyDictionary[Source, _FileInferences] = WeakKeyDictionary()


def infer(signature: Signature, operand: Value) -> Inference:
    """The blades that are not identically zero when each coefficient of each operand is a variable of its own.

    The work counts towards the file that the operand comes from, if there is one.
    """
    location = operand.location if isinstance(operand, OpResult | BlockArgument) else None
    if isinstance(location, SourceLocation):
        return _FILES.setdefault(location.source, _FileInferences()).of(signature)
    return _sketched(signature)
