"""The pass `to-dataflow`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...costmodel.streaming import Work, total_work
from ...dialects.builtin import ModuleOp
from ...dialects.cost import AssumedOp, UncountedOp, WorkOp
from ...dialects.dataflow.hardware import ops_in
from ...dialects.dataflow.kinds import OPERATIONS
from ...dialects.func import CallOp, FuncOp
from ...ir import Operation, Symbols
from ...ir.symbols import symbol_name
from ...ir.trivia import FileInfo
from ..pipeline import find_pass
from ..to_linalg.driver import to_linalg
from ..to_linalg.rules import rules_for
from ..to_linalg.sizes import is_dynamic
from .counting import Counted, count, entry_points
from .findings import Assumed, Contraction, Scalar, Settings, Skipped, Streamed, prepare
from .places import place, some
from .problems import workload_op
from .shapes import bind_sizes

_LOWERED = ("dataflow", "cost")
_MOST = 2**63 - 1


class Namer:
    """Gives out the names of a module's new symbols."""

    def __init__(self, module: Operation) -> None:
        self._taken = {symbol_name(op) for op in ops_in(module) if op.dialect in _LOWERED}
        self._numbers: Counter[str] = Counter()

    def fresh(self, stem: str, numbered: bool = False) -> str:
        name = stem
        while numbered or name in self._taken:
            self._numbers[stem] += 1
            name, numbered = f"{stem}{'_' * stem[-1:].isdigit()}{self._numbers[stem]}", False
        self._taken.add(name)
        return name

    def after(self, op: Operation, stem: str) -> str:
        """The name that was typed for the op or its result, or else the stem and a number."""
        typed = symbol_name(op) or (op.results[0].name if op.results else None)
        return self.fresh(typed) if typed and typed[0].isalpha() else self.fresh(stem, numbered=True)


def _runs(op: Operation, runs: int, *figures: int) -> int | None:
    """The attribute `count`, which is left out where it is one."""
    if max((runs, *figures)) > _MOST:
        raise op.error(f"is too large to cost: one of its counts is above the limit of {_MOST:.1e}")
    return None if runs == 1 else runs


def _work_op(source: Operation, name: str, work: Work, runs: int) -> WorkOp:
    operations = [(kind, work.operations[kind]) for kind in OPERATIONS if work.operations.get(kind)]
    times = _runs(source, runs, work.reads, work.writes, work.bytes or 0, *work.operations.values())
    return WorkOp(name, operations, work.reads, work.writes, times, work.bytes, location=source.location)


def _lowered(found: list[Counted], names: Namer) -> Iterator[Operation]:
    assumptions: dict[str, list[Operation]] = {}
    for op, finding, runs in found:
        match finding:
            case Contraction(workload, reads_output, stem, times):
                name = names.after(op, stem or ("conv" if workload.kind == "convolution" else "matmul"))
                options = {"count": _runs(op, runs * times), "read_initial_output": reads_output}
                yield workload_op(name, workload, **options, location=op.location)
            case Streamed(work, stem, times) if work:
                yield _work_op(op, names.after(op, stem or op.name.rpartition(".")[2]), work, runs * times)
            case Skipped(reason, what, times):
                yield UncountedOp(what or op.name, reason, _runs(op, runs * times), location=op.location)
            case Assumed(text):
                assumptions.setdefault(text, []).append(op)
    scalars = [(op, finding.work, runs) for op, finding, runs in found if isinstance(finding, Scalar)]
    if work := total_work((work, runs) for _, work, runs in scalars):
        owner = scalars[0][0]
        yield _work_op(owner.parent_op or owner, names.fresh("scalars"), work, 1)
    for text, ops in assumptions.items():
        places = some(map(place, ops))
        yield AssumedOp(f"{text} ({places})" if places else text, location=ops[0].location)


def _inline(module: Operation, function: str | None) -> None:
    """A function that is no longer called must pass neither for an entry point nor for one that was left out."""
    entries, symbols = entry_points(module, function), Symbols()
    for call in (op for op in module.walk() if isinstance(op, CallOp)):
        if isinstance(callee := symbols.find(call, call.callee), FuncOp):
            callee.sym_visibility = "private"
    for entry in entries:
        entry.sym_visibility = "public"
    find_pass("inline")(module)


def _passes_dynamic_sizes(op: Operation) -> bool:
    return isinstance(op, CallOp) and any(map(is_dynamic, op.operand_types))


def _to_static_linalg(module: Operation, settings: Settings) -> None:
    if any(map(rules_for, {op.dialect for op in module.walk()})):
        to_linalg(module, sizes=settings.sizes)
        return
    if any(map(_passes_dynamic_sizes, module.walk())):
        _inline(module, settings.function)
    bind_sizes(entry_points(module, settings.function), settings.sizes)


def lower(module: Operation, settings: Settings) -> bool:
    if not isinstance(module, ModuleOp):
        raise module.error("is not a module, and only a module can be costed")
    settings = prepare(module, settings)
    _to_static_linalg(module, settings)
    if settings.fuse:
        _inline(module, settings.function)
        find_pass("fuse")(module)
    program = [op for op in ops_in(module) if op.dialect not in _LOWERED]
    if not program:
        return False
    lowered = list(_lowered(count(module, program, settings.function), Namer(module)))
    for op in program:
        for inner in op.walk():
            inner.operands = ()
    for op in program:
        op.erase()
    for op in lowered:
        module.block.append(op)
    module.file = FileInfo(implicit_module=module.file is None or module.file.implicit_module)
    return True


def to_dataflow(module: Operation, *, function: str | None = None, sizes: str = "") -> bool:
    """Replace a program by its workloads and its other work, each with how often it runs."""
    return lower(module, Settings(function=function, sizes=sizes))
