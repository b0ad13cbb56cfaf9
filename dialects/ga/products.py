"""The products of many blades with many, one row for each left blade, and how long they would take."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from math import comb, prod

from .algebra import Algebra, Rational, positions, swap_mask

# For one left blade: each right blade, a blade of their product, and its weight.
Row = list[tuple[int, int, Rational]]


def outer_rows(lefts: Collection[int], rights: Collection[int]) -> Iterator[Row]:
    for left in lefts:
        swaps = swap_mask(left)
        yield [(it, left | it, -1 if (swaps & it).bit_count() & 1 else 1) for it in rights if not left & it]


def geometric_rows(algebra: Algebra, lefts: Collection[int], rights: Collection[int]) -> Iterator[Row]:
    """Only the vectors that are coupled to one of the other blade need Wick's theorem. The rest just give a sign."""
    reaches = [(right, algebra.coupled_to(right)) for right in rights]
    for left in lefts:
        reach, swaps, row = algebra.coupled_to(left), swap_mask(left), Row()
        signs, null = swaps ^ left & algebra.negative_units, left & ~algebra.units
        for right, right_reach in reaches:
            first, second = left & right_reach, right & reach
            # Such a vector makes a term zero, unless one of its two copies is contracted.
            doubled = null & right & ~(first & second)
            for changed, more_swaps, weight in algebra.contract(first, second):
                if not doubled & ~changed:
                    is_odd = ((signs ^ more_swaps) & right ^ swaps & changed).bit_count() & 1
                    row.append((right, left ^ right ^ changed, -weight if is_odd else weight))
        yield row


def geometric_terms(algebra: Algebra, lefts: Collection[int], rights: Collection[int]) -> Iterator[int]:
    """Bounds on the terms that `geometric_rows` forms, found without forming them."""
    if not algebra.has_short_products:
        return (_ways_to_contract(algebra, left, right) for left in lefts for right in rights)
    # A vector gives two terms if it can be contracted and can also stay.
    optional = [algebra.coupled_to(right) & ~right for right in rights]
    if not any(optional):
        return iter([len(lefts) * len(rights)])
    return (sum([1 << (left & vectors).bit_count() for vectors in optional]) for left in lefts)


def _ways_to_contract(algebra: Algebra, left: int, right: int) -> int:
    choices = [partners for at in positions(left & ~algebra.units) if (partners := algebra.partners[at] & right)]
    subsets = comb(len(choices) + right.bit_count(), len(choices))
    return min(subsets, prod(1 + partners.bit_count() for partners in choices))
