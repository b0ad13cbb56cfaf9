"""What is too large is refused, and before its terms are formed."""

import pytest

from stair.backends import emit, load
from stair.dialects.ga import symbolic
from stair.dialects.ga.families import GaOp
from stair.dialects.ga.scalars import MAX_TERMS, Graph
from stair.ir import DiagnosticError
from stair.parser import parse
from stair.passes import run_pipeline

from .test_dialect import mv, program


def gram(names, entry):
    return f"gram({' '.join(names)}; {'; '.join(' '.join(entry(row, it) for it in names) for row in names)})"


OBLIQUE = gram("abcdefghij", lambda row, column: "1")
SCALED = gram([f"v{at}" for at in range(32)], lambda row, column: "0.5" if row == column else "0")
HUGE = gram("abcd", lambda row, column: "1e99" if row == column else "0")


@pytest.fixture
def multiplied(monkeypatch):
    """The pairs of blades in each geometric product. Forming a formula of a long one fails the test."""
    pairs, rows, bilinear = [], symbolic.geometric_rows, Graph.bilinear

    def counted_rows(algebra, lefts, rights):
        pairs.append(len(lefts) * len(rights))
        return rows(algebra, lefts, rights)

    def short_bilinear(graph, lefts, rights, rows):
        assert len(lefts) * len(rights) < 1000
        return bilinear(graph, lefts, rights, rows)

    monkeypatch.setattr(symbolic, "geometric_rows", counted_rows)
    monkeypatch.setattr(Graph, "bilinear", short_bilinear)
    return pairs


@pytest.mark.parametrize(
    ("body", "type", "message"),
    [
        ("ga.neg %a", mv("Cl(999999999)", "1"), "1 to 32 dimensions"),
        ("ga.neg %a", mv("Cl(32)", "all"), "at most 16,384 blades"),
        ("ga.outer %a, %a", mv("Cl(27)", "grade 2"), "at most 16,384 blades"),
        ("ga.gp %a, %a", mv("Cl(10)", "all"), "limit of 262,144 pairs"),
        ("ga.gp %a, %a", mv(OBLIQUE, "grade 5"), "over 1,048,576 terms"),
        ("ga.inner %a, %a", mv(SCALED, "grade 30"), "over 1,048,576 terms"),
        ("ga.neg %a", mv(f"gram(a b; 1/{10**25 + 1} 0; 0 1/{10**25})", "1"), "common denominator"),
        ("ga.gp %a, %a", mv(HUGE, "1, a, a^b^c^d"), "not finite"),
        ("ga.inverse %a", mv("Cl(9)", "all"), "over 1,048,576 terms"),
    ],
)
def test_one_op_that_is_too_large(body, type, message, multiplied):
    with pytest.raises(DiagnosticError, match=message):
        parse(program(body, type))
    assert sum(multiplied) <= MAX_TERMS


def functions(body, types):
    return "".join(program(body, type).replace("@main", f"@f{at}") for at, type in enumerate(types))


def test_a_file_of_many_different_ops(multiplied):
    types = [mv(f"Cl({squares},{9 - squares})", "all") for squares in range(10)]
    with pytest.raises(DiagnosticError, match="different ops of this file have over 1,048,576 terms"):
        parse(functions("ga.gp %a, %a", types))
    assert len(multiplied) <= 4
    assert parse(functions("ga.gp %a, %a", types[-1:]))


@pytest.mark.parametrize("action", [load, emit, lambda module: run_pipeline(module, "ga-to-gapp")])
def test_many_ops_that_each_fit(action, multiplied):
    type = mv("Cl(8)", "all")
    chain = "".join(f"  %v{at + 1} = ga.gp %v{at}, %v0\n" for at in range(100))
    module = parse(f"func.func @main(%v0: {type}) -> {type} {{\n{chain}  return %v100 : {type}\n}}")
    with pytest.raises(DiagnosticError, match=r":17:.*with the ops before it"):
        action(module)


def test_a_library_may_have_more_terms_than_one_function():
    module = parse(functions("ga.inverse %a", [mv("cga", "all")] * 300))
    assert sum(op.terms for op in module.walk() if isinstance(op, GaOp)) > 2 * MAX_TERMS
    run_pipeline(module, "ga-to-gapp")
    assert not any(isinstance(op, GaOp) for op in module.walk())


def test_a_module_of_many_functions_that_each_fit(multiplied):
    module = parse(functions("ga.gp %a, %a", [mv("Cl(8)", "all")] * 200))
    with pytest.raises(DiagnosticError, match="the module has over 8,388,608 terms"):
        run_pipeline(module, "ga-to-gapp")


def test_a_function_that_is_never_called_does_not_count():
    unused = functions("ga.gp %a, %a", [mv("Cl(8)", "all")] * 200)
    assert load(parse(unused + program("ga.neg %a", mv("2d", "1"))))([1.0]) == ()


def test_a_script_of_many_ops_that_each_fit(multiplied):
    dense = "*".join(f"(x{at} + e{at})" for at in range(1, 9))
    with pytest.raises(DiagnosticError, match="over 1,048,576 terms"):
        parse(f"a = {dense}; ?b = {'*'.join('a' * 100)};", syntax="gaalop", algebra="Cl(8)")
