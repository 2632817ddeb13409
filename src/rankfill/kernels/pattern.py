"""Which cells are observed, by row, and the counting sorts that put entries in that order."""

import weakref
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.compile import frozen, kernel
from rankfill.kernels.threads import run_rows, run_tasks, thread_count

_LEAST_PART = 100_000
_NONE = frozen((), np.int32)


class Pattern:
    """Row i holds the ascending, distinct `columns[starts[i]:starts[i + 1]]`. Immutable."""

    def __init__(self, shape: tuple[int, int], starts: Integers, columns: Integers) -> None:
        self.shape = shape
        self.starts = frozen(starts, np.int32)
        self.columns = frozen(columns, np.int32)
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
        counts = np.zeros(self.shape[1], np.int32)
        _count_keys(self.columns, counts)
        return frozen(counts, np.int64)

    @cached_property
    def rows(self) -> Integers:
        """Each cell's row."""
        return frozen(np.repeat(np.arange(self.shape[0], dtype=np.int32), self.row_counts))

    @property
    def T(self) -> "Pattern":
        """The transposed pattern."""
        return self._transposed() or self.transpose(self.columns.view(np.float32))[0]

    def subset(self, keep: Mask) -> "Pattern":
        """The cells that `keep` marks."""
        kept = np.zeros(len(keep) + 1, np.int32)
        np.cumsum(keep, out=kept[1:])
        return Pattern(self.shape, kept[self.starts], self.columns[keep])

    def hashed(self, row_keys: Integers, column_keys: Integers, share: float) -> Mask:
        """The cells that `Entries.split` holds out."""
        marked, bound = np.empty(len(self.columns), bool), int((1 - share) * (2**32 - 1))

        def task(first: int, last: int) -> None:
            cells = slice(self.starts[first], self.starts[last])
            hashes = np.repeat(row_keys[first:last], np.diff(self.starts[first : last + 1]))
            hashes *= column_keys.take(self.columns[cells])
            np.greater(hashes, bound, out=marked[cells])

        run_rows(task, self.starts, 30, 30)  # Overstated, so that each task's arrays stay small.
        return marked

    def transpose(self, values: Floats) -> tuple["Pattern", Floats]:
        """The transposed pattern, and one number a cell in its order."""
        if len(values) != len(self.columns):
            raise ValueError("there must be one number for each cell")
        if (known := self._transposed()) is not None:
            return known, values.take(self._column_order)
        starts, rows, moved = _bucket(self.columns, self.shape[1], _NONE, self.starts, values)
        pattern = Pattern((self.shape[1], self.shape[0]), starts, rows)
        self._transposed, pattern._transposed = lambda: pattern, weakref.ref(self)
        return pattern, moved

    @cached_property
    def _column_order(self) -> Integers:
        positions = np.arange(len(self.columns), dtype=np.intp)
        return _bucket(self.columns, self.shape[1], _NONE, self.starts, positions)[2]


def sort_entries(
    rows: Integers, columns: Integers, values: Floats, shape: tuple[int, int]
) -> tuple[Pattern, Floats, Integers | None]:
    """Copy entries, whose positions are in range, into order, and average repeated cells.

    The third result counts each cell's repeats, and is None if there are none.
    """
    rows, columns = frozen(rows, np.int32), frozen(columns, np.int32)
    if _ascending(rows, columns):
        starts = rows.searchsorted(np.arange(shape[0] + 1, dtype=np.int32))
        return Pattern(shape, starts, columns.copy()), values.copy(), None
    starts, rows, values = _bucket(columns, shape[1], rows, _NONE, values)
    starts, columns, values = _bucket(frozen(rows), shape[0], _NONE, frozen(starts), values)
    new = np.ones(len(columns) + 1, bool)
    np.not_equal(columns[1:], columns[:-1], out=new[1:-1])
    new[starts] = True
    pattern = Pattern(shape, starts, columns)
    if new.all():
        return pattern, values, None
    edges = np.flatnonzero(new)
    counts, firsts = np.diff(edges), values[edges[:-1]].astype(np.float64)
    # Summing differences keeps equal replicates exact.
    excess = np.add.reduceat(values - np.repeat(firsts, counts), edges[:-1])
    return pattern.subset(new[:-1]), firsts + excess / counts, counts


def _bucket(
    keys: Integers, size: int, partners: Integers, starts: Integers, values: NDArray[Any]
) -> tuple[Integers, Integers, NDArray[Any]]:
    """Sort stably by key. Each entry's partner is listed, or is the run of `starts` it lies in."""
    count = len(keys)
    parts = max(1, min(thread_count(), count // max(_LEAST_PART, size)))
    spans = list(pairwise(count * part // parts for part in range(parts + 1)))
    counts = np.zeros((parts, size), np.int32)
    run_tasks([partial(_count_keys, keys[a:b], counts[k]) for k, (a, b) in enumerate(spans)])
    new_starts = np.zeros(size + 1, np.int32)
    np.cumsum(counts.sum(axis=0, dtype=np.int32), out=new_starts[1:])
    cursors = np.cumsum(counts, axis=0, dtype=np.int32) - counts + new_starts[:-1]
    bits = np.dtype(f"i{values.itemsize}")  # Moving bits serves every type of that size.
    new_partners, new_values = np.empty(count, np.int32), np.empty(count, values.dtype)
    fixed = keys, partners, starts, frozen(values).view(bits), new_partners, new_values.view(bits)
    run_tasks([partial(_place, a, b, cursors[k], *fixed) for k, (a, b) in enumerate(spans)])
    return new_starts, new_partners, new_values


@kernel
def _ascending(rows: Integers, columns: Integers) -> bool:
    for e in range(1, len(rows)):
        if rows[e] < rows[e - 1] or (rows[e] == rows[e - 1] and columns[e] <= columns[e - 1]):
            return False
    return True


@kernel
def _count_keys(keys: Integers, counts: Integers) -> None:
    for key in keys:
        counts[np.uint32(key)] += 1


@kernel
def _place(
    first: int,
    last: int,
    cursors: Integers,
    keys: Integers,
    partners: Integers,
    starts: Integers,
    values: Integers,
    new_partners: Integers,
    new_values: Integers,
) -> None:
    run = np.uint64(0)
    one = np.uint64(1)
    for e in range(np.uint64(first), np.uint64(last)):
        key = np.uint32(keys[e])
        place = np.uint32(cursors[key])
        cursors[key] += 1
        new_values[place] = values[e]
        if len(starts):
            while np.uint64(starts[run + one]) <= e:
                run += one
            new_partners[place] = run
        else:
            new_partners[place] = partners[e]
