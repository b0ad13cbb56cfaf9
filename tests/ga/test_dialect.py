"""Types, inference and refusals."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from stair.backends import load
from stair.dialects import ga
from stair.dialects.ga.catalog import find_algebra
from stair.ir import DiagnosticError, equivalent, f32, f64
from stair.parser import parse, parse_file
from stair.printer import to_text
from stair.tools.testing import check_dialect

from .running import operations, result_types

ROOT = Path(__file__).parents[2]


def mv(algebra, blades, scalar="f32"):
    return f'!ga.mv<"{algebra}", [{blades}], {scalar}>'


def program(body, *types):
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("ab", types, strict=False))
    return f"func.func @main({arguments}) {{\n  %r = {body}\n  return\n}}\n"


@pytest.mark.parametrize("dialect", ["ga", "gapp"])
def test_the_dialect_is_well_formed_and_prints_as_typed(dialect, mlir_opt):
    check_dialect(dialect)
    text = (ROOT / f"tests/released/{dialect}.mlir").read_text()
    module = parse(text)
    assert to_text(module) == text
    assert equivalent(parse(mlir_opt(to_text(module, generic=True))), module)
    assert equivalent(pickle.loads(pickle.dumps(module)), module)


@pytest.mark.parametrize(
    ("name", "signature"),
    {
        "2d": (2, 0, 0),
        "3d": (3, 0, 0),
        "2dpga": (2, 0, 1),
        "3dpga": (3, 0, 1),
        "cga": (4, 1, 0),
        "sta": (1, 3, 0),
        "cra": (3, 1, 0),
        "gac": (5, 3, 0),
        "dcga": (8, 2, 0),
        "ccga": (9, 7, 0),
        "qga": (6, 3, 0),
        "Cl(2,3,2)": (2, 3, 2),
    }.items(),
)
def test_an_algebra_has_its_signature(name, signature):
    signs = np.sign(np.round(np.linalg.eigvalsh(np.array(find_algebra(name).gram, float)), 9)).tolist()
    assert (signs.count(1), signs.count(-1), signs.count(0)) == signature


def test_blades_are_indexed_by_grade_and_then_by_position():
    algebra, type = find_algebra("cga"), ga.MultivectorType("cga", "all")
    assert [type.blades[at] for at in (0, 4, 6, 15)] == ["1", "einf", "e1^e2", "einf^e0"]
    assert [algebra.index_of(blade) for blade, _ in type.layout] == list(range(32))
    assert [algebra.blade_at(at) for at in range(32)] == [blade for blade, _ in type.layout]


def test_types_are_equal_if_they_store_the_same_numbers():
    assert ga.MultivectorType("3dpga", "1, grade 4") == ga.MultivectorType("Cl(3,0,1)", "1, e1^e0^e3^e2")
    assert ga.MultivectorType("3d", "e1^e3") != ga.MultivectorType("3d", "e3^e1")
    assert ga.MultivectorType("3d", "e1, e2") != ga.MultivectorType("3d", "e2, e1")


@pytest.mark.parametrize(
    ("body", "types", "message"),
    [
        ("ga.neg %a", [mv("3dpg", "1")], "did you mean '3dpga'"),
        ("ga.neg %a", [mv("cga", "e1^enif")], "did you mean 'einf'"),
        ("ga.neg %a", [mv("3d", "2")], "no basis vector '2'"),
        ("ga.neg %a", [mv("3d", "e1^e1")], "has 'e1' twice"),
        ("ga.neg %a", [mv("3d", "e2^e1, grade 2")], "e1^e2 is listed twice"),
        ("ga.neg %a", [mv("3d", "grade 4")], "grades 0 to 3"),
        ("ga.neg %a", [mv("3d", "1", "i32")], "f32 or f64"),
        ("ga.neg %a", [mv("gram(a, b; 1 2; 3 4)", "1")], "symmetric"),
        ("ga.neg %a", [mv("gram(a, b; 1 0)", "1")], "2 rows of 2"),
        ("ga.neg %a", [mv("gram(a; 1/0)", "1")], "found '1/0'"),
        ("ga.neg %a", ["f32"], "'ga.cast' makes one"),
        ("ga.add %a, %b", [mv("3d", "1"), mv("2d", "1")], "cannot be mixed"),
        ("ga.add %a, %b", [mv("3d", "1"), mv("3d", "1", "f64")], "cannot be mixed"),
        (f"ga.gp %a, %a : {mv('3d', '1')}", [mv("3d", "e1, e2")], "can give e1^e2"),
        (f"ga.cast %a to {mv('2d', '1')}", [mv("3d", "1")], "cannot be mixed"),
        (f"ga.constant [1.0] : {mv('3d', 'e1, e2')}", [], "1 number for 2 blades"),
        (f"ga.constant [1.0e39] : {mv('3d', 'e1', 'f32')}", [], "range of f32"),
        ("ga.grade %a, 4", [mv("3d", "1")], "grades 0 to 3"),
        ("ga.sin %a", [mv("3d", "1, e1")], "only scalars"),
        ("ga.inverse %a", [mv("3dpga", "e0, e0^e1")], "never has an inverse"),
        ("ga.normalize %a", [mv("cga", "einf")], "always zero"),
        ("ga.assume_unit %a", [mv("3dpga", "e0")], "cannot be a unit"),
        ("ga.exp %a", [mv("Cl(6)", "grade 2")], "at most five dimensions"),
        ("ga.exp %a", [mv("3dpga", "all")], "a scalar plus a blade"),
        ("ga.log %a", [mv("3d", "1, e1")], "grades 0, 2 and 4"),
        ("ga.sqrt %a", [mv("3d", "all")], "grades 0, 2 and 4"),
        ("ga.sqrt %a", [mv("3dpga", "e0^e1")], "no principal root"),
    ],
)
def test_what_cannot_be_computed_is_a_located_error(body, types, message):
    with pytest.raises(DiagnosticError) as caught:
        parse(program(body, *types), filename="f.mlir")
    first = caught.value.diagnostics[0]
    assert message in first.message and first.filename == "f.mlir" and first.line <= 2


def test_sixteen_dimensions_cost_what_their_blades_ask():
    vector = ga.MultivectorType("ccga", "grade 1", f64)
    module = ga.function(vector, vector)(lambda a, b: [a | b, (a ^ b).dual().undual()])
    assert [len(type.blades) for type in result_types(module)] == [1, 120]
    assert operations(module) <= 31 + 3 * 120
    a, b = np.random.default_rng(0).normal(size=(2, 16))
    inner, outer = load(module)(a, b)
    np.testing.assert_allclose(inner[0], a @ np.array(vector.algebra.gram) @ b)
    np.testing.assert_allclose(outer, (np.outer(a, b) - np.outer(b, a))[np.triu_indices(16, 1)])


def test_python_operators_build_what_is_typed():
    xyz = ga.MultivectorType("3dpga", "e0^e3^e2, e0^e1^e3, e0^e2^e1", f32)

    @ga.function(ga.MultivectorType("3dpga", "even", f32), xyz)
    def module(motor, position):
        point = position + position.constant("e1^e2^e3")
        return (motor.assume_unit() >> point).cast(xyz)

    assert equivalent(module, parse_file(ROOT / "examples/ga/move.mlir"))


def test_numbers_stand_for_scalars_on_either_side():
    module = ga.function(ga.MultivectorType("2d", "e1", f64))(lambda x: [1 / (2 + x), np.float64(3) * x - 1, 1 - x])
    results = [result.tolist() for result in load(module)([1.0])]
    assert results == [[2 / 3, -1 / 3], [-1, 3], [1, -1]]


def test_an_error_in_python_points_at_its_line():
    with pytest.raises(DiagnosticError) as caught:
        ga.function(ga.MultivectorType("3d", "e1"))(lambda x: x.sin())
    (first,) = caught.value.diagnostics
    assert "x.sin()" in Path(first.filename).read_text().splitlines()[first.line - 1]


@pytest.mark.parametrize(
    "formula", [lambda a: a if a else -a, lambda a: a if a == 0 else -a, lambda a: a if a != 0 else -a]
)
def test_python_cannot_branch_on_a_multivector(formula):
    with pytest.raises(TypeError, match="no value until"):
        ga.function(ga.MultivectorType("3d", "1"))(formula)


def test_a_grade_is_not_rounded_and_a_scalar_is_not_a_string():
    with pytest.raises(TypeError, match="integer"):
        ga.function(ga.MultivectorType("3d", "all"))(lambda a: a.grade(1.5))
    with pytest.raises(TypeError, match="not the string 'f32'"):
        ga.MultivectorType("3d", "1", "f32")
