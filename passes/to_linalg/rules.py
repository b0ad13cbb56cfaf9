"""What a front end gives the driver, and what the driver gives each rule."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

from ...dialects.func import FuncOp
from ...ir import Builder, Operation, Type, Value
from .emit import Scalar, Tensor, elementwise
from .sizes import Sizes

# One item for each result. None stands for a result that is not computed, and keeps the op in place if it is used.
Results = Tensor | Sequence[Tensor | Value | None]
# A rule for an op with regions may be a generator. It yields lists of ops, and resumes once those are lowered.
Nested = Generator[Sequence[Operation], None, Results]
Rule = Callable[["Site", Any], Results | Nested]
R = TypeVar("R", bound=Rule)
S = TypeVar("S", bound=Callable[..., Scalar])


class Site(NamedTuple):
    """Where an op is lowered. The types of its operands are static by now, though those of its results may not be."""

    op: Operation
    builder: Builder
    sizes: Sizes
    # A function on tensors of rank 0 as it was before lowering, for a rule that inlines it into a scalar body.
    scalar_function: Callable[[Operation, str], FuncOp | None]
    # Gives a block's argument a more exact type.
    retype: Callable[[Value, Type], None]
    # Has a pure op erased at the end, unless something still uses it.
    discard: Callable[[Operation], None]

    def tensor(self, value: Value) -> Tensor:
        """Raises `CannotLower` unless the value is a tensor of real numbers, of static shape."""
        return Tensor(self.builder, value)

    @property
    def operands(self) -> list[Tensor]:
        return [self.tensor(value) for value in self.op.operands]


class Rules:
    """A front end's rules by op name. `@RULES.of(AddOp, "other.name")` registers a function `(site, op) -> results`.

    `size_names(function)` may name the dynamic sizes of a function's arguments, by argument and axis.
    `prepare(module)` runs before anything is lowered, and tells whether it changed the module. Without `trusts_types`,
    the shapes that the rules work out replace those that the ops declare, even where the two disagree.
    """

    def __init__(
        self,
        size_names: Callable[[FuncOp], Mapping[tuple[int, int], str]] = lambda _: {},
        prepare: Callable[[Operation], bool] = lambda _: False,
        trusts_types: bool = True,
    ) -> None:
        self.by_name: dict[str, Rule] = {}
        self.on_scalars: dict[str, Callable[..., Scalar]] = {}
        self.size_names = size_names
        self.prepare = prepare
        self.trusts_types = trusts_types

    def of(self, *kinds: type[Operation] | str) -> Callable[[R], R]:
        def register(rule: R) -> R:
            self.by_name.update(dict.fromkeys(map(_op_name, kinds), rule))
            return rule

        return register

    def scalar(self, kind: type[Operation] | str) -> Callable[[S], S]:
        """Register an elementwise op as a function `(op, *scalars) -> scalar`. Its operands broadcast."""

        def register(function: S) -> S:
            self.on_scalars[_op_name(kind)] = function
            self.by_name[_op_name(kind)] = lambda site, op: elementwise(partial(function, op), *site.operands)
            return function

        return register

    def scalars(self, table: Mapping[Any, Callable[..., Scalar]]) -> None:
        """Register elementwise ops that have no properties, each as a function of scalars."""
        for kind, function in table.items():
            self.scalar(kind)(lambda _, *scalars, function=function: function(*scalars))


def _op_name(kind: type[Operation] | str) -> str:
    if isinstance(kind, str):
        return kind
    assert kind.definition is not None
    return kind.definition.name


@cache
def rules_for(dialect: str) -> Rules | None:
    """The rules of a front end, imported on first use. None for any other dialect."""
    name = f"{__package__}.frontends.{dialect}"
    is_front_end = dialect.isidentifier() and not dialect.startswith("_") and find_spec(name)
    return import_module(name).RULES if is_front_end else None
