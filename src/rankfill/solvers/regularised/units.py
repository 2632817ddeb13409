"""Where the values lie and how widely, so that lines in different units can share one model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankfill.core.scaling import equilibrating_factors, in_own_unit
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.regularised.model import Data
from rankfill.solvers.regularised.side import Lines

_ENOUGH = 8  # Entries from which a line's spread can be told.
_FAR = 10.0  # A spread this many times above or below the usual one is in other units.
_RARE = 0.005  # Of the entries: so few in narrow lines are chance, as with a user who rates all 5.


@dataclass(frozen=True)
class Units:
    """Entries times `row_scales[i] * column_scales[j]`, where each line has a known centre.

    One side's centres are 0. `variance` is what the centres leave.
    """

    data: Data
    row_scales: Floats
    column_scales: Floats
    row_centres: Floats
    column_centres: Floats
    variance: float

    def originals(self, cells: LocalEntries) -> Floats:
        """The factors that take these cells back to the table's own units."""
        return 1 / (self.row_scales[cells.rows] * self.column_scales[cells.columns])


def possible_units(entries: Entries) -> Iterator[Units]:
    """The entries with both sides standardised, with one, and as they are, as far as lines differ.

    Many zeros or a long tail also make lines differ in spread, so only a fit can tell.
    """
    entries, unit = in_own_unit(entries)
    for units in _standardisations(Data.of(entries)):
        yield replace(units, row_scales=units.row_scales / unit)


def _standardisations(whole: Data) -> Iterator[Units]:
    units = _one_sided(whole)
    if units.data is whole:
        yield units
        return
    if _one_sided(units.data).data is not units.data:
        rows, columns = equilibrating_factors(whole.rows.entries)
        both = _one_sided(_scaled(whole, rows, columns))
        rows, columns = rows * both.row_scales, columns * both.column_scales
        yield replace(both, row_scales=rows, column_scales=columns)
    yield units
    mean, variance = _moments(whole.columns).pooled()
    row_ones, ones = (np.ones(size) for size in whole.rows.entries.shape)
    yield Units(whole, row_ones, ones, 0 * row_ones, mean * ones, variance)


def _one_sided(data: Data) -> Units:
    """Standardise the side whose lines differ more, if they differ enough."""
    by_row, by_column = _moments(data.rows), _moments(data.columns)
    height, width = data.rows.entries.shape
    row_scales: Floats = np.ones(height)
    column_scales: Floats = np.ones(width)
    row_centres, column_centres = 0 * row_scales, 0 * column_scales
    if by_row.misfit() < by_column.misfit():
        row_scales, row_centres, variance = by_row.standard()
    else:
        column_scales, column_centres, variance = by_column.standard()
    if (row_scales != 1).any() or (column_scales != 1).any():
        data = _scaled(data, row_scales, column_scales)
    return Units(data, row_scales, column_scales, row_centres, column_centres, variance)


def _scaled(data: Data, rows: Floats, columns: Floats) -> Data:
    entries = data.rows.entries.scaled(rows, columns)
    return Data(replace(data.rows, entries=entries), replace(data.columns, entries=entries.T))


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
    """One pass, and more around the means found where those dwarf the spread."""
    totals = np.maximum(lines.counts * lines.weights, 1e-300)
    means: Floats = np.zeros(len(totals))
    for dtype, resolution in ((np.float32, 1e-3), (np.float32, 1e-10), (np.float64, 0)):
        ones: Floats = np.ones((lines.entries.shape[1], 1), dtype)
        rough = means.astype(ones.dtype)
        sums, squares = lines.entries.product_pass(rough[:, None], ones, ones, 1.0, None)
        means = rough + sums[:, 0] / totals
        variances = np.maximum(squares / totals - (sums[:, 0] / totals) ** 2, 0)
        # A line that looks constant may not be, but a rare one hardly matters.
        blurred = (lines.counts >= _ENOUGH) & (variances <= resolution * means**2)
        if lines.counts[blurred].sum() <= _RARE * lines.counts.sum():
            break
    return _Moments(lines.counts, means, variances)
