"""Accelerators, the workloads that run on them, and the mappings that say how."""

from .hardware import ArchitectureOp, ComputeOp, FanoutOp, LevelOp, MemoryOp
from .mapping import LoopsOp, MappingOp
from .workload import WorkloadOp

__all__ = ["ArchitectureOp", "ComputeOp", "FanoutOp", "LevelOp", "LoopsOp", "MappingOp", "MemoryOp", "WorkloadOp"]
