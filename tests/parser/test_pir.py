import math
import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stair.dialects import pd_op, pir
from stair.ir import (
    ArrayAttr,
    ComplexType,
    DiagnosticError,
    FloatAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    StringAttr,
    TensorType,
    TypeAttr,
    equivalent,
    f16,
    f32,
    f64,
    i1,
    i32,
    i64,
    index,
)
from stair.parser import parse
from stair.printer import to_text
from stair.tools.testing import check_dialect

SAMPLES = {path.stem[-3:]: path.read_text() for path in (Path(__file__).parents[1] / "released").glob("paddle-*.pir")}
DATA = '(%0) = "pd_op.data" () {} : () -> tensor<2xf32>'


def program(*lines):
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def through_mlir(module):
    return to_text(parse(to_text(module, syntax="mlir")), syntax="pir")


@pytest.mark.parametrize("dialect", ["pir", "pd_op"])
def test_formats(dialect):
    check_dialect(dialect)


@pytest.mark.parametrize("style", ["2.6", "3.0", "3.3"])
def test_a_dump_comes_back_byte_for_byte(style):
    module = parse(SAMPLES[style])
    assert module.attributes["pir.style"] == StringAttr(style)
    assert to_text(module) == to_text(module.clone(), syntax="pir") == through_mlir(module) == SAMPLES[style]


@pytest.mark.parametrize("style", ["2.6", "3.0", "3.3"])
def test_a_dump_survives_mlir_opt_which_renames_every_value(style, mlir_opt):
    as_mlir = to_text(parse(SAMPLES[style]), syntax="mlir")
    assert to_text(parse(mlir_opt(as_mlir)), syntax="pir") == SAMPLES[style]


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("builtin.tensor<2x-1xc64>", TensorType([2, None], ComplexType(f32))),
        ("builtin.tensor<0xb>", TensorType([0], i1)),
        ("builtin.tensor<f8e4m3fn>", TensorType([], FloatType("f8E4M3FN"))),
        ("builtin.tensor<3xindex>", TensorType([3], index)),
        ("builtin.tensor<<<NULL TYPE>>>", TensorType([], pir.NullType())),
        ("builtin.tensor<-4x2xf32>", pir.ForeignType("builtin.tensor<-4x2xf32>")),
        ("vec[vec[],u8]", pir.VecType((pir.VecType(()), IntegerType(8, "unsigned")))),
        ("pd_op.tensor_array<f16>", pd_op.TensorArrayType(f16)),
        ("pd_dist.tensor<4xf32, mesh_shape:[2]>", pir.ForeignType("pd_dist.tensor<4xf32, mesh_shape:[2]>")),
    ],
)
def test_types(text, wanted):
    source = program(f'(%0) = "test.op" () {{}} : () -> {text}')
    module = parse(source)
    assert module.block.first_op.result_types == (wanted,)
    assert through_mlir(module) == source


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("(Float)1", FloatAttr(1, f32)),
        ("(Double)-1.5e+200", FloatAttr(-1.5e200)),
        ("(Float)-inf", FloatAttr(-math.inf, f32)),
        ("(Float)-nan", FloatAttr(type=f32, bits=0xFFC00000)),
        ("[(Int32)-1,(Int64)2,(Index)3]", ArrayAttr([IntegerAttr(-1, i32), IntegerAttr(2), IntegerAttr(3, index)])),
        ("(Pointer)0", pir.PointerAttr(0)),
        ("(Pointer)0xffffffffffffffff", pir.PointerAttr(2**64 - 1)),
        ("(Complex128)real:1 imag:-2", pir.ComplexAttr(FloatAttr(1, f64), FloatAttr(-2, f64))),
        ("(pd_op.IntArray)[2,-1]", pd_op.IntArrayAttr((2, -1))),
        ("(pd_op.Place)Place(:0)", pd_op.PlaceAttr(":0")),
        ("(pd_op.DataLayout)Undefined(AnyLayout)", pd_op.DataLayoutAttr("Undefined(AnyLayout)")),
        ("(my.Mesh)shape[2,2]{x,y}", pir.ForeignAttr("(my.Mesh)shape[2,2]{x,y}")),
        ("{mesh:{shape:[2]},result(0):{}}", pir.ForeignAttr("{mesh:{shape:[2]},result(0):{}}")),
        ("<#AttrNull>", pir.NullAttr()),
        ("builtin.tensor<2xf32>", TypeAttr(TensorType([2], f32))),
        ("b", TypeAttr(i1)),
        ("bool", pd_op.DataTypeAttr("bool")),
        ("true", IntegerAttr(1, i1)),
        ("7", IntegerAttr(7, i64)),
        ("1e+06", FloatAttr(1e6)),
        ("-0", FloatAttr(-0.0)),
        ("0x10", pir.PointerAttr(16)),
        (r'"a\b \\"c"', StringAttr(r"a\b \"c")),
        (r'"C:\"', StringAttr("C:\\")),
        ('"two\nlines, tensor<"', StringAttr("two\nlines, tensor<")),
    ],
)
def test_attributes(text, wanted):
    source = program(f'() = "test.op" () {{a:{text},z:false}} : () -> ')
    module = parse(source)
    assert module.block.first_op.attributes["a"] == wanted
    assert through_mlir(module) == source


