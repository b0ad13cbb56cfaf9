"""Greedy factoring of many polynomials at once, after the "fast extract" of logic synthesis.

A divisor is the product of two factors, or the sum of two terms less what they have in common. The divisor that saves
the most operations becomes a node of its own, until none saves any.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from itertools import combinations, count
from typing import NamedTuple

from ...dialects.ga.algebra import Rational
from ...dialects.ga.scalars import Monomial, without
from .network import Network

# Past this many pairs of terms, only products are shared.
_MAX_TERM_PAIRS = 150_000
# The factors of a product, or two terms and whether their signs agree.
_Divisor = tuple[Monomial, Monomial | None, bool]


class Term(NamedTuple):
    """A product of nodes. A negative number among them stands for a constant."""

    sign: int
    factors: Monomial


class Factored(NamedTuple):
    """A network's sums, with further ones that they share."""

    network: Network
    sums: dict[int, list[Term]]
    constants: dict[int, Rational]
    operations: int
    # How much it took to find, in units of about a microsecond.
    work: int


def _multiplies(factors: Monomial) -> int:
    return max(len(factors) - 1, 0)


def _multiplicity(pair: Monomial, factors: Monomial) -> int:
    return min(factors.count(factor) // pair.count(factor) for factor in pair)


class _Extraction:
    def __init__(self, sums: dict[int, list[Term]], first_free: int, products_first: bool) -> None:
        self.sums: dict[int, dict[int, Term]] = {}
        self.work = 0
        self._owners: dict[int, int] = {}
        self._serials, self._nodes = count(), count(first_free)
        self._products_first = products_first
        self._pairs_terms = sum(len(terms) ** 2 for terms in sums.values()) <= 2 * _MAX_TERM_PAIRS
        # Where each divisor occurs: the serial numbers of one or two terms, which may since have been replaced.
        self._places: dict[_Divisor, list[tuple[int, int, Monomial]]] = defaultdict(list)
        self._grown: dict[_Divisor, None] = {}
        self._queue: list[tuple[int, bool, int, _Divisor]] = []
        for node, terms in sums.items():
            self._define(node, terms)

    def _define(self, node: int, terms: list[Term]) -> None:
        self.sums[node] = {}
        for term in terms:
            self._add(node, term)

    def _add(self, node: int, term: Term) -> None:
        serial, terms, (sign, factors) = next(self._serials), self.sums[node], term
        places, grown, own = self._places, self._grown, set(factors)
        for pair in dict.fromkeys(combinations(factors, 2)):
            times = 1 if len(own) == len(factors) else _multiplicity(pair, factors)
            places[pair, None, True] += [(serial, serial, ())] * times
            grown[pair, None, True] = None
        for other, (other_sign, other_factors) in terms.items() if self._pairs_terms else ():
            first, second, common = factors, other_factors, ()
            if not own.isdisjoint(other_factors):
                first, second = without(factors, other_factors), without(other_factors, factors)
                common = without(factors, first)
            if first < second:
                divisor, place = (first, second, sign == other_sign), (serial, other, common)
            else:
                divisor, place = (second, first, sign == other_sign), (other, serial, common)
            found = places[divisor]
            found.append(place)
            if common or len(found) > 1:
                grown[divisor] = None
        self.work += 8 + 2 * len(terms) * self._pairs_terms + len(factors) ** 2
        terms[serial], self._owners[serial] = term, node

    def _gain(self, divisor: _Divisor) -> tuple[int, list[tuple[int, int, Monomial]]]:
        """The operations that extracting a divisor would save, and the places where it would be."""
        owners = self._owners
        places = self._places[divisor] = [it for it in self._places[divisor] if it[0] in owners and it[1] in owners]
        self.work += 3 + len(places)
        first, second, _ = divisor
        if second is None:
            return len(places) - 1, places
        gain, taken, chosen = -_multiplies(first) - _multiplies(second) - 1, set(), []
        for place in places:
            if place[0] not in taken and place[1] not in taken:
                common = place[2]
                gain += _multiplies(first + common) + _multiplies(second + common) + 1 - len(common)
                taken.update(place[:2])
                chosen.append(place)
        return gain, chosen

    def _enqueue(self, divisor: _Divisor, gain: int) -> None:
        if gain > 0:
            is_later = (divisor[1] is None) != self._products_first
            heapq.heappush(self._queue, (-gain, is_later, next(self._serials), divisor))

    def _take(self, serial: int) -> tuple[int, Term]:
        node = self._owners.pop(serial)
        return node, self.sums[node].pop(serial)

    def _extract(self, divisor: _Divisor, places: list[tuple[int, int, Monomial]]) -> None:
        (first, second, agree), shared, replacements = divisor, next(self._nodes), []
        for (one, other, common), times in Counter(places).items():
            node, term = self._take(one)
            if second is None:
                common = without(term.factors, first * times)
            else:
                self._take(other)
            replacements.append((node, Term(term.sign, common + (shared,) * times)))
        for node, term in replacements:
            self._add(node, term)
        self._define(shared, [Term(1, first)] + ([] if second is None else [Term(1 if agree else -1, second)]))

    def run(self) -> None:
        while True:
            for divisor in self._grown:
                self._enqueue(divisor, self._gain(divisor)[0])
            self._grown.clear()
            if not self._queue:
                return
            promised, _, _, divisor = heapq.heappop(self._queue)
            gain, places = self._gain(divisor)
            if gain >= -promised:
                self._extract(divisor, places)
            else:
                self._enqueue(divisor, gain)


def factor(network: Network, products_first: bool = False) -> Factored:
    """`products_first` settles which kind of divisor goes first when two save the same."""
    numbers: dict[Rational, int] = {}

    def term(factors: Monomial, scale: Rational) -> Term:
        constant = () if abs(scale) == 1 else (numbers.setdefault(abs(scale), -1 - len(numbers)),)
        return Term(1 if scale > 0 else -1, constant + factors)

    given = {node: [term(*item) for item in terms.items()] for node, terms in network.sums.items()}
    extraction = _Extraction(given, max([*given, *network.calls, *network.inputs], default=0) + 1, products_first)
    extraction.run()
    sums = {node: list(terms.values()) for node, terms in extraction.sums.items()}
    arithmetic = sum(max(len(terms) - 1, 0) + sum(_multiplies(it.factors) for it in terms) for terms in sums.values())
    constants = {number: constant for constant, number in numbers.items()}
    return Factored(network, sums, constants, arithmetic + len(network.calls), extraction.work)
