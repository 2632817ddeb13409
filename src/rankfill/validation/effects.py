"""Row and column means: the baseline that every fit is measured against."""

import numpy as np

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries


def fit_effects(
    entries: Entries, ridges: tuple[float, float] = (0.5, 0.5), sweeps: int = 6
) -> tuple[Floats, Floats]:
    """Two factors of width 2 whose product is a mean plus a row effect plus a column effect.

    An effect is shrunk as if its row or column held more entries, all at the mean: `ridges`
    says how many, for rows and for columns.
    """
    row_ones, column_ones = (np.ones((size, 1)) for size in entries.shape)
    row_mass = entries.model_times(row_ones, column_ones, column_ones)
    column_mass = entries.T.model_times(column_ones, row_ones, row_ones)
    mean = entries.times(column_ones).sum() / row_mass.sum()
    row_ridge, column_ridge = np.multiply(ridges, row_mass.sum() / entries.count)
    row_effects = 0 * row_ones
    for _ in range(sweeps):
        sums = entries.T.residual_times(column_ones, mean + row_effects, row_ones)
        column_effects = sums / (column_mass + column_ridge)
        sums = entries.residual_times(row_ones, mean + column_effects, column_ones)
        row_effects = sums / (row_mass + row_ridge)
    return np.hstack([row_effects, row_ones]), np.hstack([column_ones, mean + column_effects])


def shrunken_effects(entries: Entries) -> tuple[Floats, Floats]:
    """`fit_effects`, with each side shrunk by as much as its effects look like noise."""
    left, right = fit_effects(entries, (0.1, 0.1), sweeps=3)
    sides = (left[:, 0], entries.row_counts), (right[:, 1], entries.column_counts)
    spare = entries.count - sum(int(np.count_nonzero(counts)) for _, counts in sides)
    noise = entries.loss(left, right) / max(spare, 1) + 1e-30
    ridges = []
    for effects, counts in sides:
        squares = counts @ (effects - np.average(effects, weights=counts)) ** 2
        variance = (squares - noise * (np.count_nonzero(counts) - 1)) / entries.count
        ridges.append(noise / max(float(variance), 0.01 * noise) + 1e-9)
    return fit_effects(entries, (ridges[0], ridges[1]), sweeps=4)
