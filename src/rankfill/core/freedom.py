"""Counting a low-rank matrix's degrees of freedom against its entries."""

from bisect import bisect_left

import numpy as np

from rankfill.kernels.entries import Entries


def used_freedom(entries: Entries, rank: int) -> int:
    """How many of the entries a matrix of this rank can fit whatever their values.

    It is r(m + n - r), less what rows and columns with under r entries leave unused.
    """
    sides = (entries.row_counts, entries.column_counts)
    rank = min(rank, *(int(counts.max()) for counts in sides))
    return sum(int(np.minimum(counts, rank).sum()) for counts in sides) - rank * rank


def testable_rank(entries: Entries, most: int) -> int:
    """The largest rank, up to `most`, that leaves entries to spare for testing a fit."""
    ranks = range(1, min(most, *entries.shape) + 1)
    return bisect_left(ranks, True, key=lambda rank: used_freedom(entries, rank) >= entries.count)
