"""The option `sizes`, which gives the inputs' dynamic sizes their values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ...ir import DiagnosticError, Location, TensorType, Type, did_you_mean

_ENTRY = re.compile(r"%?([^=]+)=(\d{1,18}(?:x\d{1,18})*)", re.ASCII)
_BATCH = "batch"


def is_dynamic(type: Type | None) -> bool:
    return isinstance(type, TensorType) and not type.is_static


class Sizes:
    """Entries such as `x=8x128` (a whole input), `x.1=128` (one axis), `seq=128` (a named size) and `batch=8`."""

    def __init__(self, text: str) -> None:
        self._given: dict[str, tuple[int, ...]] = {}
        self._offered: set[str] = set()
        for entry in re.findall(r"[^\s,;]+", re.sub(r"\s*=\s*", "=", text)):
            if (found := _ENTRY.fullmatch(entry)) is None:
                raise DiagnosticError(f"'sizes' takes entries such as batch=8, x=8x128 or x.1=128, not '{entry}'")
            if found[1] in self._given:
                raise DiagnosticError(f"'sizes' gives '{found[1]}' twice")
            self._given[found[1]] = tuple(map(int, found[2].split("x")))

    def bind(
        self, names: Sequence[str], type: TensorType, location: Location, size_names: Mapping[int, str] | None = None
    ) -> TensorType:
        """The static type of an input that goes by any of these names. An entry that says more wins."""
        # One number is a whole shape only for a dynamic vector, since an input `w` may meet a width named `w`.
        is_vector = type.shape in (None, (None,))
        shaped = [it for it in names if is_vector or len(self._given.get(it, ())) != 1]
        self._offered.update(shaped)
        name = names[0]
        whole = next((self._given[it] for it in shaped if it in self._given), None)
        if whole is not None:
            declared = (None,) * len(whole) if type.shape is None else type.shape
            if len(whole) != len(declared) or any(
                it not in (None, size) for it, size in zip(declared, whole, strict=True)
            ):
                raise location.error(f"'sizes' gives {name} the shape {'x'.join(map(str, whole))}, and it is {type}")
            return TensorType(whole, type.element)
        if type.shape is None:
            raise location.error(f'{name} has no rank; give its shape, as in sizes="{name}=8x128"')
        shape, unbound = [], []
        for axis, size in enumerate(type.shape):
            shared = [*filter(None, [(size_names or {}).get(axis)]), *[_BATCH] * (axis == 0)]
            keys = [f"{it}.{axis}" for it in names] + shared
            shape.append(self._size(keys) if size is None else size)
            if shape[-1] is None:
                unbound.append((axis, (shared or keys)[0]))
        if unbound:
            axes = f"axis {unbound[0][0]}" if len(unbound) == 1 else f"axes {[axis for axis, _ in unbound]}"
            example = ",".join(dict.fromkeys(f"{key}=8" for _, key in unbound))
            advice = f'give sizes="{example}", or on the command line --sizes'
            raise location.error(f"nothing binds the dynamic size of {name}, {type}, at {axes}; {advice}")
        return TensorType(shape, type.element)

    def batch(self) -> int | None:
        """The entry `batch`, for a program whose types do not show one."""
        return self._size([_BATCH])

    def _size(self, keys: Sequence[str]) -> int | None:
        self._offered.update(keys)
        key = next((key for key in keys if key in self._given), None)
        if key is not None and len(self._given[key]) != 1:
            raise DiagnosticError(f"'sizes' needs one number for '{key}', which is one size")
        return None if key is None else self._given[key][0]

    def check_all_used(self) -> None:
        for key in (key for key in self._given if key not in self._offered):
            hint = did_you_mean(key, self._offered)
            raise DiagnosticError(f"'sizes' gives '{key}', and no input has a dynamic size of that name{hint}")