def test_unprinted_types_come_from_uses_and_from_the_loop():
    block = pir.program_block(parse(SAMPLES["3.3"]))
    loop = next(op for op in block if isinstance(op, pd_op.WhileOp))
    assert list(block.keyword_arguments) == ["scale.w_0", "x@GRAD"]
    assert block.keyword_arguments["x@GRAD"].type == loop.results[0].type == TensorType([None, 5], f16)


def test_a_loop_may_widen_the_type_of_its_input():
    module = parse(
        program(
            DATA,
            '(%1) = "pd_op.while" (cond=%0, inputs=%0) { ^%a',
            '() = "cf.yield" (%0, %a) {} : (tensor<2xf32>, tensor<-1xf32>) -> }',
        )
    )
    assert module.block.last_op.result_types == (TensorType([None], f32),)


def test_names_and_comments_that_were_typed_stay():
    text = "// Before.\n" + program(
        "// Why.", DATA.replace("%0", "%image") + " // How.", DATA.replace("0", "7"), "// End."
    )
    assert to_text(parse(text)) == through_mlir(parse(text)) == text


def test_spacing_is_free():
    loose = SAMPLES["3.3"].replace(" \n", "\n").replace("\n", "\r\n\r\n").replace(",name:", " , name : ")
    assert equivalent(parse("\ufeff" + loose), parse(SAMPLES["3.3"]))


def test_depth_is_no_limit():
    depth = 1500
    text = "{\n" + DATA + '() = "pd_op.if" (%0) {} ->  {\n' * depth + "} else {\n}\n" * depth + "}\n"
    assert equivalent(parse(to_text(parse(text))), parse(text))


@pytest.mark.parametrize(
    "line, column, message",
    [
        ('(%1) = "a.b" (%2) {} : (f32) -> f32', 19, "%2 is not defined before this use"),
        ('(%1) = "a.b" (%1) {} : (f32) -> f32', 19, "%1 is not defined before this use"),
        ('(%0) = "a.b" () {} : () -> f32', 6, "%0 is already defined"),
        ('() = "a.b" (%0) {} : (tensor<3xf32>) -> ', 17, "%0 is used as tensor<3xf32>, but it is tensor<2xf32>"),
        ('() = "a.b" (%0) {} : (tensor<2xb>) -> ', 17, "%0 is used as tensor<2xb>"),
        ('() = "a.b" (%0) {} : () -> ', 10, "has 1 operand, but 0 types"),
        ('(%1) = "a.b" () {} : () -> ', 12, "has 1 result, but 0 types"),
        ('(%1) = "a.b" () {} : () -> tensor<2xfp32>', 32, "there is no type 'fp32'; did you mean 'f32'?"),
        ('(%1) = "a.b" () {} : () -> tensor<?xf32>', 32, "written -1 in PIR"),
        ('() = "a.b" () {k:1,k:2} : () -> ', 24, "'k' is given twice"),
        ('() = "a.b" () {k:(Int32)4000000000} : () -> ', 29, "does not fit in i32"),
        ('() = "a.b" () {k:(Int32)1.5} : () -> ', 29, "expected an integer"),
        ('() = "a.b" () {k:} : () -> ', 22, "expected an attribute's value"),
        ('() = "a.b" () {k:"open} : () -> ', 22, "no closing quote"),
        ('() = "a.b" () {k=1} : () -> ', 23, "expected ':'"),
        ('() = "a.b" () {k:' + "[" * 40 + "]" * 40 + "} : () -> ", 29, "nested 32 deep"),
        ('(%1) = "pd_op.if" (%0) {} -> f32 { } else { }', 12, "has 1 result, but a branch yields 0"),
        ('(%1) = "pd_op.while" (cond=%0, inputs=%0) { }', 12, "its block has 0 arguments"),
        ('() = "builtin.null" () {} : () -> ', 10, "reserved"),
    ],
)
def test_errors_are_located(line, column, message):
    with pytest.raises(DiagnosticError) as raised:
        parse(program(DATA, line))
    found = raised.value.diagnostics[0]
    assert message in found.message
    assert (found.line, found.column) == (3, column)


