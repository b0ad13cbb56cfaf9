from pathlib import Path

import numpy as np
import pytest

from stair.backends import load
from stair.dialects.kernel import FusedOp
from stair.ir import equivalent
from stair.parser import parse, parse_file
from stair.passes import run_pipeline, why_not_fused
from stair.printer import to_text

ATTENTION = Path(__file__).parents[3] / "examples/kernels/attention.mlir"
T, ROW = "tensor<6x6xf32>", "tensor<6xf32>"
DOT = f"stablehlo.dot_general {{}}, {{}}, contracting_dims = [1] x [0] : ({T}, {T}) -> {T}"
ZERO = "%zero = stablehlo.constant dense<0.0> : tensor<f32>\n"


def function(body, *results):
    types = ", ".join([T] * len(results))
    return f"func.func @main(%a: {T}, %b: {T}) -> ({types}) {{\n{body}\nreturn {', '.join(results)} : {types}\n}}"


def centred(name, source, axis):
    return f"""%{name}.sum = stablehlo.reduce({source} init: %zero) applies stablehlo.add across dimensions = [{axis}]
        : ({T}, tensor<f32>) -> {ROW}
      %{name}.wide = stablehlo.broadcast_in_dim %{name}.sum, dims = [{1 - axis}] : ({ROW}) -> {T}
      %{name} = stablehlo.subtract {source}, %{name}.wide : {T}\n"""


def fused(text):
    """Its kernels, after checking that fusion leaves no other work and changes no result."""
    module, random = parse(text), np.random.default_rng(0)
    run_pipeline(module, "to-linalg,fuse")
    main = module.regions[0].block.ops[0]
    free = ("kernel.fused", "func.return", "arith.constant", "tensor.expand_shape", "tensor.collapse_shape")
    assert all(op.name in free for op in main.entry)
    inputs = [random.standard_normal(it.shape).astype(np.float32) for it in main.function_type.inputs]
    for got, wanted in zip(load(parse(to_text(module)))(*inputs), load(parse(text))(*inputs), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)
    return [op for op in main.entry if isinstance(op, FusedOp)]


