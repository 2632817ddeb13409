"""Where the values lie and how widely, so that lines in different units can share one model."""

import math
from dataclasses import dataclass

import numpy as np

from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.entries import Entries
from rankfill.solvers.regularised.side import Lines

_ENOUGH = 8  # Entries from which a line's spread can be told.
_FAR = 10.0  # A spread this many times above or below the usual one is in other units.
_RARE = 0.005  # Of the entries: so few in narrow lines are chance, as with a user who rates all 5.


@dataclass(frozen=True)
class Units:
    """Entries times `row_scales[i] * column_scales[j]`, where each line has a known centre.

    One side's scales are 1 and its centres 0. `variance` is what the centres leave.
    """

    entries: Entries
    row_scales: Floats
    column_scales: Floats
    row_centres: Floats
    column_centres: Floats
    variance: float


def common_units(rows: Lines, columns: Lines) -> Units:
    """Standardise the rows or the columns if they are in different units, and else neither."""
    by_row, by_column = _moments(rows), _moments(columns)
    if by_row.misfit() < by_column.misfit():
        (row_scales, row_centres, variance), width = by_row.standard(), len(columns.counts)
        column_scales, column_centres = np.ones(width), np.zeros(width)
    else:
        (column_scales, column_centres, variance), height = by_column.standard(), len(rows.counts)
        row_scales, row_centres = np.ones(height), np.zeros(height)
    entries = rows.entries
    if np.ptp(row_scales) or np.ptp(column_scales):
        entries = entries.scaled(row_scales, column_scales)
    else:
        row_scales, column_scales = np.ones_like(row_scales), np.ones_like(column_scales)
    return Units(entries, row_scales, column_scales, row_centres, column_centres, variance)


def single_precision_scale(entries: Entries) -> float:
    """A power of two that brings the values into the range of float32 passes; 1 if they are."""
    exponent = round(math.log2(entries.typical_size))
    return 1.0 if abs(exponent) <= 12 else 2.0 ** -max(exponent, -1000)


@dataclass(frozen=True)
class _Moments:
    counts: Floats
    means: Floats
    variances: Floats

    @property
    def known(self) -> Mask:
        """The lines that vary, and have entries enough to say by how much."""
        return (self.counts >= _ENOUGH) & (self.variances > 1e-24 * self.means**2)

    def pooled(self) -> tuple[float, float]:
        """The mean and variance of all the entries."""
        mean = np.average(self.means, weights=self.counts)
        variance = np.average(self.variances + (self.means - mean) ** 2, weights=self.counts)
        return float(mean), float(variance)

    def misfit(self) -> float:
        """Minus twice the log likelihood, and a charge, if each line has its own distribution."""
        logs = np.log(np.where(self.known, self.variances, self.pooled()[1] or 1.0))
        return float(self.counts @ logs + 4 * self.known.sum())

    def standard(self) -> tuple[Floats, Floats, float]:
        """Each line's scale and scaled centre, and the variance around those."""
        known, (mean, variance) = self.known, self.pooled()
        if known.any():
            usual = float(np.median(self.variances[known]))
            narrow = self.counts[known & (self.variances < usual / _FAR**2)].sum()
            wide = self.variances[known].max() > usual * _FAR**2
            if wide or narrow > _RARE * self.counts.sum():
                centres = np.where(self.counts > 0, self.means, np.median(self.means[known]))
                # Where the spread is not known, the size of the values must stand for it.
                level = np.median(np.abs(self.means[known])) + np.sqrt(usual)
                guesses = np.maximum(self.variances, usual * np.maximum(centres**2 / level**2, 1))
                scales = 1 / np.sqrt(np.where(known, self.variances, guesses))
                return scales, centres * scales, 1.0
        return np.ones(len(known)), np.full(len(known), mean), variance


def _moments(lines: Lines) -> _Moments:
    totals = np.maximum(lines.counts * lines.weights, 1e-300)
    for dtype in (np.float32, np.float64):
        ones = np.ones((lines.entries.shape[1], 1), dtype)
        rough = (lines.entries.times(ones)[:, 0] / totals).astype(dtype)
        sums, squares = lines.entries.product_pass(rough[:, None], ones, ones, 1.0, None)
        means = rough + sums[:, 0] / totals
        variances = np.maximum(squares / totals - (sums[:, 0] / totals) ** 2, 0)
        # A line that looks constant in float32 may not be, but a rare one hardly matters.
        blurred = (lines.counts >= _ENOUGH) & (variances <= 1e-10 * means**2)
        if lines.counts[blurred].sum() <= _RARE * lines.counts.sum():
            break
    return _Moments(lines.counts, means, variances)
