"""What `load`, `emit` and `build` say of a call that is wrong. None of it needs a device."""

from pathlib import Path

import pytest

from stair.backends import emit, load
from stair.backends.device import build
from stair.ir import DiagnosticError
from stair.parser import parse

PLAIN = "func.func @main(%x: f32) -> f32 { return %x : f32 }"
ALGEBRA = PLAIN.replace("f32", '!ga.mv<"2d", [e1, e2], f32>')


@pytest.mark.parametrize(
    ("text", "call", "options", "message"),
    [
        (PLAIN, load, {"function": "mian"}, "no function @mian; did you mean '@main'"),
        (PLAIN, load, {"function": 0}, "by its name"),
        (PLAIN, load, {"backend": "opencel"}, "no backend 'opencel'; did you mean 'opencl'"),
        (PLAIN, load, {"backend": None}, "no backend None; the choices are interpreter, opencl, cuda"),
        (PLAIN, load, {"maxsteps": 3}, "no option 'maxsteps'; did you mean 'max_steps'"),
        (PLAIN, load, {"tune": True}, "'interpreter' has no option 'tune'"),
        (PLAIN, load, {"max_steps": -1}, "takes a positive integer, not -1"),
        (PLAIN, load, {"max_steps": "9"}, "takes a positive integer, not '9'"),
        (PLAIN, load, {"backend": "opencl", "devise": 0}, "did you mean 'device'"),
        (PLAIN, load, {"backend": "opencl", "tune": 3}, "takes True, False or a path, not 3"),
        (PLAIN, emit, {"style": "gaalop"}, "for a function of tensors, emit has no option 'style'"),
        (PLAIN, emit, {"processor": "tpu"}, "takes 'cpu' or 'gpu', not 'tpu'"),
        (ALGEBRA, load, {"effort": 2}, "'interpreter' has no option 'effort'"),
        (ALGEBRA, load, {"backend": "opencl", "tune": True}, "function of multivectors.*no option 'tune'"),
        (ALGEBRA, emit, {"target": "metal"}, "no target 'metal'"),
        (ALGEBRA, emit, {"effort": "much"}, "takes a number"),
        ("func.func private @main()", load, {}, "only declared"),
        (PLAIN, build, {}, "takes one 'kernel.fused' op, not 'builtin.module'"),
    ],
)
def test_a_wrong_name_or_option_is_named(text, call, options, message):
    with pytest.raises(DiagnosticError, match=message):
        call(parse(text), **options)


@pytest.mark.parametrize("call", [load, emit])
@pytest.mark.parametrize("given", ["model.mlir", Path("model.mlir"), PLAIN])
def test_a_path_or_a_text_is_no_module(call, given):
    with pytest.raises(DiagnosticError, match=r"a module is needed.*parse_file\(\)"):
        call(given)


def test_sizes_binds_what_a_front_end_leaves_dynamic():
    module = parse("""func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = stablehlo.negate %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }""")
    with pytest.raises(DiagnosticError, match="give sizes="):
        load(module)
    assert load(module, sizes="batch=2")([1, 2])[0].tolist() == [-1, -2]
    assert "tensor<7xf32>" in emit(module, sizes="batch=7")