CASES = {
    "a diamond": (
        f"%s = stablehlo.add %a, %b : {T}\n%l = stablehlo.tanh %s : {T}\n%y = stablehlo.multiply %l, %s : {T}",
        ["%y"],
        [1],
    ),
    "an epilogue whose product is also returned": (
        f"%p = {DOT.format('%a', '%b')}\n%y = stablehlo.tanh %p : {T}",
        ["%y", "%p"],
        [2],
    ),
    "siblings": (
        f"%s = stablehlo.add %a, %b : {T}\n%x = stablehlo.tanh %s : {T}\n%y = stablehlo.abs %s : {T}",
        ["%x", "%y"],
        [2],
    ),
    "transposes on both sides of a product": (
        f"""%t = stablehlo.transpose %b, dims = [1, 0] : ({T}) -> {T}
        %p = {DOT.format("%a", "%t")}
        %y = stablehlo.transpose %p, dims = [1, 0] : ({T}) -> {T}""",
        ["%y"],
        [1],
    ),
    "a slice and a pad": (
        f"""{ZERO}%s = stablehlo.add %a, %b : {T}
        %part = stablehlo.slice %s [1:6:2, 0:5] : ({T}) -> tensor<3x5xf32>
        %y = stablehlo.pad %part, %zero, low = [1, 1], high = [0, 0], interior = [1, 0]
          : (tensor<3x5xf32>, tensor<f32>) -> {T}""",
        ["%y"],
        [1],
    ),
    "two reductions of a row": (ZERO + centred("x", "%a", 1) + centred("y", "%x", 1), ["%y"], [1]),
    "reductions along different axes": (ZERO + centred("x", "%a", 1) + centred("y", "%x", 0), ["%y"], [1, 1]),
    "a value that a product and the product's epilogue use": (
        f"%s = stablehlo.tanh %a : {T}\n%p = {DOT.format('%s', '%b')}\n%y = stablehlo.add %p, %s : {T}",
        ["%y"],
        [1, 1],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_kernels_and_their_outputs(name):
    body, results, outputs = CASES[name]
    assert [len(kernel.outputs) for kernel in fused(function(body, *results))] == outputs


def test_a_transposed_convolution_multiplies_no_inserted_zero():
    x, w, y = "tensor<1x5x3xf32>", "tensor<3x3x4xf32>", "tensor<1x11x4xf32>"
    kernels = fused(f"""func.func @main(%x: {x}, %w: {w}) -> {y} {{
      %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
        window = {{pad = [[2, 2]], lhs_dilate = [2]}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
        : ({x}, {w}) -> {y}
      return %y : {y}
    }}""")
    products = [(kernel, op) for kernel in kernels for op in kernel.walk() if op.name == "kernel.product"]
    assert [np.prod([*kernel.sizes, *op.sizes]) for kernel, op in products] == [5 * 3 * 3 * 4]


def test_a_long_chain_is_cut_into_kernels_of_bounded_size():
    steps = "\n".join(f"%x{at + 1} = math.sin %x{at} : {T}" for at in range(1200))
    assert len(fused(function(f"%x0 = arith.addf %a, %b : {T}\n{steps}", "%x1200"))) == 5


def test_a_stencil_of_stencils_does_not_blow_up():
    steps = [f"%x0 = stablehlo.tanh %a : {T}"]
    for at in range(30):
        steps += [
            f"%top{at} = stablehlo.slice %x{at} [0:1, 0:6] : ({T}) -> tensor<1x6xf32>",
            f"%rest{at} = stablehlo.slice %x{at} [1:6, 0:6] : ({T}) -> tensor<5x6xf32>",
            f"%rolled{at} = stablehlo.concatenate %rest{at}, %top{at}, dim = 0",
            f"  : (tensor<5x6xf32>, tensor<1x6xf32>) -> {T}",
            f"%x{at + 1} = stablehlo.maximum %x{at}, %rolled{at} : {T}",
        ]
    assert sum(len(list(kernel.walk())) for kernel in fused(function("\n".join(steps), "%x30"))) < 1500


def test_integer_division_is_not_run_on_padding():
    type = "tensor<2xi32>"
    module = parse(f"""func.func @main(%a: {type}, %b: {type}) -> tensor<4xi32> {{
      %q = arith.divsi %a, %b : {type}
      %seven = arith.constant 7 : i32
      %y = tensor.pad %q low[1] high[1] {{
      ^bb0(%i: index):
        tensor.yield %seven : i32
      }} : {type} to tensor<4xi32>
      return %y : tensor<4xi32>
    }}""")
    run_pipeline(module, "fuse")
    assert load(module)([6, 9], [2, 3])[0].tolist() == [7, 3, 3, 7]


def test_points_that_reach_one_element_keep_their_order():
    kernels = fused("""func.func @main(%x: tensor<4x2xf32>, %y: tensor<5xf32>) -> tensor<5xf32> {
      %z = linalg.generic {
        indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>],
        iterator_types = ["reduction", "reduction"]
      } ins(%x : tensor<4x2xf32>) outs(%y : tensor<5xf32>) {
      ^bb0(%new: f32, %old: f32):
        %next = arith.subf %new, %old : f32
        linalg.yield %next : f32
      } -> tensor<5xf32>
      return %z : tensor<5xf32>
    }""")
    assert len(kernels) == 1


@pytest.mark.parametrize(
    ("shape", "axis", "left"), [("?x5", 1, "kernel.fused"), ("?x5", 0, "linalg.softmax"), ("3x?", 1, "linalg.softmax")]
)
def test_a_softmax_fuses_whole_or_not_at_all(shape, axis, left):
    type = f"tensor<{shape}xf32>"
    module = parse(f"""func.func @main(%x: {type}) -> {type} {{
      %y = linalg.softmax dimension({axis}) ins(%x : {type}) outs(%x : {type}) -> {type}
      return %y : {type}
    }}""")
    run_pipeline(module, "fuse")
    assert [op.name for op in module.block.ops[0].entry] == [left, "func.return"]
    x = np.random.default_rng(0).standard_normal((3, 5), np.float32)
    np.testing.assert_allclose(load(module)(x)[0], np.exp(x) / np.exp(x).sum(axis, keepdims=True), rtol=1e-5)


def test_buffers_that_may_alias_are_left_alone():
    text = """func.func @main(%a: memref<4xf32>, %b: memref<4xf32>) {
      linalg.exp ins(%a : memref<4xf32>) outs(%b : memref<4xf32>)
      linalg.add ins(%a, %b : memref<4xf32>, memref<4xf32>) outs(%b : memref<4xf32>)
      return
    }"""
    module = parse(text)
    run_pipeline(module, "fuse")
    assert equivalent(module, parse(text))
    assert [(note.line, "may alias" in note.message) for note in why_not_fused(module)] == [(2, True), (3, True)]


def test_it_says_why_kernels_end():
    module = parse_file(ATTENTION)
    notes = [note.message for note in why_not_fused(module)]
    assert len(notes) == 3 and "holds no other reduction" in notes[0] and "operand of a product" in notes[1]
    run_pipeline(module, "fuse{explain}")
    assert all(f"// {note}" in to_text(module) for note in notes)


def test_names_and_comments_survive_and_fusing_again_changes_nothing():
    module = parse(function(f"// first\n%s = arith.addf %a, %b : {T}\n// second\n%y = math.exp %s : {T}", "%y"))
    run_pipeline(module, "fuse")
    text = to_text(module)
    assert text.count("// first") == text.count("// second") == 1 and "%y = kernel.fused" in text
    run_pipeline(module, "fuse")
    assert to_text(module) == text


def test_cleaning_passes_leave_kernels_valid():
    module, inputs = parse_file(ATTENTION), np.random.default_rng(0).standard_normal((3, 64, 32), np.float32)
    wanted = load(module)(*inputs)
    run_pipeline(module, "fuse,canonicalize,cse,dce")
    np.testing.assert_allclose(load(parse(to_text(module)))(*inputs), wanted, atol=1e-5)
