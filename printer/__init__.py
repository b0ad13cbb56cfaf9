"""IR to text."""

from .api import to_text
from .base import PrintHooks

__all__ = ["PrintHooks", "to_text"]
