"""Bringing entries to about unit size, as a whole or by row and column."""

import math

import numpy as np

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

_ROUNDS = 12
# A line that is zero but for rounding must not be blown up to the size of the rest.
_LEAST_SQUARE = 1e-16


def unit_of(entries: Entries) -> float:
    """A power of two near the values' size, so that dividing by it loses nothing."""
    return 2.0 ** max(round(math.log2(entries.typical_size)), -1000)


def equilibrating_factors(entries: Entries) -> tuple[Floats, Floats]:
    """Row and column factors after which every line's entries have a mean square near one.

    Rescaling keeps the rank, and makes a matrix with a few dominant lines incoherent.
    """
    columns = np.ones(entries.shape[1])
    for _ in range(_ROUNDS):
        rows = _inverse_squares(entries, columns)
        columns, previous = _inverse_squares(entries.T, rows), columns
        if np.ptp(np.log(columns / previous)) < 0.2:
            break
    return np.sqrt(rows), np.sqrt(columns)


def _inverse_squares(entries: Entries, column_weights: Floats) -> Floats:
    squares = entries.row_squares(column_weights) / np.maximum(entries.row_counts, 1)
    mean = float(squares.mean()) or 1.0
    return 1 / np.where(squares > _LEAST_SQUARE * mean, squares, mean)
