"""Writes the text of Paddle's PIR."""

from .operations import write

__all__ = ["write"]
