"""Lowers ops in order, so that static shapes and constant sizes flow from the inputs to every op."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence

from ...dialects import arith, linalg, tensor
from ...dialects.func import CallOp, FuncOp, ReturnOp
from ...ir import Builder, FunctionType, Operation, TensorType, Type, Value
from ...ir.collector import collector_paused
from ...ir.nesting import Steps, run_nested
from ...ir.trivia import Comments
from .emit import CannotLower, Tensor
from .functions import Functions, argument_names, size_constant
from .rules import Results, Rule, Rules, Site, rules_for
from .sizes import Sizes, is_dynamic


def to_linalg(module: Operation, *, sizes: str = "") -> bool:
    """Lower StableHLO and Paddle ops to linalg on tensors; `sizes` binds dynamic sizes, as in "batch=8"."""
    bindings, front_ends = Sizes(sizes), _front_ends(module.walk())
    changes = [rules.prepare(module) for rules in front_ends]
    if front_ends:
        with collector_paused():
            changes.append(_Lowering(list(module.walk()), front_ends, bindings).run(module))
    bindings.check_all_used()
    return any(changes)


def _front_ends(ops: Iterable[Operation]) -> list[Rules]:
    return list(dict.fromkeys(filter(None, (rules_for(op.dialect) for op in ops))))


def _is_trusted(op: Operation) -> bool:
    return (rules := rules_for(op.dialect)) is None or rules.trusts_types


def _types(values: Iterable[Value | None]) -> tuple[Type | None, ...]:
    return tuple(value and value.type for value in values)


class _Lowering:
    def __init__(self, ops: Sequence[Operation], front_ends: Sequence[Rules], sizes: Sizes) -> None:
        self.sizes = sizes
        self.front_ends = front_ends
        values = (value for op in ops if rules_for(op.dialect) for value in op.operands + op.results)
        self.has_dynamic_sizes = any(map(is_dynamic, _types(values)))
        # A size that may be wrong is treated as one that is not known.
        self.has_dynamic_sizes |= not all(rules.trusts_types for rules in front_ends)
        self.functions = Functions(ops, self.has_dynamic_sizes)
        self.started: set[FuncOp] = set()
        self.running: set[FuncOp] = set()
        # The operand types of each op as they were, before one of them became static.
        self.declared: dict[Operation, tuple[Type | None, ...]] = {}
        # Emitted ops that are to go if nothing comes to use them.
        self.disposable: list[Operation] = []
        self.changed = False

    def run(self, module: Operation) -> bool:
        for function in self.functions.defined if self.has_dynamic_sizes else ():
            if function not in self.functions.called:
                run_nested(self._function(function, self._bound_inputs(function)))
        run_nested(self._ops(_children(module)))
        for op in reversed(self.disposable):
            if op.parent is not None and not any(result.is_used for result in op.results):
                _erase_keeping_comments(op)
        return self.changed

    def _bound_inputs(self, function: FuncOp) -> list[Type]:
        named = {key: name for rules in self.front_ends for key, name in rules.size_names(function).items()}
        types = []
        for argument in function.entry.arguments:
            type = argument.type
            if isinstance(type, TensorType):
                own = {axis: name for (at, axis), name in named.items() if at == argument.index}
                type = self.sizes.bind(argument_names(argument), type, argument.location, own)
            types.append(type)
        return types

    def _note_types(self, value: Value) -> None:
        for user in value.users:
            self.declared.setdefault(user, _types(user.operands))

    def _retype(self, value: Value, type: Type) -> None:
        if value.type != type:
            self._note_types(value)
            value.type, self.changed = type, True

    def _function(self, function: FuncOp, inputs: Sequence[Type]) -> Steps:
        self.started.add(function)
        self.running.add(function)
        for argument, type in zip(function.entry.arguments, inputs, strict=True):
            self._retype(argument, type)
        *_, last = blocks = function.body.blocks
        leaving = last.last_op if len(blocks) == 1 and isinstance(last.last_op, ReturnOp) else None
        if not self.has_dynamic_sizes or leaving is None:
            yield self._ops(_children(function))
            function.function_type = FunctionType(inputs, function.function_type.results)
        else:
            yield self._ops(last.ops[:-1])
            function.function_type = FunctionType(inputs, leaving.operand_types)
        self.running.remove(function)

    def _ops(self, ops: Sequence[Operation]) -> Steps:
        for op in ops:
            if op.parent is None:
                continue
            if (rules := rules_for(op.dialect)) is not None:
                if (rule := rules.by_name.get(op.name)) is None:
                    self._keep_whole(op)
                else:
                    yield self._apply(rule, op)
            elif isinstance(op, FuncOp):
                if op.body.blocks and op not in self.started:
                    yield self._function(op, op.function_type.inputs)
            elif self.has_dynamic_sizes and isinstance(op, CallOp) and (callee := self.functions.callee(op, op.callee)):
                yield self._call(op, callee)
            else:
                self._keep(op)
                if op.regions:
                    yield self._ops(_children(op))

    def _call(self, call: CallOp, callee: FuncOp) -> Steps:
        if callee in self.running:
            raise call.error("is recursive, so the dynamic sizes of this program cannot be bound")
        version = self.functions.version(callee, call)
        if version not in self.started:
            self._pass_sizes(call.operands, version.entry.arguments, version.entry.ops[0])
            yield self._function(version, call.operand_types)
        call.callee = version.sym_name
        for result, type in zip(call.results, version.function_type.results, strict=True):
            self._retype(result, type)
        if isinstance(leaving := version.entry.last_op, ReturnOp):
            self._pass_sizes(leaving.operands, call.results, call)

    def _pass_sizes(self, given: Sequence[Value], received: Sequence[Value], before: Operation) -> None:
        """Constants that may be sizes cross into and out of a call."""
        for source, target in zip(given, received, strict=True):
            if (constant := size_constant(source)) is not None:
                self.disposable.append(size := Builder.before(before).insert(arith.ConstantOp(constant)))
                target.replace_uses(size.result)

    def _keep(self, op: Operation) -> None:
        """An op that stays gets operands of the types that it was written for."""
        if (declared := self.declared.pop(op, None)) is not None and _is_trusted(op):
            builder = Builder.before(op)
            pairs = zip(op.operands, declared, strict=True)
            op.operands = [
                it if it is None or it.type == type else builder(tensor.CastOp(it, type)) for it, type in pairs
            ]

    def _keep_whole(self, op: Operation) -> None:
        for inner in op.walk():
            self._keep(inner)

    def _apply(self, rule: Rule, op: Operation) -> Steps:
        site = Site(
            op, Builder.before(op), self.sizes, self.functions.scalar_function, self._retype, self.disposable.append
        )
        previous = op.previous
        try:
            if op in self.declared and not op.regions:
                op.verify()
            results = rule(site, op)
            while isinstance(results, Generator):
                try:
                    nested = next(results)
                except StopIteration as finished:
                    results = finished.value
                else:
                    yield self._ops(nested)
            values = _values(op, results)
        except CannotLower:
            for emitted in reversed(_between(previous, op)):
                emitted.erase()
            self._keep_whole(op)
        except ValueError as error:
            raise op.error(str(error)) from None
        else:
            self._replace(op, values, _between(previous, op))

    def _replace(self, op: Operation, values: Sequence[Value | None], emitted: Sequence[Operation]) -> None:
        # Work whose result the program never used is still its work.
        is_dead = not any(result.is_used for result in op.results)
        self.disposable += [] if is_dead else [it for it in emitted if it.dialect in ("arith", "linalg", "tensor")]
        for old, new in zip(op.results, values, strict=True):
            if new is not None:
                if new.type != old.type:
                    self._note_types(old)
                old.replace_uses(new)
                if new.op in emitted:
                    _pass_name(old, new, emitted)
        if op.comments is not None and (heirs := emitted or list(filter(None, [op.next]))):
            heirs[0].comments = Comments(op.comments.before) + heirs[0].comments
            heirs[-1].comments = (heirs[-1].comments or Comments()) + Comments(after=op.comments.after)
        op.erase()
        self.changed = True


def _children(op: Operation) -> list[Operation]:
    return [child for region in op.regions for block in region.blocks for child in block.ops]


def _pass_name(old: Value, new: Value, emitted: Sequence[Operation]) -> None:
    """Where a reduction's result is reshaped or rounded afterwards, it gets a name too, by which reports know it."""
    new.name = new.name or old.name
    for op in emitted if old.name and old.name[0].isalpha() else ():
        if isinstance(op, linalg.GenericOp) and op is not new.op and "reduction" in op.iterators:
            op.results[0].name = op.results[0].name or f"{old.name}.acc"


def _values(op: Operation, results: Results) -> list[Value | None]:
    items = [results] if isinstance(results, Tensor) else results
    values = [item.typed_value if isinstance(item, Tensor) else item for item in items]
    for old, new in zip(op.results, values, strict=True):
        if new is None and old.is_used:
            raise CannotLower
        if new is not None and _is_trusted(op) and not _refines(new.type, old.type):
            raise ValueError(f"gives {new.type} here, and is declared to give {old.type}")
    return values


def _refines(exact: Type, declared: Type) -> bool:
    if not (isinstance(exact, TensorType) and isinstance(declared, TensorType)) or declared.shape is None:
        return True
    if exact.shape is None or exact.rank != declared.rank or exact.element != declared.element:
        return False
    return all(size in (None, found) for size, found in zip(declared.dims, exact.dims, strict=True))


def _between(previous: Operation | None, op: Operation) -> list[Operation]:
    found: list[Operation] = []
    while (earlier := (found[-1] if found else op).previous) is not previous and earlier is not None:
        found.append(earlier)
    return found[::-1]


def _erase_keeping_comments(op: Operation) -> None:
    if op.comments is not None and op.next is not None:
        op.next.comments = op.comments + op.next.comments
    op.erase()
