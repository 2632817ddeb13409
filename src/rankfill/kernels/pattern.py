"""Which cells are observed, by row."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankfill.kernels import sorting
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.compile import frozen, kernel
from rankfill.kernels.threads import run_ranges, run_rows

_MOST_KEPT_ORDER = 2**21  # For more cells, sorting again is as quick as following a permutation.
_STRIP_COST = 100  # Nanoseconds a cell, overstated so that a task's arrays stay in the cache.


class Pattern:
    """Row i holds the ascending, distinct `columns[starts[i]:starts[i + 1]]`. Immutable."""

    def __init__(self, shape: tuple[int, int], starts: Integers, columns: Integers) -> None:
        self.shape = shape
        self.starts = frozen(starts, np.int32)
        self.columns = frozen(columns, np.int32)
        self.spans = self.starts[:-1], self.starts[1:]  # Where the passes find each row.
        self._bands: dict[int, Pattern] = {}
        # A transpose links back weakly, so that memory is freed without the cycle collector.
        self._transposed: Callable[[], Pattern | None] = lambda: None

    def __reduce__(self) -> tuple[Any, ...]:
        return Pattern, (self.shape, self.starts, self.columns)

    @cached_property
    def row_counts(self) -> Integers:
        """The number of cells in each row."""
        return frozen(np.diff(self.starts), np.int64)

    @cached_property
    def column_counts(self) -> Integers:
        """The number of cells in each column."""
        if (transposed := self._transposed()) is not None:
            return transposed.row_counts
        return frozen(sorting.key_counts(self.columns, self.shape[1]), np.int64)

    @cached_property
    def rows(self) -> Integers:
        """Each cell's row."""
        return frozen(np.repeat(np.arange(self.shape[0], dtype=np.int32), self.row_counts))

    @property
    def T(self) -> "Pattern":
        """The transposed pattern."""
        return self._transposed() or self.transpose(self.columns.view(np.float32))[0]

    def search(self, rows: Integers, columns: Integers) -> Integers:
        """Where each cell is among the cells, or would be. Rows and columns broadcast."""
        rows, columns = np.broadcast_arrays(rows, columns)
        low, high = (ends[rows].astype(np.intp) for ends in self.spans)
        while (searching := low < high).any():
            middle = (low + high) // 2
            below = searching & (self.columns.take(middle, mode="clip") < columns)
            low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
        return low

    def find(self, rows: Integers, columns: Integers) -> Integers:
        """Each cell's position among the cells, or -1 where it is missing."""
        at = self.search(rows, columns)
        there = (at < self.starts[1:][rows]) & (self.columns.take(at, mode="clip") == columns)
        return np.where(there, at, -1)

    def in_bands(self, count: int) -> "Pattern":
        """For passes alone: row `k * height + i` is the part of row i in band k of the columns."""
        if count not in self._bands:
            height, width = self.shape
            edges = self.search(np.arange(height), np.arange(count + 1)[:, None] * width // count)
            starts = np.r_[0, np.diff(edges, axis=0).cumsum()]
            banded = Pattern((count * height, width), starts, self.columns)
            banded.spans = frozen(edges[:-1], np.int32), frozen(edges[1:], np.int32)
            self._bands[count] = banded
        return self._bands[count]

    def in_strips(self, task: Callable[[slice, slice], object]) -> None:
        """Call `task(rows, cells)` on strips of rows, so that NumPy makes no large temporary."""
        run_rows(
            lambda first, last: task(slice(first, last), slice(*self.starts[[first, last]])),
            self.starts,
            _STRIP_COST if len(self.columns) > _MOST_KEPT_ORDER else 2,
            1,
        )

    def subset(self, keep: Mask) -> "Pattern":
        """The cells that `keep` marks."""
        if 2 * np.count_nonzero(keep) < len(keep):
            starts = np.flatnonzero(keep).searchsorted(self.starts)
        else:  # Listing the rarer mark is quicker, and takes less memory.
            starts = self.starts - np.flatnonzero(~keep).searchsorted(self.starts)
        return Pattern(self.shape, starts, self.kept(self.columns, keep, starts))

    def kept(self, numbers: NDArray[Any], keep: Mask, starts: Integers) -> NDArray[Any]:
        """`numbers[keep]` on all threads, given the `starts` of that subset."""
        result = np.empty(starts[-1], numbers.dtype)

        def copy(rows: slice, cells: slice) -> None:
            result[starts[rows.start] : starts[rows.stop]] = numbers[cells][keep[cells]]

        self.in_strips(copy)
        return result

    def hashed(self, row_keys: Integers, column_keys: Integers, share: float) -> Mask:
        """The cells that `Entries.split` holds out."""
        marked, bound = np.empty(len(self.columns), bool), int((1 - share) * (2**32 - 1))

        def mark(rows: slice, cells: slice) -> None:
            hashes = row_keys[rows].repeat(self.row_counts[rows])
            hashes *= column_keys.take(self.columns[cells])
            np.greater(hashes, bound, out=marked[cells])

        self.in_strips(mark)
        return marked

    def transpose(self, values: Floats) -> tuple["Pattern", Floats]:
        """The transposed pattern, and one number a cell in its order."""
        if len(values) != len(self.columns):
            raise ValueError("there must be one number for each cell")
        known = self._transposed()
        if known is not None and len(values) <= _MOST_KEPT_ORDER:
            return known, values.take(self._column_order)
        starts, rows, moved, _ = sorting.transposed(
            self.starts, self.columns, values, self.shape[1]
        )
        if known is not None:
            return known, moved
        pattern = Pattern((self.shape[1], self.shape[0]), starts, rows)
        self._transposed, pattern._transposed = lambda: pattern, weakref.ref(self)
        return pattern, moved

    @cached_property
    def _column_order(self) -> Integers:
        positions = np.arange(len(self.columns), dtype=np.float64)
        moved = sorting.transposed(self.starts, self.columns, positions, self.shape[1]).values
        return moved.astype(np.intp)


def sort_entries(
    rows: Integers, columns: Integers, values: Floats, shape: tuple[int, int]
) -> tuple[Pattern, Floats, Integers | None]:
    """Copy entries, whose positions are in range, into order, and average repeated cells.

    The third result counts each cell's repeats, and is None if there are none.
    """
    rows, columns = frozen(rows, np.int32), frozen(columns, np.int32)
    if _ascending(rows, columns):
        starts: Integers = rows.searchsorted(np.arange(shape[0] + 1, dtype=np.int32))
        return Pattern(shape, starts, columns.copy()), values.copy(), None
    starts, columns, values, repeats = sorting.by_key(rows, columns, values, shape)
    if not len(repeats):
        return Pattern(shape, starts, columns), values, None
    counts = np.empty(len(values), np.int32)
    run_ranges(lambda first, last: counts[first:last].fill(1), len(counts), 1)
    np.add.at(counts, repeats, np.int32(1))
    return Pattern(shape, starts, columns), values, counts


@kernel
def _ascending(rows: Integers, columns: Integers) -> bool:
    for e in range(1, len(rows)):
        if rows[e] < rows[e - 1] or (rows[e] == rows[e - 1] and columns[e] <= columns[e - 1]):
            return False
    return True
