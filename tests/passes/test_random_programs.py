"""Random programs give the same results, to the bit, before and after each pass."""

import random

import numpy as np
import pytest

from stair.backends import load
from stair.parser import parse
from stair.passes import run_pipeline
from stair.printer import to_text

LITERALS = {
    "i1": ["0", "1"],
    "i8": ["0", "1", "-1", "2", "7", "127", "-128"],
    "i32": ["0", "1", "-1", "300", "2147483647"],
    "f32": ["0.0", "-0.0", "1.0", "-1.5", "0.1", "0x7F800000", "0xFF800000", "0x7FC00000"],
}
BITWISE = ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"]
BINARY = {"i1": BITWISE, "i8": BITWISE, "i32": BITWISE, "f32": ["addf", "subf", "mulf", "divf", "maximumf", "minimumf"]}
CASTS = {
    "i1": [("trunci", "i8")],
    "i8": [("trunci", "i32"), ("extui", "i1"), ("extsi", "i1")],
    "i32": [("extsi", "i8"), ("extui", "i8")],
    "f32": [("sitofp", "i32"), ("uitofp", "i8")],
}
TYPES = list(LITERALS)
SIGNATURE = f"({', '.join(TYPES)})"


class Writer:
    """Writes one function. A scope holds the names of each type, and recent ones are reused, so patterns come up."""

    def __init__(self, chance, callees):
        self.chance, self.callees, self.lines = chance, callees, []

    def pick(self, scope, type):
        return self.chance.choice(scope[type][-4:])

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def statements(self, outer, count, depth):
        scope = {type: list(names) for type, names in outer.items()}
        kinds = [self.constant] * 3 + [self.binary] * 6 + [self.cast, self.choice, self.division, self.memory]
        kinds += [self.conditional, self.loop] * (depth < 2) + [self.call] * bool(self.callees)
        for _ in range(count):
            type = self.chance.choice(TYPES)
            scope[type].append(self.chance.choice(kinds)(scope, type, depth))
        return scope

    def constant(self, scope, type, depth):
        return self.emit(f"arith.constant {self.chance.choice(LITERALS[type])} : {type}")

    def binary(self, scope, type, depth):
        op = self.chance.choice(BINARY[type])
        return self.emit(f"arith.{op} {self.pick(scope, type)}, {self.pick(scope, type)} : {type}")

    def division(self, scope, type, depth):
        if type in ("i1", "f32"):
            return self.binary(scope, type, depth)
        op = self.chance.choice(["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "shli", "shrsi"])
        small = self.emit(f"arith.constant {self.chance.choice([1, 2, 7])} : {type}")
        return self.emit(f"arith.{op} {self.pick(scope, type)}, {small} : {type}")

    def cast(self, scope, type, depth):
        op, source = self.chance.choice(CASTS[type])
        return self.emit(f"arith.{op} {self.pick(scope, source)} : {source} to {type}")

    def condition(self, scope):
        op, type = self.chance.choice([("cmpi sle", "i8"), ("cmpi ugt", "i32"), ("cmpf oeq", "f32"), (None, "i1")])
        lhs, rhs = self.pick(scope, type), self.pick(scope, type)
        return self.emit(f"arith.{op}, {lhs}, {rhs} : {type}") if op else lhs

    def choice(self, scope, type, depth):
        return self.emit(
            f"arith.select {self.condition(scope)}, {self.pick(scope, type)}, {self.pick(scope, type)} : {type}"
        )

    def memory(self, scope, type, depth):
        if self.chance.random() < 0.6:
            self.lines.append(f"memref.store {self.pick(scope, type)}, %cell_{type}[] : memref<{type}>")
        return self.emit(f"memref.load %cell_{type}[] : memref<{type}>")

    def region(self, scope, type, depth, closing):
        inner = self.statements(scope, 4, depth + 1)
        self.lines.append(f"scf.yield {self.pick(inner, type)} : {type} {closing}")

    def conditional(self, scope, type, depth):
        result = self.emit(f"scf.if {self.condition(scope)} -> {type} {{")
        self.region(scope, type, depth, "} else {")
        self.region(scope, type, depth, "}")
        return result

    def loop(self, scope, type, depth):
        lower, upper, step = (self.emit(f"arith.constant {self.chance.randint(1, n)} : i32") for n in (2, 4, 2))
        counter, carried = f"%i{len(self.lines)}", f"%t{len(self.lines)}"
        header = f"{counter} = {lower} to {upper} step {step} iter_args({carried} = {self.pick(scope, type)})"
        result = self.emit(f"scf.for {header} -> {type} : i32 {{")
        inner = scope | {"i32": [*scope["i32"], counter]}
        self.region(inner | {type: [*inner[type], carried]}, type, depth, "}")
        return result

    def values(self, scope):
        return ", ".join(self.pick(scope, type) for type in TYPES)

    def call(self, scope, type, depth):
        name = f"%r{len(self.lines)}"
        callee = self.chance.choice(self.callees)
        self.lines.append(f"{name}:4 = func.call @{callee}({self.values(scope)}) : {SIGNATURE} -> {SIGNATURE}")
        return f"{name}#{TYPES.index(type)}"

    def function(self, header, branches):
        scope = {type: [f"%in_{type}"] for type in TYPES}
        for type in TYPES:
            self.lines += [f"%cell_{type} = memref.alloca() : memref<{type}>"]
            self.lines += [f"memref.store %in_{type}, %cell_{type}[] : memref<{type}>"]
        scope = self.statements(scope, 14, 0)
        for at in range(branches):
            self.lines.append(f"cf.cond_br {self.condition(scope)}, ^left{at}, ^right{at}")
            for side in ("left", "right"):
                self.lines.append(f"^{side}{at}:")
                passed = self.values(self.statements(scope, 5, 0))
                self.lines.append(f"cf.br ^join{at}({passed} : {', '.join(TYPES)})")
            self.lines.append(f"^join{at}({', '.join(f'%j{at}_{type}: {type}' for type in TYPES)}):")
            scope = self.statements({type: [*scope[type], f"%j{at}_{type}"] for type in TYPES}, 6, 0)
        self.lines.append(f"return {', '.join(scope[type][-1] for type in TYPES)} : {', '.join(TYPES)}")
        arguments = ", ".join(f"%in_{type}: {type}" for type in TYPES)
        return "\n".join([f"func.func {header}({arguments}) -> {SIGNATURE} {{", *self.lines, "}\n"])


def program(seed):
    chance = random.Random(seed)
    return (
        Writer(chance, []).function("private @straight", 0)
        + Writer(chance, ["straight"]).function("private @branching", 1)
        + Writer(chance, ["straight", "branching"]).function("@main", 2)
    )


INPUTS = [(True, 3, -5, 0.5), (False, -128, 2**31 - 1, -0.0), (True, 0, 0, np.nan), (False, 127, 256, -np.inf)]


def results(module):
    main, dtypes = load(module), (bool, np.int8, np.int32, np.float32)
    # As text, NaNs are equal and the two zeros are not.
    return [[repr(np.asarray(it).item()) for it in main(*map(np.array, inputs, dtypes))] for inputs in INPUTS]


@pytest.mark.parametrize("seed", range(15))
def test_passes_keep_results(seed):
    original = parse(program(seed))
    wanted = results(original)
    for pipeline in ("canonicalize", "cse", "dce", "inline", "inline,cse,canonicalize,cse,dce,symbol-dce"):
        module = original.clone()
        run_pipeline(module, pipeline)
        assert results(module) == wanted, pipeline


@pytest.mark.parametrize("name", ["canonicalize", "cse", "dce", "inline"])
def test_a_pass_finishes_its_work_and_says_whether_it_did_any(name):
    for seed in range(5):
        module = parse(program(seed))
        before = to_text(module)
        first, second = run_pipeline(module, [name, name])
        assert first.changed == (to_text(module) != before)
        assert not second.changed
