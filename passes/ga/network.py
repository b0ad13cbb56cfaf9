"""What some results need of a symbolic graph, in a form that can be multiplied out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count

from attrs import evolve, frozen

from ...dialects.ga.scalars import Call, Graph, Input, Monomial, Polynomial, Scalar, Sum, exact

# A sum is not multiplied out past this many terms, nor where its constants would near the limits of f32.
_MAX_EXPANDED, _MAX_SCALE = 96, 2**64


@frozen
class Network:
    """Each node is an input's position, a sum, or a function of sums. The outputs are sums too."""

    inputs: dict[int, int]
    sums: dict[int, Polynomial]
    calls: dict[int, tuple[str, tuple[int, ...]]]
    # The multivector operation that each sum comes from. A sum without one stays as it is.
    steps: dict[int, int]
    outputs: list[int]

    @staticmethod
    def of(graph: Graph, results: Sequence[Scalar]) -> Network:
        network, fresh, named = Network({}, {}, {}, {}, []), count(len(graph.nodes)), {}

        def node_for(value: Scalar) -> int:
            if (key := (value.scale, value.factors)) not in named:
                named[key] = next(fresh)
                network.sums[named[key]] = {value.factors: value.scale} if value else {}
            return named[key]

        for number, node in enumerate(graph.nodes):
            match node:
                case Input(position):
                    network.inputs[number] = position
                case Call(function, arguments):
                    network.calls[number] = function, tuple(map(node_for, arguments))
                case Sum(terms, step):
                    network.sums[number] = terms
                    if step is not None:
                        network.steps[number] = step
        network.outputs.extend(map(node_for, results))
        return network._pruned()

    def _uses(self, node: int) -> Iterator[int]:
        if node in self.calls:
            return iter(self.calls[node][1])
        return (factor for factors in self.sums.get(node, ()) for factor in factors)

    def _pruned(self) -> Network:
        live, pending = set(self.outputs), list(self.outputs)
        while pending:
            for used in self._uses(pending.pop()):
                if used not in live:
                    live.add(used)
                    pending.append(used)
        sums = {node: terms for node, terms in self.sums.items() if node in live}
        calls = {node: call for node, call in self.calls.items() if node in live}
        steps = {node: step for node, step in self.steps.items() if node in live}
        return evolve(self, sums=sums, calls=calls, steps=steps)

    def by_step(self) -> list[list[int]]:
        """The sums of each multivector operation."""
        groups: dict[int, list[int]] = {}
        for node, step in self.steps.items():
            groups.setdefault(step, []).append(node)
        return list(groups.values())

    def operands_of(self, nodes: Iterable[int]) -> set[int]:
        """The sums that could be multiplied out within these."""
        return {used for node in nodes for used in self._uses(node) if used in self.steps}

    def used_once_as_term(self) -> set[int]:
        uses = Counter(used for node in self.sums for used in self._uses(node))
        alone = {factors[0] for node in self.steps for factors in self.sums[node] if len(factors) == 1}
        return {node for node in alone if uses[node] == 1 and node in self.steps}

    def expanded(self, nodes: Iterable[int], operands: Collection[int], only_if_shorter: bool = False) -> Network:
        """Multiply out the operands within these nodes. An operand that is among the nodes is expanded first."""
        sums = dict(self.sums)
        for node in sorted(nodes):
            terms = _substituted(sums[node], sums, operands)
            if terms is not None and not (only_if_shorter and _size(terms) > _size(sums[node])):
                sums[node] = terms
        return evolve(self, sums=sums)._pruned()


def _size(terms: Polynomial) -> int:
    return sum(map(len, terms))


def _substituted(terms: Polynomial, sums: dict[int, Polynomial], operands: Collection[int]) -> Polynomial | None:
    total: Polynomial = {}
    for factors, scale in terms.items():
        kept: Monomial = tuple(factor for factor in factors if factor not in operands)
        partial = [(kept, scale)]
        for operand in (sums[factor] for factor in factors if factor in operands):
            if len(partial) * len(operand) > 4 * _MAX_EXPANDED:
                return None
            partial = [(own + more, size * weight) for own, size in partial for more, weight in operand.items()]
        for unsorted, size in partial:
            monomial = tuple(sorted(unsorted))
            total[monomial] = total.get(monomial, 0) + size
        if len(total) > 4 * _MAX_EXPANDED:
            return None
    total = {factors: scale for factors, scale in total.items() if scale}
    if len(total) > _MAX_EXPANDED or not all(1 / _MAX_SCALE < abs(scale) < _MAX_SCALE for scale in total.values()):
        return None
    return {factors: scale if isinstance(scale, int) else exact(scale) for factors, scale in total.items()}
