"""The plain form in which a table is blended, and the way back from it.

There the values have unit size and lean upward, so that neither their unit nor their sign can
matter, and a table that is fitted as an array has no empty lines.
"""

from dataclasses import dataclass, replace

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.uncertainty import Uncertainty
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern
from rankfill.validation.calibration import with_cell_spreads

# A table is fitted as an array if it is small, or if it is well filled and not too large.
_SMALL = 100_000
_LARGEST = 1_200_000
_LEAST_DENSITY = 0.15


@dataclass(frozen=True)
class Frame:
    """`entries` are the given ones over `unit`, in the `rows` and `columns` that are marked."""

    entries: LocalEntries
    unit: float
    rows: Mask
    columns: Mask
    dense: bool

    @classmethod
    def of(cls, entries: LocalEntries, may_be_dense: bool) -> "Frame":
        """The frame of these entries."""
        rows, columns = entries.row_counts > 0, entries.column_counts > 0
        if len(rows) == len(columns):  # Mirrored cells must stay mirrored.
            rows = columns = rows | columns
        cells = int(rows.sum()) * int(columns.sum())
        dense = may_be_dense and cells <= min(max(_SMALL, entries.count / _LEAST_DENSITY), _LARGEST)
        dense &= len(rows) * len(columns) <= 4 * max(cells, _SMALL)
        pattern = entries.pattern
        if not dense:
            rows, columns = np.ones_like(rows), np.ones_like(columns)
        elif cells < len(rows) * len(columns):
            starts = np.r_[0, pattern.starts[1:][rows]]
            shape = int(rows.sum()), int(columns.sum())
            pattern = Pattern(shape, starts, (np.cumsum(columns) - 1)[pattern.columns])
        values = entries.values / np.float64(entries.typical_size)
        centred = values - values.mean()
        sign = -1.0 if centred * centred @ centred < 0 else 1.0
        entries_in_frame = LocalEntries(pattern, sign * values, entries.weights)
        return cls(entries_in_frame, sign * entries.typical_size, rows, columns, dense)

    def inward(self, fit: Fit | None) -> Fit | None:
        """An earlier fit, in the frame."""
        if fit is None:
            return None
        return replace(fit, left=fit.left[self.rows] / self.unit, right=fit.right[self.columns])

    def outward(self, fit: Fit, uncertainty: Uncertainty) -> Fit:
        """The fit of the given entries. An empty line gets the mean of the others."""
        left, right = (
            _spread_out(factor, kept, factor.mean(axis=0))
            for factor, kept in ((self.unit * fit.left, self.rows), (fit.right, self.columns))
        )
        if not (self.rows.all() and self.columns.all()):
            uncertainty = self._with_empty_lines(uncertainty, fit.left @ fit.right.T)
        return replace(fit, left=left, right=right, uncertainty=uncertainty.times(self.unit))

    def _with_empty_lines(self, uncertainty: Uncertainty, table: Floats) -> Uncertainty:
        """A cell of an empty row is as unsure as the other rows differ in its column."""
        by_column = _spread_out(table.var(axis=0), self.columns, table.var())
        by_row = _spread_out(table.var(axis=1), self.rows, table.var())
        variances = np.where(self.rows[:, None], by_row[:, None], by_column)
        variances += uncertainty.expected_error**2
        spreads = np.log(variances / uncertainty.standard_variance) / 2
        own = 0.0 if uncertainty.cell_spreads is None else uncertainty.cell_spreads
        spreads[np.ix_(self.rows, self.columns)] = own + uncertainty.row_spreads[:, None]
        return with_cell_spreads(uncertainty, spreads)


def _spread_out(values: Floats, kept: Mask, others: Floats | float) -> Floats:
    result = np.empty((len(kept), *values.shape[1:]))
    result[kept], result[~kept] = values, others
    return result
