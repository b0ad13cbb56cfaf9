"""Vectorised loop nests, against plain loops in Python and against what `linalg-to-loops` makes of them."""

import itertools
import operator
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stair.backends import load
from stair.backends.interpreter.nests import loops as nest_loops
from stair.ir import DiagnosticError
from stair.parser import parse
from stair.passes import run_pipeline
from stair.printer import to_text

# The scalars are %x and %y, the counter of the last loop is %i, and the outputs are %p and %q.
BODIES = {
    "%r = arith.muli %x, %y : i64  %s = arith.addi %p, %r : i64": lambda x, y, i, p: [p + x * y],
    "%r = arith.muli %x, %x : i64  %s = arith.addi %r, %p : i64": lambda x, y, i, p: [p + x * x],
    "%r = arith.muli %i, %two : i64  %s = arith.addi %r, %p : i64": lambda x, y, i, p: [p + 2 * i],
    "%s = arith.addi %two, %p : i64": lambda x, y, i, p: [p + 2],
    "%r = arith.subi %x, %y : i64  %s = arith.maxsi %r, %p : i64": lambda x, y, i, p: [max(p, x - y)],
    "%s = arith.subi %x, %i : i64": lambda x, y, i, p: [x - i],
    "%s = arith.subi %x, %p : i64": lambda x, y, i, p: [x - p],
    "%s = arith.addi %p, %x : i64  %t = arith.xori %y, %q : i64": lambda x, y, i, p, q: [p + x, q ^ y],
    "%s = arith.addi %q, %x : i64  %t = arith.addi %p, %y : i64": lambda x, y, i, p, q: [q + x, p + y],
    """%c = arith.cmpi sgt, %x, %p : i64
       %s = arith.select %c, %x, %p : i64
       %t = arith.select %c, %i, %q : i64""": lambda x, y, i, p, q: [x, i] if x > p else [p, q],
    """%c = arith.cmpi sgt, %y, %two : i64
       %r = scf.if %c -> i64 { %d = arith.floordivsi %x, %y : i64  scf.yield %d : i64 } else { scf.yield %i : i64 }
       %s = arith.addi %p, %r : i64""": lambda x, y, i, p: [p + (x // y if y > 2 else i)],
    "%s = func.call @difference(%x, %p) : (i64, i64) -> i64": lambda x, y, i, p: [x - p],
}


@st.composite
def nests(draw):
    """Loop sizes, a body, and for each operand its indices as Python expressions."""
    sizes = draw(st.lists(st.integers(1, 4), min_size=1, max_size=4))
    loops = [f"d{loop}" for loop in range(len(sizes))]
    loop = st.sampled_from(loops)
    forms = ("{0}", "{0}", "{0}", "{0} + {1}", "{0} * 2 + {1} + 1", "3 - {0}", "{0} // 2", "({0} + {1}) % 3", "1")
    index = st.builds(str.format, st.sampled_from(forms), loop, loop)
    body = draw(st.sampled_from(list(BODIES)))
    outputs = [draw(st.lists(index, max_size=3))]
    if "%t =" in body:
        outputs.append(draw(st.one_of(st.just(outputs[0]), st.lists(index, max_size=2))))
    first = draw(st.lists(index, max_size=3))
    second = draw(st.permutations([it for it in loops if it not in first + outputs[0] or draw(st.booleans())]))
    return sizes, body, [first, second, *outputs]


def points(sizes):
    return [{f"d{at}": count for at, count in enumerate(point)} for point in itertools.product(*map(range, sizes))]


def program(sizes, body, maps, arrays, container, is_dynamic):
    loops = ", ".join(f"d{loop}" for loop in range(len(sizes)))
    spelled = [", ".join(map).replace("//", "floordiv").replace("%", "mod") for map in maps]
    types = [f"{container}<{''.join('?x' if is_dynamic else f'{n}x' for n in it.shape)}i64>" for it in arrays]
    count, outputs = len(maps) - 2, ", ".join(types[2:])
    results = f"-> ({outputs})" if container == "tensor" else ""
    return f"""
    func.func private @difference(%a: i64, %b: i64) -> i64 {{
      %d = arith.subi %a, %b : i64
      return %d : i64
    }}
    func.func @main({", ".join(f"%a{at}: {type}" for at, type in enumerate(types))}) {results} {{
      %two = arith.constant 2 : i64
      {results and f"%all:{count} ="} linalg.generic {{
          indexing_maps = [{", ".join(f"affine_map<({loops}) -> ({map})>" for map in spelled)}],
          iterator_types = [{", ".join(['"reduction"'] * len(sizes))}]}}
          ins(%a0, %a1 : {types[0]}, {types[1]}) outs({", ".join(["%a2", "%a3"][:count])} : {outputs}) {{
      ^bb0(%x: i64, %y: i64, {", ".join(["%p: i64", "%q: i64"][:count])}):
        %counter = linalg.index {len(sizes) - 1} : index
        %i = arith.index_cast %counter : index to i64
        {body}
        linalg.yield {", ".join(["%s", "%t"][:count])} : {", ".join(["i64"] * count)}
      }} {results}
      return {results and f"{', '.join(['%all#0', '%all#1'][:count])} : {outputs}"}
    }}"""


def by_hand(sizes, body, maps, arrays):
    arrays = [array.copy() for array in arrays]
    for point in points(sizes):
        places = [tuple(eval(index, {}, point) for index in map) for map in maps]
        x, y, *totals = (int(array[place]) for array, place in zip(arrays, places, strict=True))
        results = BODIES[body](x, y, point[f"d{len(sizes) - 1}"], *totals)
        for array, place, result in zip(arrays[2:], places[2:], results, strict=True):
            array[place] = result
    return arrays[2:]


def results_of(module, arrays):
    arrays = [array.copy() for array in arrays]
    return [array.tolist() for array in load(module)(*arrays) or arrays[2:]]


def test_random_nests_before_and_after_lowering(mlir_opt):
    lowered = []

    @settings(max_examples=300)
    @given(nests(), st.sampled_from(["tensor", "memref"]), st.booleans(), st.sampled_from([3, 2**24]))
    def check(nest, container, is_dynamic, limit):
        sizes, _, maps = nest
        shapes = [[1 + max(eval(index, {}, point) for point in points(sizes)) for index in map] for map in maps]
        random = np.random.default_rng(0)
        arrays = [np.array(random.integers(-9, 10, shape)) for shape in shapes]
        wanted = [array.tolist() for array in by_hand(*nest, arrays)]
        module = parse(program(*nest, arrays, container, is_dynamic))
        with pytest.MonkeyPatch.context() as patch:
            # So that small nests are cut into several tiles.
            for name in ("_VALUE_LIMIT", "_FACTOR_LIMIT"):
                patch.setattr(nest_loops, name, limit)
            assert results_of(module, arrays) == wanted
        run_pipeline(module, "linalg-to-loops")
        assert results_of(module, arrays) == wanted
        lowered.append(to_text(module))

    check()
    assert "linalg." not in mlir_opt("// -----\n".join(lowered), "--split-input-file")


def tensor_type(array):
    element = {"float32": "f32", "float64": "f64", "int32": "i32", "int64": "i64", "int8": "i8"}[array.dtype.name]
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}{element}>"


def named(op, inputs, output):
    ins, out = ", ".join(map(tensor_type, inputs)), tensor_type(output)
    parameters = ", ".join(f"%a{at}: {tensor_type(array)}" for at, array in enumerate(inputs))
    operands = f"ins({', '.join(f'%a{at}' for at in range(len(inputs)))} : {ins}) outs(%out : {out})"
    text = f"func.func @main({parameters}, %out: {out}) -> {out} {{ %r = {op} {operands} -> {out} return %r : {out} }}"
    return load(parse(text))(*inputs, output)[0]


def test_a_strided_convolution():
    random = np.random.default_rng(0)
    image, filter = random.standard_normal((2, 9, 11, 3)), random.standard_normal((3, 2, 3, 4))
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))[:, ::2, ::2, :, :, ::2]
    wanted = 1 + np.einsum("npqcrs,rscm->npqm", windows, filter)
    op = "linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
    np.testing.assert_allclose(named(op, [image, filter], np.ones_like(wanted)), wanted, rtol=1e-12)


