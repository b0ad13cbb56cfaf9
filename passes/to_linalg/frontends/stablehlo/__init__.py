"""The rules for StableHLO. Each module adds its own to the table."""

from . import control, custom_calls, elementwise, indexing, movement, products, reductions
from .table import RULES

__all__ = ["RULES", "control", "custom_calls", "elementwise", "indexing", "movement", "products", "reductions"]
