from typing import Literal

import pytest
from attrs import frozen

from stair import ir
from stair.parser import parse
from stair.passes import Rules, register_pass, run_pipeline

TEXT = "func.func @f() {\n  return\n}"


@register_pass("stamp")
def stamp(module, *, key: str, count: int = 1, loud: bool = False, mode: Literal["a", "b"] = "a"):
    module.attributes[f"my.{key}"] = ir.to_attribute([count, loud, mode])


@register_pass("drop")
@frozen
class Drop:
    op_name: str = "func.return"

    def __call__(self, module):
        found = [op for op in module.walk() if op.name == self.op_name]
        for op in found:
            op.erase()
        return bool(found)


def test_text_and_objects_mix_and_options_are_typed():
    module = parse(TEXT)
    runs = run_pipeline(module, ["stamp{key=x count=3, loud}, stamp{key='a, b' mode=b}", Drop("none")])
    assert [(run.name, run.changed) for run in runs] == [("stamp", True), ("stamp", True), ("Drop", False)]
    assert ir.to_python(ir.DictAttr(module.attributes)) == {"my.x": [3, True, "a"], "my.a, b": [1, False, "b"]}


def test_an_option_without_an_annotation_has_the_type_of_its_default():
    seen = []
    register_pass("plain")(lambda module, count=1, loud=True, **others: seen.append((count, loud)))
    run_pipeline(parse(TEXT), "plain{count=2 loud=false}")
    assert seen == [(2, False)]


def test_a_class_is_not_taken_for_its_instance():
    with pytest.raises(TypeError, match=r"such as Drop\(\)"):
        run_pipeline(parse(TEXT), [Drop])


def test_what_is_no_pass_or_no_module_is_named():
    with pytest.raises(TypeError, match="rules' `apply`"):
        run_pipeline(parse(TEXT), Rules())
    with pytest.raises(TypeError, match="not on a str"):
        run_pipeline(TEXT, "cse")


def test_the_pass_that_breaks_the_module_is_named():
    with pytest.raises(ir.DiagnosticError, match="1:1: error: after the pass 'drop': 'func.func' has an empty block"):
        run_pipeline(parse(TEXT), "stamp{key=x},drop{op-name=func.return}")


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("stamp{key=x},stmap", "1:14: error: there is no pass 'stmap'; did you mean 'stamp'"),
        ("stamp{kye=x}", "no option 'kye'; did you mean 'key'"),
        ("stamp{key=x count=many}", "'count' takes an integer, not 'many'"),
        ("stamp{key=x mode=c}", "one of a, b"),
        ("stamp", "needs the option 'key'"),
        ("stamp{key=x key=y}", "'key' is given twice"),
        ("stamp{key}", "'key' needs a value"),
        ("stamp{key=x", "expected a pass"),
        ("stamp{key=x},func.func(cse)", "1:14: error: passes run on the whole module"),
    ],
)
def test_a_bad_pipeline_runs_nothing(pipeline, message):
    module = parse(TEXT)
    with pytest.raises(ir.DiagnosticError, match=message):
        run_pipeline(module, pipeline)
    assert not module.attributes
