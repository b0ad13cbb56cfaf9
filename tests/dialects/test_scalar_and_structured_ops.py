"""arith, math, tensor and linalg against mlir-opt. In a line of ops, `type` stands for a value of that type."""

import re
from pathlib import Path

import pytest

from stair.dialects import arith, func, linalg, math, tensor
from stair.dialects.builtin import ModuleOp
from stair.dialects.linalg.named import NamedOp, maps_of, window_count
from stair.dialects.linalg.scalars import ARITY
from stair.ir import AffineMap, Block, Builder, DiagnosticError, IntegerAttr, TensorType, f32, i32, verify
from stair.ir.registry import OPERATIONS
from stair.parser import parse
from stair.printer import to_text

GENERIC_FORM = re.compile(r'"(arith|math|tensor|linalg)\.\w+"\(')


def lines_of(name):
    return (Path(__file__).parent / name).read_text().splitlines()


def function(line, name="f"):
    values = {}
    body = re.sub("`(.*?)`", lambda found: values.setdefault(found[1], f"%v{len(values)}"), line)
    arguments = ", ".join(f"{value}: {type}" for type, value in values.items())
    return f"func.func @{name}({arguments}) {{\n  {body}\n  return\n}}\n"


def module(lines):
    return "".join(function(line, f"f{at}") for at, line in enumerate(lines))


@pytest.fixture
def keeps_custom_form(same_to_mlir, mlir_opt):
    def check(lines):
        text = module(lines)
        same_to_mlir(text)
        generic = mlir_opt(text, "--mlir-print-op-generic")
        same_to_mlir(generic)
        assert not GENERIC_FORM.search(to_text(parse(generic)))

    return check


@pytest.mark.parametrize("dialect", ["arith", "math", "tensor", "linalg"])
def test_the_sample_prints_as_typed_and_means_the_same_to_mlir(dialect, same_to_mlir):
    text = (Path(__file__).parents[1] / "released" / f"{dialect}.mlir").read_text()
    assert to_text(parse(text)) == text
    same_to_mlir(text)


def test_valid_spellings(same_to_mlir, keeps_custom_form):
    lines = lines_of("valid_ops.txt")
    same_to_mlir(module(lines))
    keeps_custom_form([line for line in lines if not GENERIC_FORM.search(line)])


@pytest.mark.parametrize("line", lines_of("invalid_ops.txt"), ids=lambda line: line.split()[0])
def test_invalid_spellings(line, mlir_opt):
    with pytest.raises(AssertionError, match="mlir-opt refuses"):
        mlir_opt(function(line))
    with pytest.raises(DiagnosticError) as caught:
        parse(function(line))
    assert caught.value.diagnostics[0].line == 2


CAST_TYPES = {
    **dict.fromkeys(("extsi", "extui"), ("i8", "i32")),
    **dict.fromkeys(("extf", "scaling_extf"), ("f16", "f32")),
    **dict.fromkeys(("truncf", "scaling_truncf"), ("f32", "bf16")),
    **dict.fromkeys(("sitofp", "uitofp", "bitcast"), ("i32", "f32")),
    **dict.fromkeys(("fptosi", "fptoui"), ("f32", "i8")),
    **dict.fromkeys(("index_cast", "index_castui"), ("i8", "index")),
    "trunci": ("i32", "i8"),
}
PROPERTIES = {"fastmath": "<nnan, afn>", "overflow": "<nuw, nsw>", "exact": "exact", "roundingmode": "upward"}


def spelling(name, kind, shape, with_options):
    """A line that follows an op's own format, so it is mlir-opt that says whether the format is right."""
    first = kind.definition.operands[0].constraint
    scalar = "f32" if first and first.accepts(f32) else "i32"
    source, target = CAST_TYPES.get(name.partition(".")[2], (scalar, scalar))
    special = {"result": target, "overflow": "i1"} | ({"rhs": "i8"} if name == "math.fpowi" else {})

    def type_of(field):
        return shape.format(special.get(field, source))

    words = PROPERTIES | {"predicate": "ult"}
    text = re.sub(r"\{(.*?)\}", lambda group: group[1] * with_options, kind.format)
    text = re.sub(r"type\(\$(\w+)\)", lambda found: type_of(found[1]), text)
    return name + " " + re.sub(r"\$(\w+)", lambda found: words.get(found[1]) or f"`{type_of(found[1])}`", text)


def test_every_arith_and_math_op(keeps_custom_form):
    ops = OPERATIONS.of_dialect("arith") | OPERATIONS.of_dialect("math")
    del ops["arith.constant"], ops["arith.select"]
    shapes = [("{}", False), ("tensor<?x2x{}>", True), ("vector<[4]x{}>", True)]
    keeps_custom_form([spelling(name, kind, *shape) for name, kind in ops.items() for shape in shapes])


def named_op(name, shapes, elements, container, attributes=""):
    types = [
        element if shape is None else f"{container}<{''.join(f'{size}x' for size in shape)}{element}>"
        for shape, element in zip(shapes, elements, strict=True)
    ]
    *inputs, output = types
    operands = f"ins({', '.join(f'`{it}`' for it in inputs)} : {', '.join(inputs)}) outs(`{output}` : {output})"
    return f"{name} {attributes} {operands}" + f" -> {output}" * (container == "tensor")