@pytest.mark.parametrize(("dtype", "result"), [(np.int8, np.int32), (np.int32, np.int32), (np.int64, np.int64)])
def test_integer_products_wrap_around(dtype, result):
    limits = np.iinfo(dtype)
    left, right = np.random.default_rng(0).integers(limits.min, limits.max, (2, 20, 20), dtype)
    exact = left.astype(object) @ right.astype(object)
    span = 2 ** np.iinfo(result).bits
    wanted = (exact + span // 2) % span - span // 2
    assert named("linalg.matmul", [left, right], np.zeros((20, 20), result)).tolist() == wanted.tolist()


ARGMAX = """
func.func @main(%x: tensor<?x?xf32>, %best: tensor<?xf32>, %at: tensor<?xindex>) -> tensor<?xindex> {
  %r:2 = linalg.generic {iterator_types = ["parallel", "reduction"],
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}
      ins(%x : tensor<?x?xf32>) outs(%best, %at : tensor<?xf32>, tensor<?xindex>) {
  ^bb0(%new: f32, %old: f32, %position: index):
    %j = linalg.index 1 : index
    %wins = arith.cmpf ogt, %new, %old : f32
    %value = arith.select %wins, %new, %old : f32
    %index = arith.select %wins, %j, %position : index
    linalg.yield %value, %index : f32, index
  } -> (tensor<?xf32>, tensor<?xindex>)
  return %r#1 : tensor<?xindex>
}"""


def test_a_long_argmax_takes_few_steps():
    x = np.random.default_rng(0).integers(0, 5000, (3, 200_000)).astype(np.float32)
    (got,) = load(parse(ARGMAX), max_steps=1000)(x, [-np.inf] * 3, [0] * 3)
    assert got.tolist() == x.argmax(1).tolist()


def test_sizes_that_disagree_at_run_time_are_an_error():
    with pytest.raises(DiagnosticError, match="runs loop 0 2 times, and operand 1 has 3 in dimension 0"):
        load(parse(ARGMAX))(np.zeros((2, 2), np.float32), [0] * 3, [0] * 3)


def test_a_nest_far_larger_than_its_operands_takes_little_memory():
    image, window = np.ones((1, 200, 200, 1), np.float32), np.ones((40, 40), np.float32)
    tracemalloc.start()
    sums = named("linalg.pooling_nhwc_sum", [image, window], np.zeros((1, 161, 161, 1), np.float32))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (sums == 1600).all()
    assert peak < sums.size * window.nbytes / 10


def test_an_input_that_overlaps_the_output_is_read_in_order():
    text = """
    func.func @main(%m: memref<6xi32>) {
      %before = memref.subview %m[0] [5] [1] : memref<6xi32> to memref<5xi32, strided<[1]>>
      %after = memref.subview %m[1] [5] [1] : memref<6xi32> to memref<5xi32, strided<[1], offset: 1>>
      linalg.add ins(%before, %after : memref<5xi32, strided<[1]>>, memref<5xi32, strided<[1], offset: 1>>)
                 outs(%after : memref<5xi32, strided<[1], offset: 1>>)
      return
    }"""
    numbers = np.arange(1, 7, dtype=np.int32)
    load(parse(text))(numbers)
    assert numbers.tolist() == list(itertools.accumulate(range(1, 7), operator.add))


@pytest.mark.parametrize("container", ["tensor", "memref"])
def test_softmax_before_and_after_lowering(container, mlir_opt):
    type = f"{container}<?x3xf64>"
    result, name = (f"-> {type}", "%r =") if container == "tensor" else ("", "")
    module = parse(f"""
    func.func @main(%x: {type}, %out: {type}) -> {type} {{
      {name} linalg.softmax dimension(1) ins(%x : {type}) outs(%out : {type}) {result}
      return {"%r" if name else "%out"} : {type}
    }}""")
    x = np.array([[1, 2, 3], [1000, 1000, -1000]], float)
    wanted = [np.exp(x[0]) / np.exp(x[0]).sum(), [0.5, 0.5, 0]]
    np.testing.assert_allclose(load(module)(x, np.zeros_like(x))[0], wanted)
    run_pipeline(module, "linalg-to-loops")
    np.testing.assert_allclose(load(module)(x, np.zeros_like(x))[0], wanted)
    assert "linalg." not in mlir_opt(to_text(module))


def test_a_softmax_of_integers_is_refused():
    module = parse(
        """func.func @main(%x: memref<3xi32>) {
      linalg.softmax dimension(0) ins(%x : memref<3xi32>) outs(%x : memref<3xi32>)
      return
    }""",
        verify=False,
    )
    with pytest.raises(DiagnosticError, match=":2:.*float"):
        load(module)(np.zeros(3, np.int32))
    with pytest.raises(DiagnosticError, match=":2:.*float"):
        run_pipeline(module, "linalg-to-loops")
