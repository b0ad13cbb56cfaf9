"""Prints a module as MLIR did in July 2018, with nothing but the public print hooks.

    python examples/mlir_2018.py examples/mlir_2018.mlir

That printer had three kinds of function: external, a graph of blocks, and structured loops. It showed neither
results nor operands, and put every binary affine expression in parentheses.
"""

import sys

from stair import ir
from stair.parser import parse_file
from stair.printer import PrintHooks, to_text

LOOPS, BRANCHES = ("affine.for", "scf.for"), ("affine.if", "scf.if")
YIELDS = ("affine.yield", "scf.yield")


def expression(item):
    if isinstance(item, ir.AffineBinary):
        return f"({expression(item.left)} {item.kind} {expression(item.right)})"
    return str(item)


def affine_map(item):
    def bound(expressions):
        listed = ", ".join(map(expression, expressions))
        return listed if len(expressions) == 1 else f"min({listed})"

    dims = ", ".join(f"d{at}" for at in range(item.num_dims))
    symbols = f" [{', '.join(f's{at}' for at in range(item.num_symbols))}]" if item.num_symbols else ""
    sizes = f" size ({', '.join(map(bound, item.sizes))})" if item.sizes else ""
    return f"({dims}){symbols} -> ({', '.join(map(expression, item.results))}){sizes}"


class Style2018:
    def __init__(self):
        self.maps = {}
        self.hooks = PrintHooks(type=self.type, attribute=self.attribute, operation=self.operation)

    def type(self, type, printer):
        if type == ir.index:
            printer.write("affineint")
        elif isinstance(type, ir.TensorType) and type.shape is None:
            printer.write("tensor<??", type.element, ">")
        elif isinstance(type, ir.MemRefType) and type.memory_space is None:
            printer.write(printer.capture(lambda: printer.default(type)).removesuffix(">"), ", 0>")
        else:
            printer.default(type)

    def attribute(self, attribute, printer):
        if isinstance(attribute, ir.AffineMap):
            printer.write(self.maps.setdefault(attribute, f"#map{len(self.maps)}"))
        elif isinstance(attribute, ir.IntegerAttr | ir.FloatAttr):
            printer.write(str(ir.to_python(attribute)).lower())
        else:
            printer.default(attribute)

    def operation(self, op, printer, depth=0):
        if op.name == "func.func":
            self.function(op, printer)
        elif op.name in LOOPS + BRANCHES:
            printer.write("for " if op.name in LOOPS else "if () ")
            for at, region in enumerate(region for region in op.regions if region.blocks):
                printer.write(" else {" if at else "{")
                self.statements(region.block, printer, depth + 1)
                printer.newline(depth)
                printer.write("}")
        elif op.name == "func.return":
            printer.write("return")
        elif op.name == "cf.br":
            printer.write(f"br bb{op.parent.parent.blocks.index(op.successors[0])}")
        else:
            entries = ", ".join(f"{key}: {printer.text(it)}" for key, it in (op.properties | op.attributes).items())
            signature = ir.FunctionType(op.operand_types, op.result_types)
            printer.write(f'"{op.name}"()', f"{{{entries}}}" if entries else "", " : ", signature)

    def function(self, op, printer):
        blocks, type = op.body.blocks, op.function_type
        is_structured = any(inner.name in LOOPS + BRANCHES for inner in op.walk()) and len(blocks) == 1
        kind = "mlfunc" if is_structured else "cfgfunc" if blocks else "extfunc"
        results = f" -> {printer.result_types(type.results)}" if type.results else ""
        printer.write(f"{kind} @{op.sym_name}({printer.join(type.inputs)}){results}", " {" if blocks else "")
        for number, block in enumerate(blocks):
            printer.write("" if is_structured else f"\nbb{number}:")
            self.statements(block, printer, 1)
        printer.write("\n}" if blocks else "")

    def statements(self, block, printer, depth):
        for op in block:
            if op.name not in YIELDS:
                printer.newline(depth)
                self.operation(op, printer, depth)


def in_2018_style(module):
    style = Style2018()
    functions = [to_text(op, hooks=style.hooks).strip("\n") for op in module.block]
    return "\n".join([*(f"{name} = {affine_map(item)}" for item, name in style.maps.items()), *functions]) + "\n"


if __name__ == "__main__":
    print(in_2018_style(parse_file(sys.argv[1])), end="")
