"""Telling when a noisy fit is done but for the drift of a few thin lines.

A line with barely as many entries as the rank fits their noise with huge coordinates, and may
never settle. Among ample entries that changes next to nothing else, and no dearer route helps.
"""

import math
from functools import cached_property

import numpy as np

from rankfill.core.freedom import used_freedom
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

_AMPLE = 8  # Entries a degree of freedom.
# Fitting the noise lowers the loss by its variance for each degree of freedom. A sweep that gains
# this share of that moves the entries by a hundredth of their statistical error.
_NO_GAIN = 1e-4


class Drift:
    """Watches the loss of the sweeps whose steps have stopped shrinking quickly."""

    def __init__(self, entries: Entries, rank: int, tolerance: float | None) -> None:
        self.entries, self.rank, self.tolerance = entries, rank, tolerance
        self.loss = math.inf

    @cached_property
    def _used(self) -> float:
        return used_freedom(self.entries, self.rank) / self.entries.count

    @cached_property
    def _is_possible(self) -> bool:
        counts = np.r_[self.entries.row_counts, self.entries.column_counts]
        return self._used <= 1 / _AMPLE and bool(np.any((counts > 0) & (counts < 2 * self.rank)))

    def is_all_that_is_left(self, left: Floats, right: Floats, lengths: list[float]) -> bool:
        """Whether the sweep that gave these factors, the last of `lengths`, gained nothing."""
        entries, slow = self.entries, len(lengths) > 1 and lengths[-1] > lengths[-2] / 4
        if not ((slow or self.loss < math.inf) and self._is_possible):
            return False
        before, self.loss = self.loss, entries.loss(left, right)
        allowed = _NO_GAIN * self._used * self.loss
        if self.tolerance is not None:
            allowed = min(allowed, entries.count * (self.tolerance * entries.typical_size) ** 2)
        return abs(before - self.loss) < allowed
