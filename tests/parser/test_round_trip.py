import pickle
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stair import ir
from stair.parser import parse, parse_file
from stair.printer import to_text
from stair.tools.testing import assert_equivalent, assert_roundtrip, strategies

RELEASED = Path(__file__).parent.parent / "released"
BUILTIN = (RELEASED / "builtin.mlir").read_text(encoding="utf-8")


def holding(attributes):
    op = ir.Operation.create("any.op", attributes={"all": ir.ArrayAttr(attributes)})
    return ir.Operation.create("builtin.module", regions=[ir.Region(ir.Block(ops=[op]))])


def test_undefined_values_mean_the_same_to_mlir(same_to_mlir):
    same_to_mlir((RELEASED / "ub.mlir").read_text(encoding="utf-8"))


def test_every_builtin_means_the_same_to_mlir(same_to_mlir):
    same_to_mlir(BUILTIN)


@settings(max_examples=60)
@given(strategies.modules())
def test_random_modules_survive(module):
    ir.verify(module)
    assert_roundtrip(module)
    assert_equivalent(pickle.loads(pickle.dumps(module)), module.clone())


@settings(max_examples=15)
@given(strategies.modules(depth=2))
def test_random_modules_are_valid_mlir(mlir_opt, module):
    theirs = parse(mlir_opt(to_text(module), "--mlir-print-op-generic"))
    assert [(op.name, op.result_types) for op in theirs.walk()] == [(op.name, op.result_types) for op in module.walk()]


def has_map(attribute):
    return "affine_map" in str(attribute)


@settings(max_examples=25)
@given(st.lists(strategies.attributes().filter(lambda it: not has_map(it)), min_size=8, max_size=16))
def test_attributes_come_back_from_mlir_exactly(mlir_opt, attributes):
    module = holding(attributes)
    assert_equivalent(mlir_opt(to_text(module)), module)


@settings(max_examples=20)
@given(st.lists(strategies.affine_maps(), min_size=10, max_size=20))
def test_maps_mean_what_mlir_simplifies_them_to(mlir_opt, maps):
    theirs = parse(mlir_opt(to_text(holding(maps)))).block.first_op.attributes["all"].items
    for point in [(0, 0), (5, -7), (-13, 22)]:
        assert [it.evaluate(point, [3]) for it in theirs] == [it.evaluate(point, [3]) for it in maps]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n  ", "\n\t"),
        lambda text: text.rstrip("\n"),
    ],
)
def test_files_as_editors_save_them(tmp_path, change):
    path = tmp_path / "saved.mlir"
    path.write_bytes(change(BUILTIN).encode())
    assert to_text(parse_file(path)) == to_text(parse(BUILTIN))


def test_what_was_typed_is_kept():
    text = """\
// Über the file.

#rows = affine_map<(i, j) -> (i)> // why
#same = affine_map<(i, j) -> (i)>
!t = tensor<4xf32>

// About @f.
func.func @f(%in: !t, %0: tensor<4xf32> loc("arg")) -> !t { // opens
  %pair:2 = "a.b"(%in) {x = #same, y = affine_map<(k) -> (k)>} : (!t) -> (i1, i1) // after

  // A group of its own.
  "a.jump"(%pair#1)[^exit] : (i1) -> ()
// Before the label.
^exit:  // on it
  return %in : !t
  // At the end.
} // closes
// The last word.
"""
    assert to_text(parse(text)) == text


def test_a_comment_inside_an_op_moves_above_it():
    text = '"a.b"() {x = 1, // one\n  y = #c.d<e://f>} : () -> ()'
    assert to_text(parse(text)) == '// one\n"a.b"() {x = 1 : i64, y = #c.d<e://f>} : () -> ()\n'


def test_a_remembered_text_is_not_taken_for_a_longer_one():
    module = parse('"a.b"() {a = [1, !x.y], b = 1\n : i8, c = !x.y<z>, d = 1 // c\n : i16} : () -> ()')
    assert [str(it) for it in module.block.first_op.attributes.values()] == [
        "[1, !x.y]",
        "1 : i8",
        "!x.y<z>",
        "1 : i16",
    ]


