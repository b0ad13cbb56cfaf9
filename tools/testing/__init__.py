"""Helpers for the tests of Stair's users. Strategies for hypothesis are in `stair.tools.testing.strategies`."""

from .assertions import assert_equivalent, assert_roundtrip
from .dialects import check_dialect

__all__ = ["assert_equivalent", "assert_roundtrip", "check_dialect"]