def test_every_product_convolution_and_pooling(keeps_custom_form):
    """Every loop has a size of its own, so mlir-opt refuses the shapes if its maps are not ours."""
    lines = []
    for name, kind in OPERATIONS.of_dialect("linalg").items():
        if not getattr(kind, "formula", ""):
            continue
        count = window_count(kind.formula) * hasattr(kind, "strides")
        steps = {"strides": (2, 3, 4)[:count], "dilations": (5, 6, 7)[:count]}
        listed = [f"{key} = dense<{list(it)}> : tensor<{count}xi64>" for key, it in steps.items() if count]
        maps = maps_of(kind.formula, *steps.values())
        shapes = [[last + 1 for last in map.evaluate(range(1, map.num_dims + 1))] for map in maps]
        shapes[2:-1] = [None] * len(shapes[2:-1])
        for narrow, wide, container in [("i8", "i32", "tensor"), ("f16", "f32", "memref"), ("f32", "i16", "tensor")]:
            elements = [narrow] * kind.input_count + ["i64" if name.endswith("unsigned") else wide]
            lines.append(named_op(name, shapes, elements, container, f"{{{', '.join(listed)}}}"))
    keeps_custom_form(lines)


def test_every_elementwise_op(keeps_custom_form):
    named = {kind.function: name for name, kind in OPERATIONS.of_dialect("linalg").items() if is_function(kind)}
    lines = []
    for function, arity in ARITY.items():
        floats, integers = ["f32"] * ("unsigned" not in function), ["i32"] * (arity > 1 and function != "powf")
        for element in floats + integers + ["i1", "complex<f32>"] * (function in ("add", "mul")):
            elements = ["i1"] * (function == "select") + [element] * (min(arity, 2) + 1)
            operands = [[2, "?"]] * len(elements), elements, "tensor"
            lines.append(named_op("linalg.elementwise", *operands, f"kind=#linalg.elementwise_kind<{function}>"))
            lines += [named_op(named[function], *operands)] if function in named else []
    keeps_custom_form(lines)


def is_function(kind):
    return issubclass(kind, NamedOp) and hasattr(kind, "function") and not hasattr(kind, "formula")


def test_a_trait_alias_and_typed_names_survive():
    text = """\
#map = affine_map<(i) -> (i)>
#trait = {indexing_maps = [#map], iterator_types = ["parallel"]}

func.func @f(%x: tensor<2xf32>) {
  %same = linalg.generic #trait outs(%x : tensor<2xf32>) {
  ^bb0(%out: f32):
    linalg.yield %out : f32
  } -> tensor<2xf32>
  %short = linalg.map { math.exp } ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>)
  %long = linalg.map ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) (%in: f32, %out: f32) {
    %raised = math.exp %in : f32
    linalg.yield %raised : f32
  }
  return
}
"""
    assert to_text(parse(text)) == text


def test_every_op_class_is_public():
    for dialect in (arith, math, tensor, linalg):
        kinds = OPERATIONS.of_dialect(dialect.__name__.rpartition(".")[2]).values()
        assert {kind.__name__ for kind in kinds} <= set(dialect.__all__)


def test_a_constant_is_not_rounded_to_fit_an_integer():
    assert arith.ConstantOp.of(2.0, i32).value == IntegerAttr(2, i32)
    with pytest.raises(ValueError, match="not a whole number"):
        arith.ConstantOp.of(1.5, i32)


def test_a_pack_is_built_and_undone(mlir_opt):
    main = func.FuncOp.define("main", [TensorType([7, 6], f32), f32], [])
    (matrix, zero), build = main.entry.arguments, Builder(main.entry)
    room = build(tensor.EmptyOp.of([6, 2, 4], f32))
    packed = build(linalg.PackOp.of(matrix, room, [0], [4], padding_value=zero, outer_dims_perm=[1, 0]))
    build(linalg.UnPackOp.of(packed, matrix, [0], [4], outer_dims_perm=[1, 0]))
    build.insert(func.ReturnOp())
    verify(main)
    assert mlir_opt(to_text(main)).count("outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [4]") == 2


def test_builders_and_the_structured_interface(mlir_opt):
    main = func.FuncOp.define("main", [TensorType([1, 6, 6, 2], f32), TensorType([3, 3, 2, 4], f32)], [])
    (image, weights), build = main.entry.arguments, Builder(main.entry)
    zero = build(arith.ConstantOp.of(0, f32))
    padded = build(tensor.PadOp.of(image, [0, 1, 1, 0], [0, 0, 0, 0], zero))
    zeros = build(linalg.FillOp(zero, build(tensor.EmptyOp.of([1, 3, 3, 4], f32))))
    conv = build.insert(linalg.Conv2DNhwcHwcfOp([padded, weights], zeros, strides=(2, 2)))
    flat = build(tensor.CollapseShapeOp.of(conv.results[0], [[0, 1, 2], [3]]))
    row = build(tensor.ExtractSliceOp.of(flat, [0, 0], [1, 4], type=TensorType([4], f32)))
    maps = [AffineMap.identity(2), AffineMap.select(2, [1])]
    total = linalg.GenericOp(flat, row, maps, ["reduction", "parallel"], lambda b, x, sum: b(arith.AddFOp(sum, x)))
    build.insert(total)
    build.insert(func.ReturnOp())
    verify(built := ModuleOp(Block(ops=[main])))
    assert "linalg.conv_2d_nhwc_hwcf" in mlir_opt(to_text(built))
    assert (conv.inputs, conv.outputs, conv.loop_sizes) == ((padded, weights), (zeros,), (1, 3, 3, 4, 3, 3, 2))
    assert conv.iterators == ("parallel",) * 4 + ("reduction",) * 3
    assert total.loop_sizes == (9, 4)