def test_a_repeated_label_declares_arguments_of_its_own():
    region = '"a.b"() ({\n^bb0(%x: i1):\n  "a.use"(%x) : (i1) -> ()\n}) : () -> ()\n'
    module = parse(region * 2)
    first, second = (op.regions[0].block.arguments[0] for op in module.block)
    assert (len(first.users), len(second.users), second.location.diagnostic("").line) == (1, 1, 6)
    assert to_text(module) == region * 2


def test_repeated_lines_mean_what_each_says(same_to_mlir):
    same_to_mlir("""
func.func @f(%a: i32, %b: i32) -> (i32, i32) {
  %c = arith.subi %a, %b {my.k} : i32
  %d = arith.subi %c, %c {my.k} : i32
  %e = arith.muli %d, %a {my.k} : i32
  "a.b"(%a, %b) {s = "%a"} : (i32, i32) -> ()
  "a.b"(%c, %d) {s = "%e"} : (i32, i32) -> ()
  %f = "a.c"(%a) : (i32) -> i32
  %g = "a.c"(%b) : (i32) -> i32
  return %f, %g : i32, i32
}
func.func @g(%a: i32, %b: i32) -> (i32, i32) {
  return %b, %a : i32, i32
}
func.func @h(%a: i32) -> (i32, i32, i32) {
  return %a, %a, %a : i32, i32
    , i32
}
func.func @i() {
  return
}
func.func @j(%a: i32) -> i32 {
  return
    %a : i32
}
""")


def test_ops_from_repeated_lines_have_attributes_of_their_own():
    module = parse("".join(f"%{name} = arith.constant {{my.k}} 1 : i8\n" for name in "abc"))
    module.block.first_op.attributes.clear()
    assert [len(op.attributes) for op in module.block] == [0, 1, 1]


def test_an_op_may_use_thousands_of_values_ahead():
    # This would take minutes if each definition went through all the operands.
    names = [f"%{number}" for number in range(40_000)]
    user = f'"a.use"({", ".join(names)}) : ({", ".join(["i1"] * len(names))}) -> ()\n'
    first, *others = parse(user + "".join(f'{name} = "a.b"() : () -> i1\n' for name in names)).block
    assert first.operands == tuple(op.results[0] for op in others)


def test_keyword_arguments_pass_through_mlir(mlir_opt):
    block = ir.Block([ir.i32])
    block.add_argument(ir.f32, "rate", keyword="learning rate")
    module = holding([])
    module.block.append(ir.Operation.create("any.scope", regions=[ir.Region(block)]))
    again = parse(mlir_opt(to_text(module))).block.last_op.regions[0].block
    assert again.keyword_arguments == {"learning rate": again.arguments[1]}


def test_nothing_recurses_over_depth_or_length():
    depth = 1200
    text = (
        '%x = "a.x"() : () -> i1\n'
        + '"a.nest"() ({\n' * depth
        + '"a.use"(%x) : (i1) -> ()\n' * 2000
        + "}) : () -> ()\n" * depth
    )
    module = parse(text)
    assert [line.strip() for line in to_text(module).splitlines()] == text.splitlines()
    assert ir.equivalent(pickle.loads(pickle.dumps(module)), module.clone())


def test_a_sparse_constant_without_indices():
    assert_roundtrip('"a.b"() {k = sparse<[], 0.5> : tensor<4xf32>} : () -> ()')


def test_a_splat_is_never_expanded():
    text = '"a.b"() {x = dense<7> : tensor<1000000x1000000xi32>} : () -> ()\n'
    module = parse(text)
    array = module.block.first_op.attributes["x"].array
    assert (array.shape, array.strides, array[5, 9]) == ((10**6, 10**6), (0, 0), 7)
    assert to_text(module) == text


def test_a_known_attribute_may_be_spelled_inside_its_dialect():
    assert_equivalent(*(f'"a.b"() {{x = #arith{rest}}} : () -> ()' for rest in ("<fastmath<fast>>", ".fastmath<fast>")))


@pytest.mark.parametrize(
    "op",
    [
        '"stablehlo.iota"() <{iota_dimension = 0 : i32}> : () -> tensor<4xf32>',
        '"cost.report"() <{architecture = @a, energy_pj = 1.0, cycles = 2.0}> ({}) : () -> ()',
    ],
)
def test_what_custom_syntax_would_change_prints_in_generic_form(op):
    assert op.partition("(")[0] in to_text(assert_roundtrip(op))
