import pytest

from stair.ir import DiagnosticError, FloatAttr, StringAttr, TensorType, equivalent, f32
from stair.parser import parse
from stair.printer import PrintHooks, to_text

TEXT = """\
{
    (%0) = "pd_op.assign_value" () {shape:[3],values:[1,2,3]} : () -> tensor<3xf32>
    (%1) = "pd_op.if" (%0) {} -> tensor<3xf32> {
        (%2) = "pd_op.elu" (%0, <<NULL VALUE>>) {alpha:0.5} : (tensor<3xf32>, <<NULL TYPE>>) -> tensor<3xf32>
        () = "cf.yield" (%2) {} : (tensor<3xf32>) -> \n\
    } else {
        () = "cf.yield" (%0) {} : (tensor<3xf32>) -> \n\
    }
}
"""


def first(module, name):
    return next(op for op in module.walk() if op.name == name)


def test_each_hook_takes_over_its_items():
    def type_hook(type, printer):
        printer.write("float") if type == f32 else printer.default(type)

    def attribute_hook(attribute, printer):
        printer.write("half") if isinstance(attribute, FloatAttr) else printer.default(attribute)

    def value_hook(value, printer):
        printer.default(value)
        printer.write("'" if value.name == "2" else "")

    def operation_hook(op, printer):
        printer.default(op)
        printer.write(" // done" if op.regions else "")

    hooks = PrintHooks(type=type_hook, attribute=attribute_hook, value=value_hook, operation=operation_hook)
    wanted = TEXT.replace("f32", "float").replace("0.5", "half").replace("%2", "%2'").replace("}\n}", "} // done\n}")
    assert to_text(parse(TEXT), hooks=hooks) == wanted


def test_aliases():
    module = parse(TEXT)
    weights = module.block.first_op.results[0]
    assert to_text(module, aliases={weights: "weights"}) == TEXT.replace("%0", "%weights")
    assert equivalent(parse(to_text(module, aliases={weights: "2"})), module)
    with pytest.raises(DiagnosticError, match="has the alias %a"):
        to_text(module, aliases=[(weights, "a"), (weights, "b")])


def test_the_call_stack_is_hidden_and_kept():
    module = parse(TEXT)
    first(module, "pd_op.elu").attributes["op_callstack"] = StringAttr("net.py, line 3")
    assert to_text(module) == TEXT
    assert "net.py, line 3" in to_text(module, syntax="mlir")


def test_hide_and_elide():
    assert to_text(parse(TEXT), hide=["alpha"]) == TEXT.replace("alpha:0.5", "")
    assert to_text(parse(TEXT), elide=3) == TEXT
    assert to_text(parse(elided := to_text(parse(TEXT), elide=2))) == elided == TEXT.replace("[1,2,3]", "__elided__")


def test_the_style_is_an_attribute():
    module = parse(TEXT)
    module.attributes["pir.style"] = StringAttr("2.6")
    assert '\n   (%2) = "pd_op.elu" (%0, <<NULL VALUE>>) {alpha:(Double)0.5} : (pd_op.tensor<3xf32>' in to_text(module)
    module.attributes["pir.style"] = StringAttr("4")
    with pytest.raises(DiagnosticError, match="none of 2.6, 3.0, 3.3"):
        to_text(module)


def test_parts_print_alone():
    elu = first(parse(TEXT), "pd_op.elu")
    assert to_text(elu, syntax="pir") == TEXT.splitlines(keepends=True)[3].lstrip()
    assert to_text(elu.results[0], syntax="pir") == "%2"
    assert to_text(TensorType([None], f32), syntax="pir") == "builtin.tensor<-1xf32>"


def test_an_erased_op_leaves_the_other_names():
    module = parse(TEXT)
    elu = first(module, "pd_op.elu")
    elu.replace_with([elu.operands[0]])
    assert to_text(module) == "".join(line for line in TEXT.splitlines(True) if "elu" not in line).replace("%2", "%0")


def test_mlir_ops_convert_without_loss():
    module = parse("""
        module attributes {pir.style = "3.0"} {
          %a:2 = "my.pair"() {near = 0.123456789 : f32, n = 3 : i32, of = i1} : () -> (tensor<?xf32>, f32)
          %sum = arith.addf %a#1, %a#1 : f32
          "my.scope"() ({ ^bb0(%x: f32): "my.use"(%x, %sum) : (f32, f32) -> () }) : () -> ()
        }""")
    text = to_text(module, syntax="pir")
    assert "{n:(Int32)3,near:(Float)0.12345679,of:b}" in text
    assert equivalent(parse(text), module)


def test_a_function_becomes_the_program():
    module = parse("func.func @f(%x: f32) -> f32 {\n %y = arith.negf %x : f32\n return %y : f32\n}")
    assert to_text(module, syntax="pir").splitlines() == [
        "{",
        "    ^kw:%kwarg_x",
        '    (%y) = "arith.negf" (%kwarg_x) {} : (f32) -> f32',
        '    () = "cf.yield" (%y) {} : (f32) -> ',
        "}",
    ]


@pytest.mark.parametrize(
    "line, message",
    [
        ('%0 = "a.b"() : () -> memref<2xf32>', "the type memref<2xf32>"),
        ('%0 = "a.b"() : () -> tensor<*xf32>', "the type tensor<*xf32>"),
        ('%0 = "a.b"() : () -> tensor<2xi7>', "the type i7"),
        ('"a.b"() {k = dense<1> : tensor<2xi32>} : () -> ()', "the attribute dense<1>"),
        ('"a.b"() {"two words" = 1} : () -> ()', "an attribute named 'two words'"),
        ('"a.b"() ({ "a.br"()[^n] : () -> () ^n: "a.end"() : () -> () }) : () -> ()', "exactly one block"),
        ('"a.b"(%0) : (f32) -> () %0 = "a.c"() : () -> f32', "before its definition"),
        ("module {}", "another op's"),
        ("func.func @f() { return }", "one function"),
    ],
)
def test_what_pir_cannot_express_is_a_located_error(line, message):
    with pytest.raises(DiagnosticError) as raised:
        to_text(parse(f'"a.first"() : () -> ()\n{line}'), syntax="pir")
    assert raised.value.diagnostics[0].line == 2
    assert message in raised.value.diagnostics[0].message


def test_a_comment_after_a_block_stays_on_its_line():
    printed = to_text(parse("{\n() = a.b () {} : () ->\n{\n} // note\n}"))
    assert "} // note\n" in printed