def test_a_value_of_a_branch_is_not_seen_after_it():
    with pytest.raises(DiagnosticError, match="%5 is not defined here"):
        parse(SAMPLES["3.3"].replace('"pd_op.pylayer" (%1)', '"pd_op.pylayer" (%5)'))


def test_a_file_that_was_cut_short():
    with pytest.raises(DiagnosticError, match="ends before its last '}'"):
        parse("{\n" + DATA + "\n")


@given(st.sampled_from(sorted(SAMPLES)), st.data())
def test_damaged_text_is_refused_or_reads_back(style, data):
    text = SAMPLES[style]
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text('{}()[]<>,:"%^-x1 \\', max_size=2))
    try:
        module = parse(text[:start] + patch + text[start + data.draw(st.integers(0, 12)) :], syntax="pir")
        printed = to_text(module)
    except DiagnosticError as error:
        assert error.diagnostics[0].filename == "<input>"
    else:
        assert to_text(parse(printed)) == printed
        assert equivalent(parse(printed), module)


@pytest.mark.parametrize(("value", "style"), [("(pd_op.IntArray) [1]", "3.0"), ("[1]", "3.3")])
def test_a_tag_after_a_space_tells_the_style(value, style):
    module = parse(f"{{\n(%0) = a.b () {{sizes: {value}}} : () -> f32\n() = a.c (%0) {{}} : (f32) ->\n}}")
    assert module.attributes["pir.style"].value == style


@pytest.mark.parametrize("style", SAMPLES)
def test_a_comment_may_follow_any_token(style):
    text = SAMPLES[style]
    places = [found.end() for found in re.finditer(r'\) |, |= |-> |[{}](?!.*\\)|^ *|else|"(?=,)', text, re.MULTILINE)]
    commented = "".join(f"{text[start:end]} // note {end}.\n" for start, end in pairwise([0, *places, len(text)]))
    module = parse(commented)
    assert equivalent(module, parse(text))
    for printed in (to_text(module), through_mlir(module)):
        assert sorted(re.findall("//.*", printed)) == sorted(re.findall("//.*", commented))
        assert to_text(parse(printed)) == printed


def test_a_comment_within_an_op_goes_above_it():
    typed = program(DATA.replace(" : ", " // Typed.\n : "), '() = "pd_op.if" (%0) {} -> // Why.', "{ } else { }")
    assert to_text(parse(typed)) == program(
        "// Typed.", DATA, "// Why.", '() = "pd_op.if" (%0) {} ->  {', "} else {", "}"
    )


@pytest.mark.parametrize("prefix", ["pd_op.", "builtin.", ""])
@pytest.mark.parametrize(
    "value",
    [
        *("(Int32)2", "(Index)2", "(Float)1", "(Double)1", "2.0", "0x0", "(Pointer)0", "(Complex64)real:1 imag:2"),
        *("(pd_op.IntArray)[2]", "(pd_op.DataType)mine", "(pd_op.DataLayout)mine", "[true,1,(Float)0.1]"),
    ],
)
def test_what_one_style_takes_from_another_is_not_lost(prefix, value):
    module = parse(
        program(
            f"^kw:%kwarg_x {{a:{value}}}",
            DATA.replace("tensor", prefix + "tensor"),
            f'() = "pd_op.if" (%0) {{stop_gradient:{value}}} -> {{ }} else {{ }}',
            f'() = "pd_op.pylayer" (%0) {{}} -> {{ ^%inner {{b:{value}}} }}',
        )
    )
    assert equivalent(parse(to_text(module)), module)
