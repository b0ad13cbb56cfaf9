from pathlib import Path

import pytest

from stair.dialects import affine, arith, cf, func, memref, scf
from stair.ir import AffineDim, AffineMap, Block, Builder, DiagnosticError, MemRefType, f32, i1, i32, index, verify
from stair.parser import parse
from stair.printer import to_text
from stair.tools.testing import assert_roundtrip

DIALECTS = ("scf", "cf", "affine", "memref")
CASES = Path(__file__).with_name("control_and_memory_ops.txt").read_text().splitlines()[1:]
ARGUMENTS = """%i: index, %n: index, %b: i1, %k: i32, %x: f32, %t: tensor<4xf32>,
    %m: memref<4x8xf32>, %d: memref<?xf32>, %u: memref<*xf32>"""
SEPARATOR = "// -----"


def in_function(case):
    return f"func.func private @size() -> index\nfunc.func @f({ARGUMENTS}) {{\n{case}\nreturn\n}}\n"


def sample(dialect):
    return (Path(__file__).parents[1] / "released" / f"{dialect}.mlir").read_text()


@pytest.fixture(scope="module")
def judged(mlir_opt):
    """Gives what mlir-opt makes of each of some texts, which is nothing for those that it refuses."""

    def run(texts):
        printed = mlir_opt(f"\n{SEPARATOR}\n".join(texts), "--split-input-file", "--mlir-print-op-generic", check=False)
        return [part.strip() for part in printed.split(SEPARATOR)]

    return run


def test_accepts_just_what_mlir_accepts_and_keeps_its_meaning(judged):
    wanted = dict(zip(CASES, judged(map(in_function, CASES)), strict=True))
    modules = {}
    for case in CASES:
        try:
            modules[case] = parse(in_function(case))
        except DiagnosticError as error:
            assert error.diagnostics[0].line in (4, 5), error
    assert [case for case in CASES if bool(wanted[case]) != (case in modules)] == []
    assert len(CASES) // 3 < len(modules) < len(CASES) * 2 // 3
    for generic in (False, True):
        again = judged(to_text(module, generic=generic) for module in modules.values())
        assert [case for case, text in zip(modules, again, strict=True) if text != wanted[case]] == []
    for case, module in modules.items():
        assert_roundtrip(module)
        assert_roundtrip(parse(wanted[case]))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_sample_prints_as_typed_and_reads_as_mlir_prints_it(dialect, mlir_opt, same_to_mlir):
    text = sample(dialect)
    assert to_text(parse(text)) == text
    same_to_mlir(text)
    same_to_mlir(mlir_opt(text))


def test_a_counter_keeps_a_location_that_custom_syntax_has_no_room_for():
    loop = '"scf.for"(%i, %n, %n) ({ ^bb0(%v: index loc("counter")): scf.yield }) : (index, index, index) -> ()'
    module = parse(in_function(loop))
    assert 'loc("counter")' in to_text(module, locations=True)
    assert "scf.for %v = %i" in to_text(module, locations=False)


def test_builders_infer_what_mlir_verifies(mlir_opt):
    function = func.FuncOp.define("f", [MemRefType([4, 6], f32), index, i1, i32], [])
    matrix, n, condition, selector = function.entry.arguments
    build = Builder(function.entry)
    part = build(memref.SubViewOp.of(matrix, [1, n], [2, 4], [2, 1]))
    split = build(memref.ExpandShapeOp.of(part, [[0], [1, 2]], [2, 2, 2]))
    build(memref.TransposeOp.of(build(memref.CollapseShapeOp.of(split, [[0], [1, 2]])), [1, 0]))
    build(memref.ReinterpretCastOp.of(build(memref.AllocOp.of([n, 3], f32)), 1, [n], [2]))
    build.insert(memref.ExtractStridedMetadataOp(part))
    zero = build(arith.ConstantOp.of(0, f32))

    outer = build.insert(affine.ForOp.define(0, n, 2, [zero]))
    inner = Builder(outer.block)
    inner.insert(affine.YieldOp([inner(affine.LoadOp(matrix, AffineMap(1, [AffineDim(0) + 1, 0]), [outer.counter]))]))
    loop = build.insert(scf.ForOp.define(n, n, n, outer.results))
    loop.block.append(scf.YieldOp(loop.carried))
    for region in build.insert(scf.IfOp.define(condition, [f32])).regions:
        region.block.append(scf.YieldOp([zero]))
    until = build.insert(scf.WhileOp.define([zero]))
    until.before.block.append(scf.ConditionOp(condition, until.before.block.arguments))
    until.after.block.append(scf.YieldOp([zero]))
    build.insert(scf.ParallelOp.define([n], [n], [n])).body.block.append(scf.ReduceOp())
    build.insert(scf.ForallOp.define([n, 2])).body.block.append(scf.InParallelOp(Block()))
    last = function.body.append(Block([f32], [func.ReturnOp()]))
    build.insert(cf.SwitchOp.of(selector, (last, [zero]), [(-1, (last, loop.results))]))

    verify(function)
    assert "memref<4x2xf32, strided<[1, 12], offset: ?>>" in mlir_opt(to_text(function, generic=True))
