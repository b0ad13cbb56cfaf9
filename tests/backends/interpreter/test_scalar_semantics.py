"""mlir-opt's constant folder is the judge: it computes with LLVM's exact integers and floats."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from stair.backends import load
from stair.ir import DiagnosticError, FloatAttr, FloatType, IntegerAttr, IntegerType, numpy_dtype
from stair.parser import parse

WIDTHS = (1, 8, 17, 64, 65)
FLOATS = ("f8E4M3FN", "f8E5M2", "bf16", "f16", "f32", "f64")
INTEGER_OPS = ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"]
DIVISIONS = ["divsi", "divui", "ceildivsi", "ceildivui", "floordivsi", "remsi", "remui"]
INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = [
    "false",
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "ueq",
    "ugt",
    "uge",
    "ult",
    "ule",
    "une",
    "uno",
    "true",
]


def integers(width):
    least, type = -(2 ** (width - 1)), IntegerType(width)
    numbers = (least, least + 1, -7, -1, 0, 1, 2, 2**width // 3, -least - 1)
    return list(dict.fromkeys(IntegerAttr(number, type) for number in numbers if least <= number < -least))


def floats(name, *more):
    numbers = (-math.inf, -2.5, -0.0, 0.0, 1e-7, 1 / 3, 1.5, 7.0, 300.0, 3e38, math.nan, *more)
    return list(dict.fromkeys(FloatAttr(number, FloatType(name)) for number in numbers))


def pairs(values):
    return list(itertools.product(values, repeat=2))


def spelled(value):
    """Compares NaNs as equal, and the zeros as different."""
    return repr(np.asarray(value).tolist())


@pytest.fixture
def agrees(mlir_opt):
    """Takes cases of an op's text, with `{0}` and `{1}` for its operands; its results' types; and rows of operands."""

    def check(cases):
        functions = []
        for number, (op, types, rows) in enumerate(cases):
            lines, results = [], []
            for at, row in enumerate(rows):
                lines += [f"%c{at}_{k} = arith.constant {value}" for k, value in enumerate(row)]
                lines.append(f"%r{at}:{len(types)} = " + op.format(f"%c{at}_0", f"%c{at}_1"))
                results += [f"%r{at}#{k}" for k in range(len(types))]
            listed = ", ".join(types * len(rows))
            functions.append(f"func.func @f{number}() -> ({listed}) {{\n" + "\n".join(lines))
            functions.append(f"return {', '.join(results)} : {listed}\n}}")
        folded = parse(mlir_opt("\n".join(functions), "--canonicalize")).block.ops
        compared = 0
        for (op, types, rows), function in zip(cases, folded, strict=True):
            wanted = [value.op.properties.get("value") for value in function.entry.terminator.operands]
            for got in (on_scalars(op, types, rows), on_lanes(op, types, rows)):
                for at, (value, constant) in enumerate(zip(got, wanted, strict=True)):
                    # The folder leaves alone what is inexact or poison.
                    if isinstance(constant, IntegerAttr | FloatAttr):
                        want = np.array(constant.value, numpy_dtype(constant.type))
                        assert spelled(value) == spelled(want), (op, *map(str, rows[at // len(types)]))
                        compared += 1
        assert compared > sum(len(rows) for _, _, rows in cases) // 2

    return check


def body(op, types):
    return f"%r:{len(types)} = {op.format('%x0', '%x1')}", ", ".join(f"%r#{k}" for k in range(len(types)))


def on_scalars(op, types, rows):
    (line, results), listed = body(op, types), ", ".join(types)
    parameters = ", ".join(f"%x{k}: {value.type}" for k, value in enumerate(rows[0]))
    run = load(parse(f"func.func @main({parameters}) -> ({listed}) {{ {line} return {results} : {listed} }}"))
    return [result for row in rows for result in run(*(value.value for value in row))]


def on_lanes(op, types, rows):
    (line, results), elements = body(op, types), [str(value.type) for value in rows[0]]
    tensors = [f"tensor<{len(rows)}x{type}>" for type in elements + types]
    names = [f"%t{k}" for k in range(len(tensors))]
    count, outputs = len(elements), ", ".join(tensors[len(elements) :])
    text = f"""
    func.func @main({", ".join(map(": ".join, zip(names, tensors, strict=True)))}) -> ({outputs}) {{
      %all:{len(types)} = linalg.generic {{iterator_types = ["parallel"],
          indexing_maps = [{", ".join(["affine_map<(i) -> (i)>"] * len(tensors))}]}}
          ins({", ".join(names[:count])} : {", ".join(tensors[:count])}) outs({", ".join(names[count:])} : {outputs}) {{
      ^bb0({", ".join(f"%x{k}: {type}" for k, type in enumerate(elements + types))}):
        {line}
        linalg.yield {results} : {", ".join(types)}
      }} -> ({outputs})
      return {results.replace("%r", "%all")} : {outputs}
    }}"""
    columns = [[value.value for value in column] for column in zip(*rows, strict=True)]
    arrays = load(parse(text))(*columns, *[[0] * len(rows)] * len(types))
    return [array[at] for at in range(len(rows)) for array in arrays]


@pytest.mark.parametrize("width", WIDTHS)
def test_integer_arithmetic(width, agrees):
    type, values = f"i{width}", integers(width)
    rows = pairs(values)
    least = -(2 ** (width - 1)) if width > 1 else 1
    divisible = [(a, b) for a, b in rows if b.value and (a.value, abs(b.value)) != (least, 1)]
    amounts = [(a, IntegerAttr(n, a.type)) for a in values for n in {0, width // 2, width - 1}]
    groups = (INTEGER_OPS, rows), (DIVISIONS, divisible), (("shli", "shrsi", "shrui"), amounts)
    cases = [(f"arith.{name} {{0}}, {{1}} : {type}", [type], chosen) for names, chosen in groups for name in names]
    cases += [(f"arith.cmpi {word}, {{0}}, {{1}} : {type}", ["i1"], rows) for word in INTEGER_PREDICATES]
    cases += [(f"arith.mul{sign}i_extended {{0}}, {{1}} : {type}", [type, type], rows) for sign in "su" if width > 1]
    cases.append((f"arith.addui_extended {{0}}, {{1}} : {type}, i1", [type, "i1"], rows))
    singles = [(value,) for value in values]
    cases += [(f"math.{name} {{0}} : {type}", [type], singles) for name in ("absi", "ctlz", "cttz", "ctpop")]
    if width > 3:
        powers = [(a, IntegerAttr(n, a.type)) for a in values for n in (-3, 0, 1, 5) if a.value or n >= 0]
        cases.append((f"math.ipowi {{0}}, {{1}} : {type}", [type], powers))
    agrees(cases)


@pytest.mark.parametrize("name", FLOATS)
def test_float_arithmetic(name, agrees):
    rows = pairs(floats(name))
    names = [f"arith.{it}f" for it in ("add", "sub", "mul", "div", "rem", "maximum", "minimum", "maxnum", "minnum")]
    cases = [(f"{op} {{0}}, {{1}} : {name}", [name], rows) for op in names]
    cases += [(f"arith.cmpf {word}, {{0}}, {{1}} : {name}", ["i1"], rows[::4]) for word in FLOAT_PREDICATES]
    singles = [(value,) for value in floats(name, -0.5, 0.49999997, 2.5)]
    unary = ("arith.negf", "math.absf", "math.ceil", "math.floor", "math.round", "math.roundeven", "math.trunc")
    cases += [(f"{op} {{0}} : {name}", [name], singles) for op in unary]
    cases += [(f"math.{op} {{0}} : {name}", ["i1"], singles) for op in ("isnan", "isinf", "isfinite", "isnormal")]
    agrees(cases)


def test_casts(agrees):
    def cast(name, values, target):
        return f"arith.{name} {{0}} : {values[0].type} to {target}", [target], [(value,) for value in values]

    cases = []
    for narrow, wide in itertools.combinations(WIDTHS, 2):
        cases += [cast(name, integers(narrow), f"i{wide}") for name in ("extsi", "extui")]
        cases.append(cast("trunci", integers(wide), f"i{narrow}"))
    # Just above a tie in bf16, by less than an f32 or an f64 can tell.
    above_a_tie = {64: [IntegerAttr(2**60 + 2**52 + 1)], 32: [IntegerAttr(2**30 + 2**22 + 1, IntegerType(32))]}
    for width, name in itertools.product((1, 8, 17, 32, 64, 128), FLOATS[2:]):
        cases += [cast(op, integers(width) + above_a_tie.get(width, []), name) for op in ("sitofp", "uitofp")]
        cases += [cast(op, floats(name, 200.0), f"i{width}") for op in ("fptosi", "fptoui") if width > 1]
    for name in FLOATS:
        width = FloatType(name).width
        cases += [cast("bitcast", floats(name), f"i{width}"), cast("bitcast", integers(width), name)]
    cases += [cast("extf", floats(name), "f64") for name in FLOATS[:-1]]
    agrees(cases)


def run_op(op, operands, result):
    parameters = ", ".join(f"%{name}: {type}" for name, (type, _) in zip("abc", operands, strict=False))
    run = load(parse(f"func.func @main({parameters}) -> {result} {{ %r = {op} return %r : {result} }}"))
    return run(*(value for _, value in operands))[0]


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("to_nearest_even", [1, 1 + 2**-7, -1]),
        ("to_nearest_away", [1 + 2**-7, 1 + 2**-7, -1 - 2**-7]),
        ("downward", [1, 1, -1 - 2**-7]),
        ("upward", [1 + 2**-7, 1 + 2**-7, -1]),
        ("toward_zero", [1, 1, -1]),
    ],
)
def test_narrowing_rounds_once_in_each_mode(mode, wanted):
    numbers = [1 + 2**-8, 1 + 2**-8 + 2**-40, -1 - 2**-8]
    op = f"arith.truncf %a {mode} : tensor<3xf64> to tensor<3xbf16>"
    assert run_op(op, [("tensor<3xf64>", numbers)], "tensor<3xbf16>").tolist() == wanted


@pytest.mark.parametrize(("name", "bits"), [("f32", 24), ("f64", 53), ("f16", 11)])
def test_fma_rounds_once(name, bits):
    a = 1 + 2.0 ** -(bits // 2 + 1)
    rounded_square = float(numpy_dtype(FloatType(name)).type(a) ** 2)
    exact = Fraction(a) ** 2 - Fraction(rounded_square)
    assert exact != 0
    assert run_op(f"math.fma %a, %a, %b : {name}", [(name, a), (name, -rounded_square)], name) == float(exact)


def test_functions_of_floats_agree_with_the_c_library():
    names = (
        "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc"
    )
    for name in names.split():
        got = run_op(f"math.{name} %a : f32", [("f32", 0.625)], "f32")
        assert got == np.float32(getattr(math, name)(0.625)), name


@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_zero_is_an_error(name):
    with pytest.raises(DiagnosticError, match=f"'arith.{name}' divides by zero"):
        run_op(
            f"arith.{name} %a, %b : tensor<2xi8>", [("tensor<2xi8>", [1, 1]), ("tensor<2xi8>", [1, 0])], "tensor<2xi8>"
        )


def test_a_quotient_that_overflows_is_an_error():
    with pytest.raises(DiagnosticError, match="overflows, as it divides -128 by -1"):
        run_op("arith.divsi %a, %b : i8", [("i8", -128), ("i8", -1)], "i8")
