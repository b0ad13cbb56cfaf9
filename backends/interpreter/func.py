"""The meanings of `func`. A function as a value is its op."""

from __future__ import annotations

from typing import Any

from ...dialects.func import CallIndirectOp, CallOp, ConstantOp, FuncOp
from .engine.meanings import Call, Requests, State, direct, results_of
from .values.arrays import Fault


@direct(CallOp)
def _call(op: CallOp, *arguments: Any) -> Requests:
    state = yield State
    return results_of(op, (yield Call(state.symbols.resolve(op, op.callee, FuncOp), arguments)))


@direct(ConstantOp)
def _constant(op: ConstantOp) -> Requests:
    state = yield State
    return state.symbols.resolve(op, op.value, FuncOp)


@direct(CallIndirectOp)
def _call_indirect(op: CallIndirectOp, function: Any, *arguments: Any) -> Requests:
    if not isinstance(function, FuncOp):
        raise Fault(f"needs a function of the module, not {function!r:.40}")
    return results_of(op, (yield Call(function, arguments)))
