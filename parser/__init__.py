"""Text to IR."""

from .api import parse, parse_file

__all__ = ["parse", "parse_file"]
