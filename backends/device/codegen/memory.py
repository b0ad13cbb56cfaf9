"""A kernel's parameters, and the loads and stores through them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from ....dialects.kernel import FusedOp
from ....dialects.kernel.graph import shape_of
from ....dialects.kernel.indices import MAX_SIZE, Index, Subscripts, Variable, flatten, variables_of
from ....ir import TensorType, Value, element_type, i1
from .code import Code, Term, hint_for
from .scalars import literal
from .spelling import HALVES

BATCH = Variable("batch", 0, MAX_SIZE)

Role = Literal["pointer", "image", "scalar", "offset", "row_stride", "plane_stride", "batch"]
_STRIDES: dict[str, tuple[Role, ...]] = {
    "strided2d": ("offset", "row_stride"),
    "strided3d": ("offset", "row_stride", "plane_stride"),
}


@frozen
class Parameter:
    """One parameter of the generated function.

    `argument` counts through the kernel's inputs and then its outputs; the batch has none. Offsets and strides are
    in elements, and `dense` is their value for a whole row-major tensor.
    """

    name: str
    type: str
    role: Role
    argument: int | None = None
    dense: int = 0


@frozen
class Lanes:
    """The lanes of a vector, which `variable` counts. Only the first `live` are stored."""

    variable: Variable
    live: int

    @staticmethod
    def of(width: int) -> Lanes:
        return Lanes(Variable("lane", 0, width - 1), width)

    @property
    def width(self) -> int:
        return self.variable.size

    def pick(self, subscripts: Subscripts, at: int) -> Subscripts:
        return tuple(subscript.substitute({self.variable: Index.of(at)}) for subscript in subscripts)


class Memory:
    def __init__(self, kernel: FusedOp, code: Code) -> None:
        self.kernel = kernel
        self.code = code
        self.names = {argument: code.fresh(hint_for(argument, "arg")) for argument in kernel.arguments}
        self.parameters = [parameter for at, it in enumerate(kernel.arguments) for parameter in self._declare(at, it)]
        if None in kernel.shape:
            self.parameters.append(Parameter(BATCH.name, "const int", "batch"))

    def _declare(self, at: int, argument: Value) -> list[Parameter]:
        spelling, name, kind = self.code.spelling, self.names[argument], self.kernel.kind_of(argument)
        if not isinstance(argument.type, TensorType):
            return [Parameter(name, f"const {spelling.value_type(argument.type)}", "scalar", at)]
        if kind == "image2d":
            return [Parameter(name, spelling.image, "image", at)]
        element = ("const " if at < len(self.kernel.inputs) else "") + spelling.stored_type(argument.type.element)
        *_, rows, columns = (size or 1 for size in (1, 1, *argument.type.dims))
        dense = {"offset": 0, "row_stride": columns, "plane_stride": rows * columns}
        strides = [Parameter(f"{name}_{role}", "const int", role, at, dense[role]) for role in _STRIDES.get(kind, ())]
        return [Parameter(name, spelling.pointer.format(element), "pointer", at), *strides]

    def _place(self, tensor: Value, subscripts: Subscripts) -> str:
        name, kind, shape, spell = self.names[tensor], self.kernel.kind_of(tensor), shape_of(tensor), self.code.index
        if kind == "buffer":
            return f"{name}[{spell(flatten(subscripts, shape))}]"
        outer = -2 if kind == "strided3d" else -1
        leading, column = spell(flatten(subscripts[:outer], shape[:outer])), spell(subscripts[-1])
        if kind == "image2d":
            return self.code.spelling.read_image.format(name, column, leading)
        plane = f"({leading}) * {name}_plane_stride + " if kind == "strided3d" else ""
        row = spell(subscripts[-2]) if kind == "strided3d" else leading
        return f"{name}[{name}_offset + {plane}({row}) * {name}_row_stride + {column}]"

    def _inside(self, tensor: Value, subscripts: Subscripts) -> list[str] | None:
        tests: list[str] = []
        for subscript, size in zip(subscripts, shape_of(tensor), strict=True):
            found = [] if size is None else self.code.within(subscript, size)
            if found is None:
                return None
            tests += found
        return tests

    def _vector_place(self, tensor: Value, subscripts: Subscripts, lanes: Lanes) -> str | None:
        """Where the lanes lie side by side, if they do and none of them can leave the tensor alone."""
        type, kind, shape = element_type(tensor.type), self.kernel.kind_of(tensor), shape_of(tensor)
        varying = [(it, size) for it, size in zip(subscripts, shape, strict=True) if lanes.variable in it.variables]
        if type in (*HALVES, i1) or kind == "image2d" or any(size and not it.is_within(size) for it, size in varying):
            return None
        if kind != "buffer" and lanes.variable in variables_of(subscripts[:-1]):
            return None
        if flatten(subscripts, shape).stride(lanes.variable) != 1:
            return None
        constness = "const " if tensor in self.kernel.arguments[: len(self.kernel.inputs)] else ""
        vector = f"loose_{self.code.spelling.value_type(type, lanes.width)}"
        return f"*(__global {constness}{vector}*)&{self._place(tensor, lanes.pick(subscripts, 0))}"

    def element(self, tensor: Value, subscripts: Subscripts, conditions: Sequence[str] = ()) -> Term:
        """An expression for one element, which is zero outside the tensor or unless the conditions hold."""
        type, tests = element_type(tensor.type), self._inside(tensor, subscripts)
        zero = literal(0, type, self.code.spelling)
        if tests is None or 0 in shape_of(tensor):
            return zero
        place = self._place(tensor, subscripts)
        read = f"from_{type}({place})" if type in HALVES else f"({place} != 0)" if type == i1 else place
        tests = [*conditions, *tests]
        cast = self.code.spelling.value_type(type)
        return Term(f"({cast})({' && '.join(tests)} ? {read} : {zero.text})" if tests else read, type)

    def load(self, tensor: Value, subscripts: Subscripts, lanes: Lanes | None) -> Term:
        type, hint = element_type(tensor.type), f"{self.names[tensor].rstrip('_0123456789')}_at"
        if lanes is None or lanes.variable not in variables_of(subscripts):
            return self.code.term(type, 1, self.element(tensor, subscripts).text, hint)
        place = self._vector_place(tensor, subscripts, lanes)
        tests = self._inside(tensor, lanes.pick(subscripts, 0))
        if place is None or tests is None:
            each = [self.element(tensor, lanes.pick(subscripts, min(at, lanes.live - 1))) for at in range(lanes.width)]
            return self.code.vector(each, hint)
        zeros = f"({self.code.spelling.value_type(type, lanes.width)})(0)"
        return self.code.term(type, lanes.width, f"{' && '.join(tests)} ? {place} : {zeros}" if tests else place, hint)

    def store(self, tensor: Value, subscripts: Subscripts, value: Term, conditions: Sequence[str]) -> None:
        text = f"to_{value.type}({value.text})" if value.type in HALVES else value.text
        self._guarded(f"{self._place(tensor, subscripts)} = {text}", conditions)

    def store_vector(
        self, tensor: Value, subscripts: Subscripts, value: Term, conditions: Sequence[str], lanes: Lanes
    ) -> bool:
        """Stores all lanes at once, or says that it cannot."""
        place = self._vector_place(tensor, subscripts, lanes) if lanes.live == lanes.width else None
        if place is not None:
            spelling, text = self.code.spelling, self.code.widened(value, lanes.width).text
            type = spelling.value_type(value.type, lanes.width)
            self._guarded(spelling.vector_store.format(place=place, value=text, type=type), conditions)
        return place is not None

    def _guarded(self, statement: str, conditions: Sequence[str]) -> None:
        guard = f"if ({' && '.join(conditions)}) " if conditions else ""
        self.code.write(f"{guard}{statement};")
