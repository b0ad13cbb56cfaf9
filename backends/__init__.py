"""Running a function, and generating source for it."""

from .api import emit, load
from .interpreter import meaning

__all__ = ["emit", "load", "meaning"]
