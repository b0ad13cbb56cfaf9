"""Translates between `dataflow` ops and the cost model's objects."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import fields_dict

from ...costmodel import Architecture, CostModelError, Mapping, Options, Workload
from ...costmodel.architecture import level_from_dict
from ...costmodel.streaming import Work
from ...dialects.cost import WorkOp
from ...dialects.dataflow import ArchitectureOp, MappingOp, WorkloadOp
from ...dialects.dataflow.kinds import OPERANDS
from ...ir import AffineConstant, AffineDim, AffineMap, Operation, to_python


@contextmanager
def blaming(op: Operation, prefix: str = "", architecture: ArchitectureOp | None = None) -> Iterator[None]:
    """Reports the model's errors at this op, or at the part of it that they name."""
    try:
        yield
    except CostModelError as error:
        parts = op.loops if isinstance(op, MappingOp) else op.levels if isinstance(op, ArchitectureOp) else {}
        level = architecture.levels.get(error.level or "") if architecture else None
        notes = [level.location.diagnostic(f"{level.sym_name} is defined here")] if level else []
        raise parts.get(error.level or "", op).location.error(f"{prefix}{error}", *notes) from None


def read_architecture(op: ArchitectureOp) -> Architecture:
    levels = []
    with blaming(op):
        for name, level in op.levels.items():
            given = {key: to_python(value) for key, value in level.properties.items()}
            fields = {key: value for key, value in given.items() if key not in ("sym_name", "macs_per_operation")}
            levels.append(level_from_dict({"kind": level.name.partition(".")[2], "name": name, **fields}))
        return Architecture(levels)


def read_workload(op: WorkloadOp) -> Workload:
    with blaming(op):
        return Workload(op.sizes, **{operand: op.indices(operand) for operand in OPERANDS})


def read_work(op: WorkOp) -> Work:
    return Work(dict(op.operations), op.reads, op.writes, op.bytes)


def read_mapping(op: MappingOp) -> Mapping:
    with blaming(op):
        return Mapping({level: loops.trips for level, loops in op.loops.items()})


def read_options(workload: WorkloadOp, mapping: MappingOp | None) -> Options:
    given = {name: value for name in fields_dict(Options) if (value := getattr(mapping, name, None)) is not None}
    return Options(**{"read_initial_output": workload.read_initial_output, **given})


def workload_op(name: str, workload: Workload, **properties: Any) -> WorkloadOp:
    dims = {dim: AffineDim(at) for at, dim in enumerate(workload.sizes)}
    for operand, indices in workload.operands.items():
        sums = [sum((dims[dim] * factor for factor, dim in index.terms), AffineConstant(0)) for index in indices]
        properties[operand] = AffineMap(len(dims), sums)
    return WorkloadOp(name, workload.dims, **properties)
