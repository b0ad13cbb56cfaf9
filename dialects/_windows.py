"""The sizes of padded tensors and of sliding windows, for the verifiers that check them and the lowerings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


def padded_size(size: int, low: int, high: int, interior: int) -> int:
    return low + size + max(size - 1, 0) * interior + high


class Slide(NamedTuple):
    """How a window moves along one axis. `spacing` spreads the input's elements, and `dilation` the window's taps."""

    stride: int = 1
    padding: Sequence[int] = (0, 0)
    dilation: int = 1
    spacing: int = 1

    def reach(self, taps: int) -> int:
        return padded_size(taps, 0, 0, self.dilation - 1)

    def steps(self, length: int, taps: int) -> int:
        """How many places the window takes."""
        low, high = self.padding
        padded, reach = padded_size(length, low, high, self.spacing - 1), self.reach(taps)
        return (padded - reach) // self.stride + 1 if padded >= max(reach, 1) else 0
