"""Random multivectors of random algebras, against dense matrices and against the laws of the algebra."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from stair.dialects import ga
from stair.ir import DiagnosticError, f64
from stair.tools.testing import assert_roundtrip

from .dense import Dense
from .running import STAGES, assert_close, lowered, operations, result_types, whole_results

BINARY = [
    "add",
    "sub",
    "gp",
    "outer",
    "inner",
    "lcontract",
    "rcontract",
    "scalar_product",
    "commutator",
    "regressive",
    "sandwich",
]
UNARY = ["neg", "reverse", "involute", "conjugate", "dual", "undual"]
KINDS = {kind.definition.name: kind for name in ga.__all__ if name.endswith("Op") for kind in [getattr(ga, name)]}


@st.composite
def algebras(draw, most=4):
    size = draw(st.integers(1, most))
    gram = np.diag(draw(st.lists(st.sampled_from([1.0, -1.0, 0.0, 2.0]), min_size=size, max_size=size)))
    for row in range(size):
        for column in range(row):
            gram[row, column] = gram[column, row] = draw(st.sampled_from([0, 0, 0, -1, 1, 0.5]))
    return Dense("abcde"[:size], gram.tolist())


@st.composite
def problems(draw, count, most=4):
    """An algebra, and some multivectors of it whose blades come in any order."""
    dense, random = draw(algebras(most)), np.random.default_rng(draw(st.integers(0, 1000)))
    types = []
    for _ in range(count):
        blades = random.permutation(len(dense.blades))[: draw(st.integers(1, 10))]
        names = [dense.name(random.permutation(dense.blades[at]).astype(int)) for at in blades]
        types.append(ga.MultivectorType(dense.spec, names, f64))
    arguments = [random.uniform(-1, 1, len(type.blades)) for type in types]
    return dense, types, arguments, [dense.spread(it.blades, given) for it, given in zip(types, arguments, strict=True)]


def applied(name, first, *others):
    return first.apply(KINDS[f"ga.{name}"], *(other.value for other in others))


@pytest.mark.parametrize("name", BINARY + UNARY)
@settings(max_examples=12)
@given(data=st.data())
def test_an_op_gives_the_dense_result_in_exactly_its_inferred_blades(name, data):
    dense, types, arguments, wholes = data.draw(problems(2 if name in BINARY else 1))
    module = ga.function(*types)(lambda *operands: applied(name, *operands))
    wanted = getattr(dense, name)(*wholes)
    assert_close(whole_results(dense, module, arguments)[0], wanted)
    assert result_types(module)[0].blades == [
        dense.name(dense.blades[at]) for at in np.flatnonzero(abs(wanted) > 1e-13)
    ]


@settings(max_examples=20)
@given(problem=problems(3), data=st.data())
def test_a_random_program_keeps_its_value_through_every_stage(problem, data):
    dense, types, arguments, wanted = problem

    def program(*inputs):
        values = list(inputs)
        for name in data.draw(st.lists(st.sampled_from(BINARY + BINARY + UNARY), min_size=2, max_size=5)):
            picks = [data.draw(st.integers(0, len(values) - 1)) for _ in range(2 if name in BINARY else 1)]
            values.append(applied(name, *(values[at] for at in picks)))
            wanted.append(getattr(dense, name)(*(wanted[at] for at in picks)))
        wanted.append(dense.gp(wanted[0], wanted[1], dense.reverse(wanted[0])))
        return [*values[-2:], inputs[0] * inputs[1] * ~inputs[0]]

    module = ga.function(*types)(program)
    for stage in ("", "ga-to-gapp{effort=0.1}", "ga-to-gapp{effort=0.1},gapp-to-arith"):
        assert_close(whole_results(dense, module, arguments, stage), wanted[-3:])
    assert_roundtrip(lowered(module, "ga-to-gapp{effort=0}"))


def test_a_long_product_with_every_kind_of_basis_vector():
    gram = np.diag([0, -1, 2, 0, 1, 0])
    gram[0, 3] = gram[3, 0] = -1
    dense = Dense("abcdef", gram.tolist())
    type, (a, b) = ga.MultivectorType(dense.spec, "all", f64), np.random.default_rng(0).normal(size=(2, 64))
    assert_close(whole_results(dense, ga.function(type, type)(lambda a, b: a * b), [a, b])[0], dense.gp(a, b))


def _laws(a, b, c):
    return [
        ((a * b) * c, a * (b * c)),
        ((a ^ b) ^ c, a ^ (b ^ c)),
        ((a & b) & c, a & (b & c)),
        (a * (b + c), a * b + a * c),
        (~(a * b), ~b * ~a),
        ((a * b).involute(), a.involute() * b.involute()),
        ((a ^ b).lcontract(c), a.lcontract(b.lcontract(c))),
        (~a.lcontract(b), (~b).rcontract(~a)),
        (a.commutator(b * c), a.commutator(b) * c + b * a.commutator(c)),
        ((a * b).grade(0), b.scalar_product(a)),
        (a.dual().undual(), a),
        (a.grade(1) * b, a.grade(1).lcontract(b) + (a.grade(1) ^ b)),
    ]


@settings(max_examples=20)
@given(problem=problems(3, most=5))
def test_the_laws_hold_and_the_lowering_knows_it(problem):
    dense, types, arguments, _ = problem
    module = ga.function(*types)(lambda *inputs: [left - right for left, right in _laws(*inputs)])
    assert_close(whole_results(dense, module, arguments), 0)
    assert operations(module) == 0


@settings(max_examples=20)
@given(problem=problems(2, most=5))
def test_the_inverse_is_the_true_one_or_there_is_none(problem):
    dense, types, arguments, (a, b) = problem
    condition = np.linalg.cond(dense.matrix(b))
    try:
        module = ga.function(*types)(lambda a, b: [b.inverse(), a / b])
    except DiagnosticError as error:
        assert "never has an inverse" in str(error) and condition > 1e12
        return
    assume(condition < 1e3)
    for stage in ("", "ga-to-gapp{effort=0.1}"):
        assert_close(whole_results(dense, module, arguments, stage), [dense.inverse(b), dense.div(a, b)], 1e-7)


def test_an_inverse_in_six_dimensions():
    dense = Dense("abcdef", np.diag([1, 1, 1, -1, 0, 1]).tolist())
    type = ga.MultivectorType(dense.spec, "1, a, a^b, c^d, e^f, b^c^e, a^d^f, b^d^e^f", f64)
    argument = np.array([2.0, 0.3, -0.5, 0.7, 0.2, -0.4, 0.6, 0.1])
    module = ga.function(type)(lambda x: x.inverse())
    assert_close(whole_results(dense, module, [argument])[0], dense.inverse(dense.spread(type.blades, argument)))


@settings(max_examples=12)
@given(dense=algebras(most=5), seed=st.integers(0, 1000))
def test_a_rotor_of_any_algebra_has_its_logarithm_and_root_and_moves_as_a_unit(dense, seed):
    assume(dense.size > 1)
    types = [ga.MultivectorType(dense.spec, blades, f64) for blades in ("grade 2", "grade 1")]
    random = np.random.default_rng(seed)
    arguments = [random.uniform(-0.2, 0.2, len(type.blades)) for type in types]
    bivector, vector = (dense.spread(type.blades, given) for type, given in zip(types, arguments, strict=True))
    module = ga.function(*types)(lambda b, x: [b.exp(), b.exp().log(), b.exp().sqrt(), b.exp() >> x])
    rotor = dense.exp(bivector)
    for stage in (STAGES[0], "ga-to-gapp{effort=0.2}"):
        wanted = [rotor, bivector, dense.exp(bivector / 2), dense.sandwich(rotor, vector)]
        assert_close(whole_results(dense, module, arguments, stage), wanted)
