"""The meanings of `ga`. A multivector is an array whose last axis follows its blades, and a float may have lanes."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np

from ...dialects.ga.families import GaOp
from ...dialects.ga.scalars import Polynomial
from ...passes.ga.network import Network
from ...passes.ga.search import trace
from .engine.meanings import staged
from .gapp import FUNCTIONS, joined, split
from .values.arrays import dtype_of


@staged(GaOp, elementwise=True)
def _formula(op: GaOp) -> Callable[..., Any]:
    """Each op runs its own formula, as it is written, with nothing shared between ops."""
    distinct = list(dict.fromkeys(op.operands))
    network = Network.of(*trace([op], distinct, op.results, {}))
    number, type = dtype_of(op.space.scalar).type, op.results[0].type
    order = sorted([*network.sums, *network.calls])

    def run(*operands: Any) -> Any:
        given = dict(zip(op.operands, operands, strict=True))
        inputs = [coefficient for value in distinct for coefficient in split(given[value], value.type)]
        values = {node: inputs[position] for node, position in network.inputs.items()}

        def total(terms: Polynomial) -> Any:
            products = [reduce(mul, map(values.get, factors), number(scale)) for factors, scale in terms.items()]
            return reduce(add, products) if products else np.zeros((), number)

        for node in order:
            if node in network.calls:
                function, arguments = network.calls[node]
                values[node] = FUNCTIONS[function](*(total(network.sums[argument]) for argument in arguments))
            else:
                values[node] = total(network.sums[node])
        return joined([values[node] for node in network.outputs], type)

    return run
