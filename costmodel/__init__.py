"""An analytical model of tensor accelerators, and a mapper that proves its answers."""

from .architecture import Architecture, Compute, Fanout, Memory
from .errors import CostModelError, InvalidMappingError, NoValidMappingError
from .evaluation import Evaluation, evaluate
from .mapper.search import SearchResult, search
from .mapping import Mapping, Options
from .workload import Workload

__all__ = [
    "Architecture",
    "Compute",
    "CostModelError",
    "Evaluation",
    "Fanout",
    "InvalidMappingError",
    "Mapping",
    "Memory",
    "NoValidMappingError",
    "Options",
    "SearchResult",
    "Workload",
    "evaluate",
    "search",
]
