import pytest

from stair.ir import DiagnosticError, Grammar, HasParent, Operand, Operation, Pure, Type
from stair.ir.registry import OPERATIONS
from stair.parser import parse
from stair.printer import PrintHooks, to_text


@pytest.fixture
def declare():
    """Declares an op that is forgotten after the test."""
    yield lambda name="mistaken.op", **members: type("Mistaken", (Operation,), members, name=name)
    OPERATIONS.defined.pop("mistaken.op", None)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"name": "bare"}, "as in 'my.bare'"),
        ({"traits": Pure}, "are a tuple"),
        ({"traits": (HasParent,)}, "are a tuple"),
        ({"input": Operand}, "needs brackets"),
    ],
)
def test_a_faulty_class_says_what_to_write(declare, members, message):
    with pytest.raises(TypeError, match=message):
        declare(**members)


@pytest.mark.parametrize(
    ("members", "reason"),
    [({"format": "$input `:` type($input)"}, "without backquotes"), ({"grammar": Grammar("start: VALEU")}, "VALEU")],
)
def test_a_faulty_syntax_names_its_op(declare, members, reason):
    declare(input=Operand(), **members)
    with pytest.raises(DiagnosticError, match=f"the syntax of 'mistaken.op' is faulty: .*{reason}"):
        parse("mistaken.op %x : i1")


def test_a_bare_function_is_neither_a_constraint_nor_a_set_of_hooks():
    with pytest.raises(TypeError, match=r"Constraint\(description, test\)"):
        Operand(print)
    with pytest.raises(TypeError, match=r"PrintHooks\(type=my_hook\)"):
        to_text(parse(""), hooks=print)


def test_a_hook_that_returns_its_text_is_told_to_write_it():
    with pytest.raises(TypeError, match="must call printer.write"):
        to_text(parse('"a.b"() : () -> f32'), hooks=PrintHooks(type=lambda type, printer: "float"))


def test_a_path_is_not_taken_for_text(tmp_path):
    with pytest.raises(TypeError, match="parse_file takes a path"):
        parse(tmp_path)


def test_a_type_that_is_not_frozen_is_not_taken_for_an_unknown_one():
    type("Thawed", (Type,), {"mnemonic": "thawed.type", "format": "<$size>"})
    with pytest.raises(DiagnosticError, match="must be a frozen attrs class"):
        parse('"a.b"() : () -> !thawed.type<3>')
