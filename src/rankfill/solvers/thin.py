"""Lines with few entries: leaving them out, and choosing among their equally good fits."""

import numpy as np

from rankfill.core.connectivity import degrees, only_rows
from rankfill.core.convergence import Factors
from rankfill.core.svd import basis_and_core
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries


def has_thin_lines(entries: Entries, least: float) -> bool:
    """Whether some row or column has entries, but fewer than `least`."""
    counts = degrees(entries)
    return bool(((counts > 0) & (counts < least)).any())


def thick_part(entries: Entries, least: float) -> Entries:
    """The entries in lines of `least` or more. Thin lines settle slowly, and mislead a search."""
    if not has_thin_lines(entries, least):
        return entries
    return entries.within(entries.row_counts >= least, entries.column_counts >= least)


def settled(entries: Entries, left: Floats, right: Floats) -> Factors:
    """The factors in float64, with each thin line the most ordinary one that fits its entries."""
    left, right = left.astype(np.float64), right.astype(np.float64)
    left = _settled_rows(entries, left, right)
    return left, _settled_rows(entries.T, right, left)


def _settled_rows(entries: Entries, left: Floats, right: Floats) -> Floats:
    thin = entries.row_counts < left.shape[1]
    if not thin.any() or thin.all():
        return left
    # In coordinates where the other rows have unit second moments, take the shortest solution.
    colouring = basis_and_core(left[~thin] / np.sqrt((~thin).sum()))[1]
    coloured = right @ colouring.T
    ridge = 1e-12 * float(np.median(np.square(coloured).sum(axis=1)))
    solved = only_rows(entries, thin).solve_rows(coloured, ridge)
    return np.where(thin[:, None], solved @ colouring, left)
