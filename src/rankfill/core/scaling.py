"""Bringing entries to about unit size, as a whole or by row and column."""

import math

import numpy as np

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

_ROUNDS = 12
# A line that is zero but for rounding must not be blown up to the size of the rest.
_LEAST_SQUARE = 1e-20


def unit_of(entries: Entries) -> float:
    """A power of two near the values' size, so that dividing by it loses nothing."""
    return 2.0 ** max(round(math.log2(entries.typical_size)), -1000)


def in_own_unit(entries: Entries) -> tuple[Entries, float]:
    """The entries over a unit in which float32 can hold their squares, and that unit."""
    unit = unit_of(entries)
    return (entries, 1.0) if 2**-10 < unit < 2**10 else (entries.scaled(1 / unit), unit)


def equilibrating_factors(entries: Entries, quantile: float = 0.0) -> tuple[Floats, Floats]:
    """Row and column factors after which every line's entries have a mean square near one.

    Rescaling keeps the rank, and makes a matrix with a few dominant lines incoherent. The lines
    whose size is below the `quantile` all get one factor.
    """
    columns: Floats = np.ones(entries.shape[1])
    for _ in range(_ROUNDS):
        rows = _inverse_squares(entries, columns, quantile)
        columns, previous = _inverse_squares(entries.T, rows, quantile), columns
        if np.ptp(np.log(columns / previous)) < 0.2:
            break
    return np.sqrt(rows), np.sqrt(columns)


def _inverse_squares(entries: Entries, column_weights: Floats, quantile: float) -> Floats:
    squares = entries.row_squares(column_weights) / np.maximum(entries.row_counts, 1)
    real = squares > _LEAST_SQUARE * squares.mean()
    if not real.any():
        return np.ones(len(squares))
    ordered = np.sort(squares[real])
    floor = ordered[int(quantile * len(ordered))]
    return 1 / np.where(real, np.maximum(squares, floor), max(floor, ordered[len(ordered) // 2]))
