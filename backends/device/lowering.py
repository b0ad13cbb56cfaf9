"""From a function to its kernels, and to their source."""

from __future__ import annotations

from attrs import evolve

from ...dialects.func import FuncOp
from ...dialects.kernel import FusedOp
from ...dialects.kernel.graph import Graph
from ...ir import Block, Constant, DiagnosticError, Operation, SymbolRefAttr, Symbols, Value, verify
from ...ir.diagnostics import counted
from ...ir.syntax import symbol_text
from ...ir.verifier import MAX_ERRORS
from ...passes.fusion.driver import fuse_with_reasons
from ...passes.fusion.survey import RESHAPES, is_elementwise
from ..arguments import find_function
from ..options import check_choice
from .codegen.kernel import Kernel, generate, source_of
from .codegen.schedule import Processor, choose
from .codegen.spelling import CUDA, SPELLINGS, Spelling
from .staging import stage

_NOT_FOR_THE_HOST = ("linalg", "stablehlo", "chlo", "pd_op")
_BATCH_SHOWN = 1024


def processor_for(spelling: Spelling, kind: str | None, own: Processor | None = None) -> Processor:
    """The processor to schedule for: a device's `own`, unless another kind is asked for."""
    own = own or Processor("gpu" if spelling is CUDA else "cpu")
    if kind not in (None, "gpu") and (kind != "cpu" or spelling is CUDA):
        choices = "only 'gpu'" if spelling is CUDA else "'cpu' or 'gpu'"
        raise DiagnosticError(f"the target '{spelling.name}' takes {choices} as its processor, not '{kind}'")
    return evolve(own, kind=kind or own.kind)


def _spelling(target: str) -> Spelling:
    check_choice("target", target, SPELLINGS)
    return SPELLINGS[target]


def _reachable(function: FuncOp) -> list[Operation]:
    """The ops of a function and of those that it may call."""
    symbols, functions, ops = Symbols(), [function], []
    for caller in functions:
        for op in caller.walk():
            ops.append(op)
            references = (it for it in op.properties.values() if isinstance(it, SymbolRefAttr))
            callees = (symbols.find(op, reference) for reference in references)
            functions += [it for it in callees if isinstance(it, FuncOp) and it not in functions]
    return ops


def _belongs_in_a_kernel(op: Operation) -> bool:
    """The host may move elements, but would compute on whole tensors far more slowly than the user expects."""
    is_outermost = op.parent_op is not None and op.parent_op.dialect != op.dialect
    return is_elementwise(op) or (op.dialect in _NOT_FOR_THE_HOST and is_outermost)


def kernels_of(module: Operation, name: str, processor: Processor) -> tuple[FuncOp, list[FusedOp]]:
    """Fuses and stages the module in place, and gives the function and all kernels that it may launch."""
    function = find_function(module, name)
    # Inlining removes private functions that nothing calls.
    function.sym_visibility = None if function.body.blocks else function.sym_visibility
    reasons = fuse_with_reasons(module)
    ops = _reachable(function)
    loose = [op for op in ops if _belongs_in_a_kernel(op)]
    if loose:
        sentences = (reasons.get(op, f"'{op.name}' is not lowered, so it is in no kernel") for op in loose[:MAX_ERRORS])
        advice = "; the backend 'interpreter' may run it"
        raise DiagnosticError(op.location.diagnostic(text + advice) for op, text in zip(loose, sentences, strict=False))
    for op in ops:
        if isinstance(op, FusedOp):
            stage(op, processor)
    return function, [op for op in _reachable(function) if isinstance(op, FusedOp)]


def build(kernel: FusedOp, target: str = "opencl", *, processor: str | None = None) -> Kernel:
    """The source of one `kernel.fused` op, with its name, arguments, build options, window and config id."""
    if not isinstance(kernel, FusedOp):
        given = f"'{kernel.name}'" if isinstance(kernel, Operation) else f"a {type(kernel).__name__}"
        raise DiagnosticError(f"build takes one 'kernel.fused' op, not {given}; emit() takes a module")
    verify(kernel)
    spelling, graph = _spelling(target), Graph(kernel)
    return generate(graph, choose(graph, processor_for(spelling, processor)), spelling)


def emit(module: Operation, name: str = "main", target: str = "opencl", *, processor: str | None = None) -> str:
    """The source of a function's kernels, after a comment that lists their launches. The module is changed."""
    spelling = _spelling(target)
    chosen = processor_for(spelling, processor)
    function, ops = kernels_of(module, name, chosen)
    kernels = [generate(graph, choose(graph, chosen), spelling) for graph in map(Graph, ops)]
    lines = [
        f"The kernels of {symbol_text(name)}, scheduled for a {chosen.kind.upper()}.",
        f"Build options: {' '.join(spelling.options)}",
        *_launches(function.entry, dict(zip(ops, kernels, strict=True))),
    ]
    return "".join(map(_comment, lines)) + "\n" + source_of(kernels, spelling)


def _comment(text: str) -> str:
    """A type or an op's name may hold a line break, which would end the comment, or a null, which ends the source."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return f"// {printable}".rstrip() + "\n"


def _launches(entry: Block, kernels: dict[FusedOp, Kernel]) -> list[str]:
    """Each launch with the tensors that it takes and gives."""
    names: dict[Value, str] = {value: f"argument{at}" for at, value in enumerate(entry.arguments)}
    for at, value in enumerate(entry.terminator.operands):
        names.setdefault(_memory_of(value), f"result{at}")

    def name(value: Value) -> str:
        source = _memory_of(value)
        stem = "constant" if source.op and Constant in source.op.traits else "value"
        return names.setdefault(source, f"{stem}{len(names)}")

    lines = []
    for op, kernel in kernels.items():
        groups = counted(kernel.window.groups(_BATCH_SHOWN), "group")
        groups += f" for a batch of {_BATCH_SHOWN}" if None in op.shape else ""
        place = "" if op.parent is entry or op.parent_op is None else f", inside '{op.parent_op.name}'"
        lines += ["", f"{kernel.name}: {groups}, of {kernel.window.group}{place}"]
        for word, values in (("reads ", op.inputs), ("writes", op.outputs)):
            lines += [f"  {word} {name(value)}: {value.type}" for value in values]
    return lines


def _memory_of(value: Value) -> Value:
    while isinstance(value.op, RESHAPES):
        value = value.op.operands[0]
    return value
