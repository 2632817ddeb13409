"""The first two steps of OptSpace: trimming, and the rescaled projection onto rank r."""

from typing import TypeVar

import numpy as np

from rankfill.core.svd import Svd, truncated_svd
from rankfill.kernels.entries import Entries

AnyEntries = TypeVar("AnyEntries", bound=Entries)


def trim(entries: AnyEntries) -> AnyEntries:
    """Zero the rows and columns that hold more than twice the mean number of entries."""
    rows, columns = (
        counts <= 2 * counts.mean() for counts in (entries.row_counts, entries.column_counts)
    )
    return entries if rows.all() and columns.all() else entries.scaled(rows * 1.0, columns * 1.0)


def project(
    entries: Entries, rank: int, seed: int = 0, *, tolerance: float = 1e-6, limit: int = 100
) -> Svd:
    """The best rank-r approximation of the zero-filled matrix, times mn / |E|."""
    dtype = np.float32 if tolerance >= 1e-3 else np.float64
    generator = np.random.default_rng(seed)
    svd = truncated_svd(entries, rank, generator, tolerance=tolerance, limit=limit, dtype=dtype)
    return svd._replace(values=svd.values * (entries.shape[0] * entries.shape[1] / entries.count))
