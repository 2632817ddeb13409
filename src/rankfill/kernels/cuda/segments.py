"""Rows cut into short segments, so that a crowded row does not hold up its threads."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba import cuda

from rankfill.kernels.cuda.grid import gpu_kernel, upload
from rankfill.kernels.pattern import Pattern

LENGTH = 256
# The numbers that a pass holds on the device at once, beside the entries.
ROOM = 2**28

_known: "WeakKeyDictionary[Pattern, Segments]" = WeakKeyDictionary()


class Segments:
    """Segment s holds the entries `edges[s]` to `edges[s + 1]` of row `owners[s]`."""

    def __init__(self, pattern: Pattern) -> None:
        counts = np.maximum(-(-pattern.row_counts // LENGTH), 1)
        self._firsts = np.append(0, counts.cumsum())
        owners = np.repeat(np.arange(len(counts)), counts)
        edges = pattern.starts[owners] + LENGTH * (np.arange(len(owners)) - self._firsts[owners])
        self.edges = upload(np.append(edges, len(pattern.columns)), np.int32)
        self.owners, self.columns = upload(owners, np.int32), upload(pattern.columns, np.int32)
        self._starts = upload(self._firsts, np.int32)

    @classmethod
    def of(cls, pattern: Pattern) -> "Segments":
        """The segments on the device, which live as long as the pattern does."""
        if pattern not in _known:
            _known[pattern] = cls(pattern)
        return _known[pattern]

    def batches(self, size: int) -> Iterator[tuple[slice, Any, Any]]:
        """Rows that fit at `size` numbers a segment, their first segments, and those edges."""
        first, firsts = 0, self._firsts
        while first < len(firsts) - 1:
            last = max(
                int(firsts.searchsorted(firsts[first] + ROOM // size, "right")) - 1, first + 1
            )
            edges = self.edges[int(firsts[first]) : int(firsts[last]) + 1]
            yield slice(first, last), self._starts[first : last + 1], edges
            first = last


@gpu_kernel
def fold(starts: Any, parts: Any, sums: Any) -> None:
    """Add up each row's segments. Both arrays have a line for each quantity."""
    height = sums.shape[1]
    for item in range(cuda.grid(1), sums.size, cuda.gridsize(1)):
        line, row = item // height, item % height
        total = parts[line, starts[row] - starts[0]]
        for segment in range(starts[row] - starts[0] + 1, starts[row + 1] - starts[0]):
            total += parts[line, segment]
        sums[line, row] = total
