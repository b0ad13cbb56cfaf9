"""Whole PIR programs: their arguments and results, their sizes, their control flow, and what stays."""

import re

import numpy as np
import pytest

from stair.backends import load
from stair.ir import DiagnosticError, TensorType, f32, to_python
from stair.parser import parse
from stair.passes import estimate, run_pipeline
from stair.printer import to_text

X = np.linspace(-1, 1, 9, dtype=np.float32).reshape(3, 3)
TYPES = {"M": "tensor<3x3xf32>", "D": "tensor<-1x3xf32>", "I": "tensor<i64>", "F": "tensor<f32>", "B": "tensor<b>"}
TYPES["A"] = "pd_op.tensor_array<f32>"


def program(text):
    """A capital letter on its own stands for a type."""
    return parse("{" + re.sub(r"\b[MDIFBA]\b", lambda letter: TYPES[letter[0]], text) + "}")


def lowered(text, sizes=""):
    module = program(text)
    run_pipeline(module, f'to-linalg{{sizes="{sizes}"}}')
    return module


def names(module):
    return {op.name for op in module.walk()}


def macs(module):
    return estimate(module, arch="eyeriss").to_dict()["totals"]["macs"]


INPUT = '(%x) = "pd_op.data" () {name:"x"} : () -> M\n'
NUMBERS = "".join(f'(%n{n}) = "pd_op.full" () {{shape:[],value:{n}}} : () -> I\n' for n in (0, 1, 4))
START = INPUT + NUMBERS + '(%go) = "pd_op.less_than" (%n0, %n4) {} : (I, I) -> B\n'


def test_arguments_are_keywords_then_data_then_parameters_and_results_follow_their_columns():
    module = lowered("""
        ^kw:%kwarg_k
        (%w) = "builtin.parameter" () {parameter_name:"fc.w_0"} : () -> M
        (%x) = "pd_op.feed" () {col:0,name:"x"} : () -> M
        (%0) = "pd_op.subtract" (%x, %w) {} : (M, M) -> M
        (%1) = "pd_op.divide" (%kwarg_k, %w) {} : (M, M) -> M
        (%unused) = "pd_op.exp" (%x) {} : (M) -> M
        (%2) = "pd_op.fetch" (%0) {col:1,name:"difference"} : (M) -> M
        (%3) = "pd_op.fetch" (%1) {col:0,name:"ratio"} : (M) -> M
    """)
    main = module.block.first_op
    assert [to_python(it)["pir.name"] for it in (*main.arg_attrs, *main.res_attrs)] == [
        *("k", "x", "fc.w_0"),
        *("ratio", "difference"),
    ]
    np.testing.assert_allclose(load(module)(X, X * 2, X + 5), [X / (X + 5), X - 5], rtol=1e-6)
    assert to_text(module).lstrip().startswith(("#map", "module"))


def test_sizes_are_bound_by_the_option_and_flow_through_shape_ops():
    text = """
        (%x) = "pd_op.data" () {name:"image"} : () -> D
        (%0) = "pd_op.shape64" (%x) {} : (D) -> tensor<2xi64>
        (%1) = "pd_op.flip" (%0) {axis:[0]} : (tensor<2xi64>) -> tensor<2xi64>
        (%2) = "pd_op.reshape" (%x, %1) {} : (D, tensor<2xi64>) -> tensor<-1x-1xf32>
    """
    for sizes in ("batch=5", "image=5x3"):
        assert lowered(text, sizes).block.first_op.function_type.results == (TensorType([3, 5], f32),)
    with pytest.raises(DiagnosticError, match="2:16: error: nothing binds the dynamic size of image"):
        lowered(text)


def test_a_printed_shape_that_is_wrong_is_corrected(mlir_opt):
    module = lowered("""
        (%a) = "pd_op.data" () {name:"a"} : () -> tensor<2x1x5x4xf32>
        (%b) = "pd_op.data" () {name:"b"} : () -> tensor<3x4x6xf32>
        (%0) = "pd_op.matmul" (%a, %b) {} : (tensor<2x1x5x4xf32>, tensor<3x4x6xf32>) -> tensor<2x1x5x6xf32>
        (%1) = "pd_op.relu" (%0) {} : (tensor<2x1x5x6xf32>) -> tensor<2x1x5x6xf32>
    """)
    assert "-> tensor<2x3x5x6xf32> {" in mlir_opt(to_text(module))
    assert macs(module) == 2 * 3 * 5 * 4 * 6


def test_a_write_in_place_is_seen_by_later_ops_only():
    module = lowered(f"""{INPUT}
        (%0) = "pd_op.exp" (%x) {{}} : (M) -> M
        (%1) = "pd_op.relu_" (%x) {{}} : (M) -> M
        (%2) = "pd_op.add" (%0, %x) {{}} : (M, M) -> M
    """)
    np.testing.assert_allclose(load(module)(X), [np.exp(X) + X.clip(0)], rtol=1e-6)


def test_split_gives_its_pieces():
    (got,) = load(
        lowered(f"""{INPUT}{NUMBERS}
        (%0) = "pd_op.full_int_array" () {{value:[1,-1]}} : () -> tensor<2xi64>
        (%1) = "pd_op.split" (%x, %0, %n0) {{}} : (M, tensor<2xi64>, I) -> vec[D,D]
        (%2, %3) = "builtin.split" (%1) {{}} : (vec[D,D]) -> D, D
        (%4) = "pd_op.add" (%2, %3) {{}} : (D, D) -> D
        () = "builtin.shadow_output" (%4) {{output_name:"y"}} : (D) ->
        """)
    )(X)
    np.testing.assert_allclose(got, X[:1] + X[1:])


