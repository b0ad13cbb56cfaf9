"""Building, verifying, cloning, cse and constant folding beside xDSL, and Stair alone at ten times the size.

    python benchmarks/passes.py [--ops 20000] [--rounds 3]

Every run is a fresh process, the tools take turns, and the least CPU time counts. Both are used as their documentation
shows, with Python's garbage collector as each leaves it. After a pass, the ops that remain are counted and compared.
"""

import argparse
import gc
import multiprocessing
import sys
import time

TASKS = ("build", "verify", "clone", "cse", "fold")
LEAST_SPEEDUP = 3
MOST_GROWTH = 15


class Stair:
    def __init__(self):
        from stair import ir, passes
        from stair.dialects import arith, builtin, func

        self.ir, self.run, self.arith, self.builtin, self.func = ir, passes.run_pipeline, arith, builtin, func
        self.add, self.subtract, self.multiply = arith.AddIOp, arith.SubIOp, arith.MulIOp
        self.verify = ir.verify

    def start(self):
        self.function = self.func.FuncOp.define("main", [self.ir.i32], [self.ir.i32])
        return self.function.entry.arguments[0], self.ir.Builder(self.function.entry)

    def constant(self, number):
        return self.arith.ConstantOp(self.ir.IntegerAttr(number, self.ir.i32))

    def finish(self, result):
        self.function.entry.append(self.func.ReturnOp([result]))
        return self.builtin.ModuleOp(self.ir.Block(ops=[self.function]))

    def cse(self, module):
        self.run(module, "cse", verify=False)

    def fold(self, module):
        self.run(module, "canonicalize", verify=False)


class Xdsl:
    def __init__(self):
        from xdsl import builder, context
        from xdsl.dialects import arith, builtin, func
        from xdsl.transforms import canonicalize, common_subexpression_elimination

        self.builder, self.arith, self.builtin, self.func = builder, arith, builtin, func
        self.add, self.subtract, self.multiply = arith.AddiOp, arith.SubiOp, arith.MuliOp
        self.context = context.Context()
        for dialect in (arith.Arith, builtin.Builtin, func.Func):
            self.context.load_dialect(dialect)
        self.merger = common_subexpression_elimination.CommonSubexpressionElimination()
        self.folder = canonicalize.CanonicalizePass()

    def start(self):
        self.function = self.func.FuncOp("main", ([self.builtin.i32], [self.builtin.i32]))
        block = self.function.body.block
        insert = self.builder.Builder(self.builder.InsertPoint.at_end(block)).insert
        return block.args[0], lambda op: insert(op).results[0]

    def constant(self, number):
        return self.arith.ConstantOp(self.builtin.IntegerAttr(number, self.builtin.i32))

    def finish(self, result):
        self.function.body.block.add_op(self.func.ReturnOp(result))
        return self.builtin.ModuleOp([self.function])

    def verify(self, module):
        module.verify()

    def cse(self, module):
        self.merger.apply(self.context, module)

    def fold(self, module):
        self.folder.apply(self.context, module)


def program(tool, ops, from_constant=False):
    """A chain of steps of five ops: a constant, one product twice, a sum and a difference."""
    value, build = tool.start()
    if from_constant:
        value = build(tool.constant(3))
    for step in range(ops // 5):
        number = build(tool.constant(step + 2))
        total = build(tool.add(build(tool.multiply(value, number)), build(tool.multiply(value, number))))
        value = build(tool.subtract(total, value))
    return tool.finish(value)


def run_tasks(tool, ops):
    """The seconds that each task takes, and the ops that it leaves."""
    outcomes = {}

    def timed(task, work, module=None):
        gc.collect()
        start = time.process_time()
        made = work()
        # What a task puts off by pausing the collector still counts.
        gc.collect(0)
        outcomes[task] = time.process_time() - start, sum(1 for _ in (module or made).walk())
        return made

    module = timed("build", lambda: program(tool, ops))
    timed("verify", lambda: tool.verify(module), module)
    timed("clone", module.clone)
    timed("cse", lambda: tool.cse(module), module)
    module = program(tool, ops, from_constant=True)
    timed("fold", lambda: tool.fold(module), module)
    return outcomes


def measure(kind, ops):
    tool = kind()
    run_tasks(tool, 100)
    return run_tasks(tool, ops)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ops", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    settings = [(Stair, arguments.ops), (Xdsl, arguments.ops), (Stair, 10 * arguments.ops)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rounds = [[pool.apply(measure, setting) for setting in settings] for _ in range(arguments.rounds)]
    print(f"{'':8}{'Stair':>10}{'xDSL':>10}{'speed-up':>10}{'10 x ops':>10}{'growth':>8}{'ops left':>10}")
    holds = True
    for task in TASKS:
        (ours, left), (theirs, left_by_them), (large, _) = (
            min(it[task] for it in runs) for runs in zip(*rounds, strict=True)
        )
        if left != left_by_them:
            sys.exit(f"{task}: Stair leaves {left} ops, and xDSL {left_by_them}")
        print(f"{task:8}{ours:9.3f}s{theirs:9.3f}s{theirs / ours:10.1f}{large:9.3f}s{large / ours:8.1f}{left:10}")
        holds &= theirs / ours >= LEAST_SPEEDUP and large / ours <= MOST_GROWTH
    sys.exit(0 if holds else f"wanted a speed-up of at least {LEAST_SPEEDUP}, and growth of at most {MOST_GROWTH}")


if __name__ == "__main__":
    main()
