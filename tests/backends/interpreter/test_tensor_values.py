"""Insertions overwrite their tensor where nothing can tell, and must never show it."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stair.backends import load
from stair.backends.interpreter.values.ownership import is_private
from stair.dialects import tensor
from stair.parser import parse
from stair.passes import run_pipeline

TYPE = "tensor<3xindex>"


class Writer:
    """Draws statements, as text and as Python on tuples, which cannot be overwritten."""

    def __init__(self, draw):
        self.draw, self.text, self.python, self.count = draw, [], [], 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def recent(self, names):
        return names[-1] if self.draw(st.integers(0, 3)) else self.draw(st.sampled_from(names))

    def block(self, tensors, numbers, depth):
        tensors, numbers, indent = list(tensors), list(numbers), "  " * depth
        for kind in self.draw(st.lists(st.sampled_from("irlivir" if depth < 3 else "ir"), min_size=3, max_size=6)):
            new, source, at = self.name(), self.recent(tensors), self.draw(st.integers(0, 2))
            if kind == "r":
                source = self.draw(st.sampled_from(tensors[-3:]))
                self.text.append(f"%{new}.old = tensor.extract %{source}[%c{at}] : {TYPE}")
                self.text.append(f"%{new} = arith.addi %{new}.old, %{numbers[-1]} : index")
                self.python.append(f"{indent}{new} = {source}[{at}] + {numbers[-1]}")
            elif kind == "i":
                number = self.recent(numbers)
                self.text.append(f"%{new} = tensor.insert %{number} into %{source}[%c{at}] : {TYPE}")
                self.python.append(f"{indent}{new} = (*{source}[:{at}], {number}, *{source}[{at + 1}:])")
            elif kind == "v":
                self.text.append(f"%{new} = tensor.cast %{source} : {TYPE} to {TYPE}")
                self.python.append(f"{indent}{new} = {source}")
            else:
                carried = f"iter_args(%{new}_now = %{source}) -> {TYPE}"
                self.text.append(f"%{new} = scf.for %{new}_at = %c0 to %c{at} step %c1 {carried} {{")
                self.python += [f"{indent}{new}_now = {source}", f"{indent}for {new}_at in range({at}):"]
                last = self.recent(self.block([*tensors, f"{new}_now"], [*numbers, f"{new}_at"], depth + 1))
                self.text.append(f"scf.yield %{last} : {TYPE} }}")
                self.python += [f"{indent}  {new}_now = {last}", f"{indent}{new} = {new}_now"]
            (numbers if kind == "r" else tensors).append(new)
        return tensors


@settings(max_examples=150)
@given(st.data())
def test_random_insertions_agree_with_tuples(data):
    writer = Writer(data.draw)
    tensors = writer.block(["given"], ["c2"], 0)
    first, second = tensors[-1], writer.recent(tensors)
    constants = [f"%c{number} = arith.constant {number} : index" for number in range(3)]
    lines = [*constants, *writer.text, f"return %{first}, %{second} : {TYPE}, {TYPE} }}"]
    module = parse("\n".join([f"func.func @main(%given: {TYPE}) -> ({TYPE}, {TYPE}) {{", *lines]))
    wanted, argument = {"given": (10, 20, 30), "c2": 2}, np.array([10, 20, 30])
    exec("\n".join(writer.python), wanted)
    assert [tuple(result) for result in load(module)(argument)] == [wanted[first], wanted[second]]
    assert argument.tolist() == [10, 20, 30]


def test_lowered_loops_insert_in_place():
    square = "tensor<4x4xf32>"
    module = parse(f"""func.func @main(%a: {square}) -> {square} {{
      %b = linalg.matmul ins(%a, %a : {square}, {square}) outs(%a : {square}) -> {square}
      return %b : {square}
    }}""")
    run_pipeline(module, "linalg-to-loops")
    assert [is_private(op.dest) for op in module.walk() if isinstance(op, tensor.InsertOp)] == [True]
    a = np.arange(16, dtype=np.float32).reshape(4, 4)
    assert load(module)(a)[0].tolist() == (a + a @ a).tolist()
