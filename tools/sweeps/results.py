"""The file of a sweep's results: one line of JSON for each point, appended as it comes."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from attrs import asdict, field, fields_dict, frozen, validators

from ...ir import Diagnostic, DiagnosticError

VERSION = 1
FIGURES = ("macs", "energy_pj", "cycles", "edp_pj_cycles")
_OPENING = '{"version": '
_TEXT, _DICTIONARY = validators.instance_of(str), validators.instance_of(dict)


def _has_figures(result: Result, _: object, totals: Any) -> None:
    if result.error is None:
        figures = [*(totals[name] for name in FIGURES), totals.get("area_um2") or 0]
        if not all(0 <= figure < 1e200 for figure in figures):
            raise ValueError("a figure is out of range")


@frozen
class Result:
    """A point has `totals`, or else an `error`."""

    key: str = field(validator=_TEXT)
    network: str = field(validator=_TEXT)
    architecture: str = field(validator=_TEXT)
    parameters: dict[str, Any] = field(validator=_DICTIONARY)
    options: dict[str, Any] = field(validator=_DICTIONARY)
    totals: dict[str, Any] = field(factory=dict, validator=[_DICTIONARY, _has_figures])
    optimal: bool = False
    uncounted: int = field(default=0, validator=validators.instance_of(int))
    assumptions: list[str] = field(
        factory=list, validator=validators.deep_iterable(_TEXT, validators.instance_of(list))
    )
    cpu_seconds: float = 0.0
    error: str | None = field(default=None, validator=validators.optional(_TEXT))

    def to_dict(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}


def _is_cut_short(error: json.JSONDecodeError) -> bool:
    """Whether a line starts as a result does, and its only fault is to end early, as an interrupted write leaves it."""
    line = error.doc
    ends_early = error.msg.startswith("Unterminated") or (error.msg != "Extra data" and "}" not in line[error.pos :])
    return ends_early and line[: len(_OPENING)] == _OPENING[: len(line)]


def _read_line(line: bytes) -> Result | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and _is_cut_short(error):
            return None
        record = None
    version = record.get("version") if isinstance(record, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"this result has version {version}, and this release of Stair reads up to {VERSION}")
    try:
        if isinstance(record, dict) and version == VERSION:
            return Result(**{key: value for key, value in record.items() if key in fields_dict(Result)})
    except (TypeError, KeyError, ValueError):
        pass
    raise ValueError("this is not a result of 'stair sweep'; name another file with --results")


def read_results(path: Path) -> dict[str, Result]:
    """By key. A later line replaces an earlier one, and one that was cut short is passed over."""
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise DiagnosticError(f"cannot read {path}: {error.strerror}") from error
    results = {}
    for number, line in enumerate(lines, 1):
        try:
            result = _read_line(line.strip())
        except ValueError as error:
            raise DiagnosticError([Diagnostic(str(error), str(path), number)]) from None
        if result is not None:
            results[result.key] = result
    return results


def latest(results: Iterable[Result]) -> list[Result]:
    """Without those that were run again under the same names, after a network or an architecture was edited."""
    return list({json.dumps([it.network, it.architecture, it.parameters, it.options]): it for it in results}.values())


def append_results(path: Path, *results: Result) -> None:
    """They are on the disk when this returns. Without any, it shows that the file can be written."""
    data = b"".join(json.dumps(result.to_dict()).encode() + b"\n" for result in results)
    try:
        with path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            file.write(data if file.read(1) in (b"", b"\n") else b"\n" + data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise DiagnosticError(f"cannot write {path}: {error.strerror}") from error
