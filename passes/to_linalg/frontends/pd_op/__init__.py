"""The rules for Paddle's ops. Each module adds its own to the table."""

from . import constants, control, elementwise, indexing, lists, movement, products, reductions, windows
from .table import RULES

__all__ = [
    "RULES",
    "constants",
    "control",
    "elementwise",
    "indexing",
    "lists",
    "movement",
    "products",
    "reductions",
    "windows",
]
