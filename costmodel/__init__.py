"""An analytical model of tensor accelerators, and a mapper that proves its answers."""

from .architecture import Architecture, Compute, Fanout, Level, Memory, level_from_dict
from .constraints import FactorConstraint, PerKind
from .errors import CostModelError, InvalidMappingError, NoValidMappingError
from .evaluation import Evaluation, LevelCost, MemoryCost, evaluate
from .mapper import OBJECTIVES, Objective, SearchResult, search
from .mapping import Loop, Mapping, Options
from .traffic import Link
from .workload import Index, Workload

__all__ = [
    "OBJECTIVES",
    "Architecture",
    "Compute",
    "CostModelError",
    "Evaluation",
    "FactorConstraint",
    "Fanout",
    "Index",
    "InvalidMappingError",
    "Level",
    "LevelCost",
    "Link",
    "Loop",
    "Mapping",
    "Memory",
    "MemoryCost",
    "NoValidMappingError",
    "Objective",
    "Options",
    "PerKind",
    "SearchResult",
    "Workload",
    "evaluate",
    "level_from_dict",
    "search",
]
