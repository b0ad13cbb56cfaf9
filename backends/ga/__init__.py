"""Runs and emits functions of multivectors. Leading axes of the arrays are the batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...ir import Operation
from ..arguments import find_function
from . import interpreted


def load(module: Operation, name: str, backend: str, **options: Any) -> Callable[..., tuple[Any, ...]]:
    return interpreted.load(module, find_function(module, name), **options)
