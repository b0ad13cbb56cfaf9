"""The search for the best mapping. docs/mapper.md gives the map space and the argument for the bound."""

from .goal import OBJECTIVES, Objective
from .search import SearchResult, search

__all__ = ["OBJECTIVES", "Objective", "SearchResult", "search"]
