"""Chooses the names of values. Those that were typed stay, and the others are numbered as Paddle numbers them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from ...dialects import pir
from ...ir import BlockArgument, Type, Value

_STEMS: dict[Type, str] = {pir.StackType(): "stack_", pir.InletType(): "inlet_", pir.OutletType(): "outlet_"}
_is_number = re.compile(r"(arg_?)?[0-9]+").fullmatch
is_valid_name = re.compile(r"[^\s,(){}]+").fullmatch


class Names:
    """Each value has its own name in the whole text, which MLIR's sibling regions and grouped results do not."""

    def __init__(self, values: Iterable[Value], aliases: dict[Value, str], argument_stem: str) -> None:
        self._argument_stem = argument_stem
        self._of = dict(aliases)
        self._taken = set(aliases.values())
        self._counts: Counter[str] = Counter()
        unaliased = [value for value in values if value not in aliases]
        for value in unaliased:
            if isinstance(value, BlockArgument) and value.keyword is not None:
                self.keep(value, pir.KEYWORD_PREFIX + value.keyword)
        typed = [value.name for value in unaliased if value not in self._of]
        keeps_numbers = None not in typed and len(set(typed)) == len(typed)
        for value in unaliased:
            name = value.name or ""
            is_free = value not in self._of and name not in self._taken
            if is_free and is_valid_name(name) and (keeps_numbers or not _is_number(name)):
                self.keep(value, name)

    def keep(self, value: Value, name: str) -> None:
        self._of[value] = name
        self._taken.add(name)

    def of(self, value: Value) -> str:
        """The name without its `%`."""
        if value not in self._of:
            stem = self._argument_stem if isinstance(value, BlockArgument) else _STEMS.get(value.type, "")
            while (name := f"{stem}{self._counts[stem]}") in self._taken:
                self._counts[stem] += 1
            self.keep(value, name)
        return self._of[value]
