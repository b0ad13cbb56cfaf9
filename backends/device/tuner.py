"""Times a few schedules of a kernel on its device, and remembers the best by the kernel's config id."""

from __future__ import annotations

import json
import math
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from ...dialects.kernel import FusedOp
from ...dialects.kernel.graph import Graph, bound, shape_of
from ...ir import DiagnosticError, TensorType, Value, element_type, numpy_dtype
from .codegen.kernel import config_id, generate
from .codegen.schedule import Processor, Schedule, choose, with_tile
from .launching import Launch, compile_all, elements_per_batch_item
from .runtime import Device, DeviceError

_ROUNDS = 5
_MAX_BATCH, _MAX_SAMPLE_ELEMENTS = 1 << 14, 1 << 22
_PRODUCT_TILES = {"cpu": ((4, 16), (6, 16), (8, 8), (12, 8), (3, 32), (6, 32)), "gpu": ((2, 2), (4, 4), (8, 4), (8, 8))}
_PLAIN_TILES = {"cpu": ((1, 8), (1, 16), (1, 64), (4, 16)), "gpu": ((1, 2), (2, 1), (4, 1))}
_FORMAT = "stair tuning 1"


def default_path() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stair" / "tuning.json"


def candidates(graph: Graph, processor: Processor) -> list[Schedule]:
    """The usual choice first. A tile that the kernel states is kept."""
    usual = choose(graph, processor)
    if usual.style == "rows" and processor.kind == "cpu":
        others = [evolve(usual, lanes=lanes) for lanes in (4, 8, 16)]
    elif usual.style == "rows":
        others = [evolve(usual, group=group) for group in (32, 64, 128, 256) if group <= processor.max_group]
    else:
        tiles = (_PRODUCT_TILES if graph.product else _PLAIN_TILES)[processor.kind] if graph.kernel.tile is None else ()
        others = [with_tile(usual, rows, columns, processor) for rows, columns in tiles]
    return list(dict.fromkeys([usual, *others]))


def _sample_batch(op: FusedOp) -> int:
    """A batch that is long enough to time, and whose tensors stay small."""
    return max(1, min(_MAX_BATCH, _MAX_SAMPLE_ELEMENTS // elements_per_batch_item(op)))


class Tuner:
    def __init__(self, device: Device, processor: Processor, path: Path) -> None:
        self._device, self._processor, self._path = device, processor, path
        self._known = self._read()

    def schedule(self, graph: Graph) -> Schedule:
        options = {str(schedule): schedule for schedule in candidates(graph, self._processor)}
        key = f"{self._device.name} / {self._device.spelling.name} {self._processor.kind} / {config_id(graph)}"
        if len(options) > 1 and self._known.get(key) not in options:
            self._known = self._read() | {key: str(self._fastest(graph, list(options.values())))}
            self._write()
        return options.get(self._known.get(key, "")) or next(iter(options.values()))

    def _fastest(self, graph: Graph, schedules: list[Schedule]) -> Schedule:
        device, op = self._device, graph.kernel
        launches = compile_all(device, [(op, generate(graph, it, device.spelling)) for it in schedules])
        inputs = [self._sample(value, _sample_batch(op)) for value in op.inputs]
        # The rounds are interleaved, and the first includes the work that a driver puts off until a launch.
        times = np.array([[self._time(launch, inputs) for launch in launches] for _ in range(_ROUNDS + 1)])
        return schedules[int(times.min(axis=0).argmin())]

    def _sample(self, value: Value, batch: int) -> Any:
        ones = np.ones(bound(shape_of(value), batch), numpy_dtype(element_type(value.type)))
        return self._device.upload(ones) if isinstance(value.type, TensorType) else ones

    def _time(self, launch: Launch, inputs: list[Any]) -> float:
        start = time.perf_counter()
        try:
            launch(inputs)
            self._device.finish()
        except DeviceError:
            # A tile may need more registers than the device has.
            return math.inf
        return time.perf_counter() - start

    def _read(self) -> dict[str, str]:
        try:
            stored = json.loads(self._path.read_bytes() or b"null")
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise DiagnosticError(f"cannot read {self._path}: {error.strerror}") from None
        except (ValueError, RecursionError):
            stored = False
        if stored is None:
            return {}
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT or not isinstance(stored.get("best"), dict):
            raise DiagnosticError(f"{self._path} is not a file of tuning results; remove it, or name another")
        return {key: best for key, best in stored["best"].items() if isinstance(best, str)}

    def _write(self) -> None:
        draft = self._path.with_name(f".{self._path.name}.{os.getpid()}.tmp")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps({"format": _FORMAT, "best": self._known}, indent=1, sort_keys=True) + "\n")
            draft.replace(self._path)
        except OSError as error:
            raise DiagnosticError(f"cannot write {self._path}: {error.strerror}") from None
