"""Users' names stay text in the generated source."""

import numpy as np
import pytest

from stair.backends import emit, load
from stair.parser import parse

AWKWARD = 'a"*/\n#error x\r\\'
KEYWORDS = r"""
func.func @"a\"*/\0A#error x\0D\\"(%float: tensor<5x9xf32>, %long: tensor<9x7xf32>,
    %__global__: f32) -> tensor<5x7xf32> {
  %return = kernel.fused [%for < 5, %int < 7]
      ins(%kernel = %float : tensor<5x9xf32>, %double = %long : tensor<9x7xf32>, %threadIdx = %__global__ : f32)
      outs(%const : tensor<5x7xf32>) {
    %while = kernel.product %kernel[%for, void] * %double[void, %int] over [void < 9] : f32
    %$x-y = kernel.custom switch(float = %while, if = %threadIdx) "{{result}} = {{float}} + {{if}};" : f32
    kernel.store %$x-y to %const[%for, %int]
  }
  return %return : tensor<5x7xf32>
}"""


def with_awkward_values(module):
    for op in module.walk():
        arguments = [it for region in op.regions for block in region.blocks for it in block.arguments]
        for value in (*op.results, *arguments):
            value.name = AWKWARD
    return module


@pytest.mark.parametrize(
    "make",
    [
        lambda: parse(KEYWORDS),
        lambda: with_awkward_values(parse(KEYWORDS)),
        lambda: parse(KEYWORDS.replace("switch", "s" * 300)),
    ],
    ids=["keywords", "awkward", "long"],
)
def test_names_change_nothing(device, nvrtc, make):
    module = make()
    a, b = np.arange(45, dtype=np.float32).reshape(5, 9), np.arange(63, dtype=np.float32).reshape(9, 7)
    assert np.array_equal(load(module, AWKWARD, "opencl")(a, b, 1)[0], a @ b + 1)
    assert nvrtc(emit(module, AWKWARD, "cuda"))


def test_only_the_type_double_asks_for_f64():
    assert "cl_khr_fp64" not in emit(parse(KEYWORDS), AWKWARD)
    assert "cl_khr_fp64" in emit(parse(KEYWORDS.replace("f32", "f64")), AWKWARD)


def test_line_breaks_in_types_and_op_names_stay_in_the_comment(nvrtc):
    module = parse(r"""
    !odd = tensor<4xf32, #my.layout<a
    #error b>>
    func.func @main(%x: !odd) {
      "my.op\0A#error c"() ({
        %y = arith.addf %x, %x : !odd
        "my.use"(%y) : (!odd) -> ()
      }) : () -> ()
      return
    }""")
    source = emit(module, target="cuda")
    assert "#error b" in source and "#error c" in source and nvrtc(source)