def test_a_counted_loop_is_costed_for_each_turn(mlir_opt):
    module = lowered(f"""{START}
        (%0, %1) = "pd_op.while" (cond=%go, inputs=%n0, %x) {{
        ^%i, %y
            (%one) = "pd_op.full" () {{shape:[],value:1}} : () -> F
            (%2) = "pd_op.scale" (%i, %one) {{bias:1}} : (I, F) -> I
            (%3) = "pd_op.matmul" (%y, %x) {{}} : (M, M) -> M
            (%4) = "pd_op.greater_equal" (%n4, %2) {{}} : (I, I) -> B
            () = "cf.yield" (%4, %2, %3) {{}} : (B, I, M) ->
        }}
        (%5) = "pd_op.fetch" (%1) {{}} : (M) -> M
    """)
    assert "scf.for" in mlir_opt(to_text(module))
    assert macs(module) == 5 * 27
    np.testing.assert_allclose(load(module)(X), [np.linalg.matrix_power(X, 6)], atol=1e-5)


@pytest.mark.parametrize("start, wanted", [(1, 16), (-3, 18), (20, 20)])
def test_a_loop_and_a_branch_that_depend_on_data(start, wanted, mlir_opt):
    module = lowered("""
        (%x) = "pd_op.data" () {name:"x"} : () -> I
        (%ten) = "pd_op.full" () {shape:[],value:10} : () -> I
        (%zero) = "pd_op.full" () {shape:[],value:0} : () -> I
        (%go) = "pd_op.less_than" (%x, %ten) {} : (I, I) -> B
        (%0) = "pd_op.while" (cond=%go, inputs=%x) {
        ^%y
            (%1) = "pd_op.less_than" (%y, %zero) {} : (I, I) -> B
            (%2) = "pd_op.if" (%1) {} -> I {
                (%3) = "pd_op.square" (%y) {} : (I) -> I
                () = "cf.yield" (%3) {} : (I) ->
            } else {
                (%4) = "pd_op.add" (%y, %y) {} : (I, I) -> I
                () = "cf.yield" (%4) {} : (I) ->
            }
            (%5) = "pd_op.less_than" (%2, %ten) {} : (I, I) -> B
            () = "cf.yield" (%5, %2) {} : (B, I) ->
        }
    """)
    assert "scf.while" in mlir_opt(to_text(module))
    assert load(module)(np.array(start)) == (wanted,)


def test_a_recurrent_loop_that_writes_in_place_to_a_counter_and_an_array():
    module = lowered(f"""{START}
        (%states) = "pd_op.create_array" () {{}} : () -> A
        (%0) = "pd_op.array_write_" (%states, %x, %n0) {{}} : (A, M, I) -> A
        () = "pd_op.while" (cond=%go, inputs=) {{
        ^
            (%1) = "pd_op.array_read" (%states, %n0) {{}} : (A, I) -> D
            (%2) = "pd_op.matmul" (%1, %x) {{}} : (D, M) -> D
            (%3) = "pd_op.increment_" (%n0) {{value:1}} : (I) -> I
            (%4) = "pd_op.array_write_" (%states, %2, %n0) {{}} : (A, D, I) -> A
            (%5) = "pd_op.less_than" (%n0, %n4) {{}} : (I, I) -> B
            (%6) = "pd_op.assign_out_" (%5, %go) {{}} : (B, B) -> B
            () = "cf.yield" (%go) {{}} : (B) ->
        }}
        (%7, %8) = "pd_op.array_to_tensor" (%states) {{axis:0,use_stack:false}} : (A) -> D, tensor<-1xi32>
        (%9) = "pd_op.fetch" (%7) {{}} : (D) -> D
    """)
    powers = [np.linalg.matrix_power(X, power) for power in range(1, 6)]
    np.testing.assert_allclose(load(module)(X)[0], np.concatenate(powers), atol=1e-5)
    assert macs(module) == 4 * 27


def test_a_loop_that_changes_a_shape_stays_whole():
    module = lowered(f"""{START}
        (%0) = "pd_op.while" (cond=%go, inputs=%x) {{
        ^%y
            (%1) = "builtin.combine" (%y, %y) {{}} : (D, D) -> vec[D,D]
            (%2) = "pd_op.concat" (%1, %n0) {{}} : (vec[D,D], I) -> D
            () = "cf.yield" (%go, %2) {{}} : (B, D) ->
        }}
    """)
    assert {"pd_op.while", "pd_op.concat"} <= names(module)
    assert not {"scf.while", "tensor.concat"} & names(module)


def test_what_cannot_be_lowered_stays_and_the_rest_is_costed():
    text = """
        (%x) = "pd_op.data" () {name:"x"} : () -> D
        (%w) = "builtin.parameter" () {parameter_name:"w"} : () -> M
        (%0, %1) = "pd_op.dropout" (%x, <<NULL VALUE>>) {is_test:false,p:0.5} : (D, <<NULL TYPE>>) -> D, D
        (%2) = "pd_op.matmul" (%0, %w) {} : (D, M) -> D
        (%3, %4) = "pd_op.matmul_grad" (%0, %w, %2) {} : (D, M, D) -> <<NULL TYPE>>, M
    """
    module = lowered(text, "batch=7")
    assert {name for name in names(module) if name.startswith("pd_op")} == {"pd_op.dropout", "pd_op.matmul_grad"}
    assert macs(module) == 7 * 9
    with pytest.raises(DiagnosticError, match=r"pd_op\.dropout|pir\.null"):
        load(module)
