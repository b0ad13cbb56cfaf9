"""Constant folding and identities against `mlir-opt --canonicalize`."""

import math
from itertools import product

import pytest

from stair.dialects import arith
from stair.ir import FloatAttr, IntegerType, bf16, f16, f32, f64
from stair.parser import parse
from stair.passes import run_pipeline

INTEGER_OPS = (
    *("addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui", "shli", "shrsi", "shrui"),
    *("divsi", "divui", "ceildivsi", "ceildivui", "floordivsi", "remsi", "remui"),
)
FLOAT_OPS = ("addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf", "maxnumf", "minnumf")
NUMBERS = (0.0, -0.0, 1.0, -2.5, 0.1, 3.0, 1e-7, 60000.0, math.inf, -math.inf)


def integers(width):
    least = -(1 << (width - 1))
    return sorted({n for n in (0, 1, -1, 3, -7, width, least, least + 1, -least - 1) if least <= n < -least})


def floats(type):
    """In hex. The last is a negative NaN with a payload."""
    words = [FloatAttr(number, type).bits for number in (*NUMBERS, math.nan)]
    return [hex(word) for word in (*words, FloatAttr(-math.nan, type).bits | 5)]


def function(name, op, operands, type, result, suffix):
    """An operand of None is the function's argument."""
    constants = "".join(f"%c{at} = arith.constant {it} : {type}\n" for at, it in enumerate(operands) if it is not None)
    names = ", ".join("%x" if it is None else f"%c{at}" for at, it in enumerate(operands))
    body = f"{constants}%r = {op} {names} : {type}{suffix}\nreturn %r : {result}"
    return f"func.func @{name}(%x: {type}) -> {result} {{\n{body}\n}}\n"


def outcomes(module):
    """For each function: the constant that it returns, "x" for its argument, or None."""
    for function in module.block:
        source = function.entry.terminator.operands[0].op
        yield "x" if source is None else source.value if isinstance(source, arith.ConstantOp) else None


@pytest.fixture
def both(mlir_opt):
    """Gives each case with our outcome and with mlir-opt's."""

    def run(cases):
        text = "".join(function(f"f{at}", *case) for at, case in enumerate(cases))
        run_pipeline(ours := parse(text), "canonicalize")
        return list(zip(cases, outcomes(ours), outcomes(parse(mlir_opt(text, "--canonicalize"))), strict=True))

    return run


def disagreements(results):
    """Where mlir-opt comes to a value, we must come to the same."""
    return [(case, str(ours), str(theirs)) for case, ours, theirs in results if theirs is not None and ours != theirs]


@pytest.mark.parametrize("type", ["i1", "index"])
def test_integer_ops(both, type):
    pairs = list(product(integers(int(type[1:]) if type != "index" else 64), repeat=2))
    cases = [(f"arith.{op}", pair, type, type, "") for op in INTEGER_OPS for pair in pairs]
    cases += [(f"arith.cmpi {it},", pair, type, "i1", "") for it in arith.INTEGER_PREDICATES for pair in pairs]
    assert disagreements(both(cases)) == []


@pytest.mark.parametrize("type", [bf16, f32], ids=str)
def test_float_ops(both, type):
    pairs = list(product(floats(type), repeat=2))
    cases = [(f"arith.{op}", pair, type, type, "") for op in FLOAT_OPS for pair in pairs]
    cases += [("math.copysign", pair, type, type, "") for pair in pairs]
    assert disagreements(both(cases)) == []


def test_float_comparisons(both):
    pairs = list(product(("0.0", "-0.0", "1.0", "0x7FC00000"), repeat=2))
    cases = [(f"arith.cmpf {it},", pair, f32, "i1", "") for it in arith.FLOAT_PREDICATES for pair in pairs]
    assert disagreements(both(cases)) == []


def test_casts(both):
    i8, i64 = IntegerType(8), IntegerType(64)
    # Just above a tie between two f32s, by a bit that a double drops.
    off_a_tie = 2**60 + 2**36 + 1
    table = [
        (("extsi", "extui"), i8, i64, integers(8)),
        (("extsi", "extui"), "i1", i8, [0, 1]),
        (("trunci",), i64, i8, [*integers(64), 200]),
        (("index_cast", "index_castui"), i8, "index", integers(8)),
        (("index_cast", "index_castui"), "index", i8, [-1, 300]),
        (("sitofp", "uitofp"), i64, f32, [*integers(64), off_a_tie, -off_a_tie]),
        (("sitofp", "uitofp"), i64, f16, integers(64)),
        (("fptosi", "fptoui"), f32, i8, [*floats(f32), "-0.5", "127.9", "128.0", "-128.9"]),
        (("extf",), f16, f64, floats(f16)[:-2]),
        (("truncf",), f64, bf16, floats(f64)[:-2]),
        (("bitcast",), f32, "i32", floats(f32)),
        (("bitcast",), "i32", f32, integers(32)),
    ]
    cases = [(f"arith.{op}", [n], a, b, f" to {b}") for ops, a, b, numbers in table for op in ops for n in numbers]
    assert [result for result in both(cases) if result[1] != result[2]] == []


def test_math(both):
    exact = ["absf", "ceil", "floor", "round", "roundeven", "trunc", "sqrt"]
    numbers = [*floats(f32)[:-2], "0.5", "-0.5", "1.5", "0.49999997"]
    cases = [(f"math.{op}", [n], f32, f32, "") for op in exact for n in numbers]
    smooth = ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan"]
    smooth += ["sinh", "cosh", "tanh", "asinh", "atanh", "erf"]
    cases += [(f"math.{op}", [n], f64, f64, "") for op in smooth for n in ("0.25", "0.7")]
    cases += [(f"math.{op}", ["1.5", "-0.7"], f64, f64, "") for op in ("powf", "atan2")]
    cases += [(f"math.{op}", [n], "i8", "i8", "") for op in ("absi", "ctlz", "cttz", "ctpop") for n in integers(8)]
    cases += [("math.ipowi", pair, "i8", "i8", "") for pair in product(integers(8), repeat=2)]
    classes = ("isnan", "isinf", "isfinite", "isnormal")
    cases += [(f"math.{op}", [n], f16, "i1", "") for op in classes for n in floats(f16)]
    assert disagreements(both(cases)) == []


def test_elements(both):
    operands = ["dense<[1, -128, 7]>", "dense<3>", "dense<[2, 5, 0]>"]
    type = "tensor<3xi8>"
    cases = [(f"arith.{op}", pair, type, type, "") for op in INTEGER_OPS for pair in product(operands, operands[1:])]
    cases += [("arith.cmpi slt,", pair, type, "tensor<3xi1>", "") for pair in product(operands, repeat=2)]
    assert disagreements(both(cases)) == []


def test_identities_are_those_of_mlir(both):
    cases = [(f"arith.{op}", [None, n], "i8", "i8", "") for op in INTEGER_OPS for n in (None, *integers(8))]
    cases += [(f"arith.{op}", [None, n], f32, f32, "") for op in FLOAT_OPS for n in (None, *floats(f32))]
    assert [result for result in both(cases) if result[1] != result[2]] == []


@pytest.mark.parametrize(
    ("op", "operands"),
    [("divsi", (-128, -1)), ("divui", (1, 0)), ("remsi", (1, 0)), ("shli", (1, 8)), ("shrsi", (1, -1))],
)
def test_poison_and_faults_stay(op, operands):
    module = parse(function("f", f"arith.{op}", operands, "i8", "i8", ""))
    run_pipeline(module, "canonicalize")
    assert list(outcomes(module)) == [None]
