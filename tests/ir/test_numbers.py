import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stair import ir
from stair.ir.floats import FLOAT_FORMATS

NARROW = [name for name, it in FLOAT_FORMATS.items() if it.width <= 8]


@pytest.mark.parametrize("name", NARROW)
def test_every_narrow_float_against_ml_dtypes(name):
    type = ir.FloatType(name)
    wanted = np.arange(2**type.width, dtype=np.uint8).view(ir.numpy_dtype(type)).astype(float)
    np.testing.assert_array_equal([ir.FloatAttr(type=type, bits=bits).value for bits in range(len(wanted))], wanted)
    assert all(ir.FloatAttr(value, type).bits == bits for bits, value in enumerate(wanted) if not math.isnan(value))


@given(st.sampled_from(["bf16", "f16", "f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", "f4E2M1FN"]), st.floats(-6, 6, width=32))
def test_rounding_against_numpy(name, value):
    type = ir.FloatType(name)
    assert ir.FloatAttr(value, type).value == float(np.float32(value).astype(ir.numpy_dtype(type)))


@pytest.mark.parametrize(
    "element", [ir.i1, ir.IntegerType(4), ir.i32, ir.bf16, ir.FloatType("tf32"), ir.ComplexType(ir.f16)]
)
def test_dense_elements_give_their_array_back(element):
    values = np.array([[0, 1], [-3, 1]]).astype(ir.numpy_dtype(element))
    np.testing.assert_array_equal(ir.DenseElementsAttr.of(values, ir.TensorType([2, 2], element)).array, values)


def test_equal_elements_are_one_splat():
    type = ir.TensorType([3], ir.f32)
    assert ir.DenseElementsAttr.of([2, 2, 2], type) == ir.DenseElementsAttr.of(2, type)
    assert not ir.DenseElementsAttr.of([0.0, -0.0, 0.0], type).is_splat


def test_composed_maps_apply_in_turn():
    i, j, n = ir.AffineDim(0), ir.AffineDim(1), ir.AffineSymbol(0)
    outer, inner = ir.AffineMap(2, [i * 3 - j + n, j.ceildiv(2)], 1), ir.AffineMap(1, [i % 4 + n, 7], 1)
    assert outer.compose(inner).evaluate([9], [100, 10]) == ((9 % 4 + 10) * 3 - 7 + 100, 4)
    assert (i * 3 - j + 2 * (j + 1) - i).linear() == ({i: 2, j: 1}, 2)
