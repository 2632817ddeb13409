"""Row and column means: the baseline that every fit is measured against."""

import numpy as np

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries


def fit_effects(entries: Entries, ridge: float = 0.5, sweeps: int = 6) -> tuple[Floats, Floats]:
    """Two factors of width 2 whose product is a mean plus a row effect plus a column effect.

    An effect is shrunk as if its row or column held `ridge` more entries, all at the mean.
    """
    row_ones, column_ones = (np.ones((size, 1)) for size in entries.shape)
    row_mass = entries.model_times(row_ones, column_ones, column_ones)
    column_mass = entries.T.model_times(column_ones, row_ones, row_ones)
    mean = entries.times(column_ones).sum() / row_mass.sum()
    ridge *= row_mass.sum() / entries.count
    row_effects = 0 * row_ones
    for _ in range(sweeps):
        sums = entries.T.residual_times(column_ones, mean + row_effects, row_ones)
        column_effects = sums / (column_mass + ridge)
        sums = entries.residual_times(row_ones, mean + column_effects, column_ones)
        row_effects = sums / (row_mass + ridge)
    return np.hstack([row_effects, row_ones]), np.hstack([column_ones, mean + column_effects])
