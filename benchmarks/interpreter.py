"""Times the interpreter beside xDSL's on scalar loops and a product of matrices, and beside JAX on a network.

python benchmarks/interpreter.py
"""

import statistics
import time

import numpy as np
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.interpreter import Interpreter
from xdsl.interpreters import register_implementations
from xdsl.interpreters.shaped_array import ShapedArray
from xdsl.interpreters.utils.ptr import TypedPtr
from xdsl.parser import Parser

from stair.backends import load
from stair.parser import parse

ROUNDS = 5
LOOP = """
func.func @main(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end, %total = scf.while (%i = %c0, %sum = %c0) : (index, index) -> (index, index) {
    %goes_on = arith.cmpi slt, %i, %n : index
    scf.condition(%goes_on) %i, %sum : index, index
  } do {
  ^bb0(%i: index, %sum: index):
    %square = arith.muli %i, %i : index
    %more = arith.addi %sum, %square : index
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %more : index, index
  }
  return %total : index
}"""
SIZE = 16
SQUARE = f"tensor<{SIZE}x{SIZE}xf32>"
PRODUCT = f"""
func.func @main(%a: {SQUARE}, %zero: {SQUARE}) -> {SQUARE} {{
  %b = linalg.matmul ins(%a, %a : {SQUARE}, {SQUARE}) outs(%zero : {SQUARE}) -> {SQUARE}
  return %b : {SQUARE}
}}"""


def in_xdsl(text):
    context = Context()
    for name, factory in get_all_dialects().items():
        context.register_dialect(name, factory)
    interpreter = Interpreter(Parser(context, text).parse_module(), index_bitwidth=64)
    register_implementations(interpreter, context)
    return lambda *arguments: interpreter.call_op("main", arguments)[0]


def shaped(array):
    return ShapedArray(TypedPtr.new_float32(array.ravel().tolist()), list(array.shape))


def compare(title, ours, peer, theirs):
    """Median process CPU time of interleaved runs, after checking that the results agree."""
    np.testing.assert_allclose(np.ravel(ours()), np.ravel(theirs()), rtol=1e-3, atol=1e-3)
    seconds = {ours: [], theirs: []}
    for _ in range(ROUNDS):
        for run, taken in seconds.items():
            start = time.process_time()
            run()
            taken.append(time.process_time() - start)
    own, other = map(statistics.median, seconds.values())
    print(f"{title}: Stair {own * 1e3:.1f} ms, {peer} {other * 1e3:.1f} ms, {other / own:.2f} times the speed")


def against_xdsl():
    ours, theirs, count = load(parse(LOOP)), in_xdsl(LOOP), IntegerAttr(5000, IndexType())
    compare("scf.while, 5,000 iterations", lambda: ours(5000), "xDSL", lambda: theirs(count).value.data)
    a, zero = np.random.default_rng(0).standard_normal((SIZE, SIZE), np.float32), np.zeros((SIZE, SIZE), np.float32)
    product, their_product = load(parse(PRODUCT)), in_xdsl(PRODUCT)
    title = f"linalg.matmul, {SIZE} cubed"
    compare(title, lambda: product(a, zero), "xDSL", lambda: their_product(shaped(a), shaped(zero)).data)


def against_jax():
    import jax

    def network(image, filter):
        for _ in range(8):
            convolved = jax.lax.conv_general_dilated(
                image, filter, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC")
            )
            image = jax.nn.relu(image + convolved)
        return image

    random = np.random.default_rng(0)
    arrays = (
        random.standard_normal((1, 56, 56, 64), np.float32),
        random.standard_normal((3, 3, 64, 64), np.float32) / 99,
    )
    compiled = jax.jit(network)
    ours = load(parse(compiled.lower(*arrays).as_text()))
    compare("8 residual 3x3 convolutions", lambda: ours(*arrays), "JAX", lambda: np.asarray(compiled(*arrays)))


if __name__ == "__main__":
    against_xdsl()
    against_jax()
