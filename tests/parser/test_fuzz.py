"""Whatever the text, the outcome is a located diagnostic, or IR that prints and reads back as itself."""

import gc
import random
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import pytest

from stair.ir import DiagnosticError, DiagnosticWarning
from stair.ir.registry import OPERATIONS, plugins
from stair.parser import parse
from stair.parser.api import SYNTAXES
from stair.printer import to_text
from stair.tools.testing import assert_roundtrip

from .mutations import commented, drawn_op, drawn_term, mutated
from .sentences import LANGUAGES, drawn_file

RELEASED = Path(__file__).parents[1] / "released"
SAMPLES = sorted(path for syntax in SYNTAXES.values() for path in RELEASED.glob(f"*{syntax.suffix}"))
OPTIONS = {".clu": {"algebra": "cga"}, ".gapp": {"algebra": "2d"}}


def read(text, suffix=".mlir"):
    """The module, or None for a text that is refused."""
    try:
        with warnings.catch_warnings(action="ignore", category=DiagnosticWarning):
            module = parse(text, filename=f"in{suffix}", **OPTIONS.get(suffix, {}))
    except DiagnosticError as error:
        for diagnostic in error.diagnostics:
            assert diagnostic.filename == f"in{suffix}", text
            assert 1 <= diagnostic.line <= text.count("\n") + 1, text
        return None
    if suffix == ".gapp":
        # A listing does not name its algebra, so it cannot be read back alone.
        printed = to_text(module)
        assert to_text(parse(printed, syntax="gapp", **OPTIONS[suffix])) == printed
        return module
    return assert_roundtrip(module)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_mutated_samples(path):
    text, chance = path.read_text(encoding="utf-8"), random.Random(0)
    module = read(text, path.suffix)
    assert module is not None
    forms = [(text, path.suffix), (to_text(module, generic=True), ".mlir")]
    outcomes = [read(mutated(form, chance), suffix) for form, suffix in forms for _ in range(6)]
    assert None in outcomes


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.mlir")), ids=lambda path: path.name)
def test_comments_between_tokens_are_kept(path):
    chance = random.Random(0)
    # A comment may split what has to be one token, so some of these are refused.
    texts = (commented(path.read_text(encoding="utf-8"), chance) for _ in range(20))
    text, module = next((text, module) for text in texts if (module := read(text)) is not None)
    assert to_text(module).count("// note") == text.count("// note")


@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("name", ["builtin.mlir", "scf.mlir", "paddle-2.6.pir", "paddle-3.3.pir"])
def test_a_comment_after_each_line_is_kept(name, generic):
    module = parse((RELEASED / name).read_text(encoding="utf-8"))
    text = to_text(module, generic=generic).replace("\n", " // note\n")
    assert to_text(parse(text)).count("// note") == text.count("// note")


@pytest.mark.parametrize("dialect", sorted(plugins("stair.dialects")))
def test_ops_drawn_from_their_grammars(dialect):
    chance = random.Random(0)
    for name, kind in OPERATIONS.of_dialect(dialect).items():
        if kind.grammar is not None or kind.format is not None:
            for _ in range(3):
                read(drawn_op(name, chance))


def test_types_and_attributes_drawn_from_their_grammars():
    chance = random.Random(0)
    outcomes = [read(drawn_term(chance)) is None for _ in range(300)]
    assert 30 < sum(outcomes) < 270


@pytest.mark.parametrize("language", LANGUAGES)
def test_files_drawn_from_their_grammars(language):
    chance = random.Random(0)
    refused = [read(drawn_file(language, chance), LANGUAGES[language].suffix) is None for _ in range(200)]
    assert 10 < sum(refused) < 190


# Each of these would take hours if its error path were quadratic.
@pytest.mark.parametrize(
    "text",
    [
        'x.y "' + '\\"' * 300_000,
        "{\n(%a" + '"\\' * 300_000 + ") = a.b () {} : () -> f32\n(%b) = a.b (%b) {} : (f32) -> f32\n}",
        '"a.b"(' + "%x, " * 100_000 + "%x) : (" + "i1, " * 100_000 + 'i1) -> ()\n%x = "a.b"() : () -> i8',
    ],
    ids=["unclosed string", "quotes in PIR", "uses ahead"],
)
def test_large_bad_input_is_refused(text):
    with pytest.raises(DiagnosticError):
        parse(text)


def test_a_process_does_not_grow_with_each_parse():
    def work(numbers):
        for n in numbers:
            type = f"tensor<{n}x!my.type{n}>"
            text = f"#a{n} = affine_map<(i) -> (i + {n})>\nfunc.func @f{n}(%x{n}: tensor<{n}xf32>) {{\n"
            text += f'  %y = arith.addf %x{n}, %x{n} : tensor<{n}xf32>\n  "d{n}.op"() {{k{n} = #a{n}}} : () -> {type}\n'
            to_text(parse(text + "  return\n}"))
            to_text(parse(f'{{\n(%0) = "d{n}.op" () {{a:{n},b:word{n}}} : () -> tensor<{n}xf32>\n}}'))
            with suppress(DiagnosticError):
                parse(text + f"  d{n}.op")
        gc.collect()
        # Python's own cache of attribute names is bounded, but slow to fill.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return sys.getallocatedblocks()

    before = work(range(1000, 1100))
    # To keep anything at all of each round would take a block for each.
    assert work(range(2000, 2200)) - before < 200
