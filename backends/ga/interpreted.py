"""Runs a function of multivectors on the interpreter, for a whole batch at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...dialects import ga
from ...dialects.func import FuncOp
from ...dialects.ga.types import width_of
from ...ir import Builder, FunctionType, Operation, f32, f64
from .. import interpreter
from .batches import batch_of


def _with_floats_as_multivectors(function: FuncOp) -> FuncOp:
    """A copy beside the function. The interpreter gives a float a batch only if it comes out of a multivector."""
    copy = Builder.before(function).insert(function.clone())
    copy.sym_name = f"{function.sym_name} for a batch"
    entry = copy.entry
    for argument in (argument for argument in entry.arguments if argument.type in (f32, f64)):
        scalar, users = argument.type, argument.users
        argument.type = ga.MultivectorType("2d", "1", scalar)
        cast = entry.insert(ga.CastOp(argument, scalar), entry.first_op)
        for user in users:
            user.operands = [cast.result if operand is argument else operand for operand in user.operands]
    copy.function_type = FunctionType([argument.type for argument in entry.arguments], function.function_type.results)
    return copy


def load(module: Operation, function: FuncOp, **options: Any) -> Callable[..., tuple[Any, ...]]:
    run = interpreter.load(module, _with_floats_as_multivectors(function).sym_name, **options)
    types = function.function_type.results
    last_axes = [(width_of(type),) if isinstance(type, ga.MultivectorType) else () for type in types]

    def call(*arguments: Any) -> tuple[Any, ...]:
        shape, arrays = batch_of(function, arguments)
        results = zip(run(*arrays), last_axes, strict=True)
        return tuple(np.array(np.broadcast_to(result, shape + last)) for result, last in results)

    return call
