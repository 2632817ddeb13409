"""What a fit says about new rows. A row's result does not depend on the others in its batch."""

from dataclasses import dataclass, field, replace

import numpy as np

from rankfill.core.fit import Fit, StopReason
from rankfill.core.uncertainty import NORMAL_SCORES, mean_square
from rankfill.inference.extend.lookalikes import Lookalikes
from rankfill.inference.extend.normal import NormalRows
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.validation.calibration import uniform_uncertainty, with_cell_spreads


@dataclass(frozen=True)
class RowModel:
    """Models of rows whose columns are measured in `units`.

    With `lookalikes`, the normal model's estimate and their two are blended by `weights`. An error
    over the normal model's standard deviation has `quantiles`.
    """

    units: Floats
    normal: NormalRows
    rank: int
    lookalikes: Lookalikes | None = None
    weights: Floats = field(default_factory=lambda: np.ones(1))
    exact: bool = False
    quantiles: Floats = field(default_factory=NORMAL_SCORES.copy)

    def complete(self, entries: LocalEntries, intervals: bool = True) -> Fit:
        """The fit of new rows. With `intervals`, its uncertainty holds a number for each cell."""
        entries = entries.scaled(1.0, 1 / self.units)
        entries = entries if self.exact else self.normal.tamed(entries)
        if self.lookalikes is None:
            left, right = self.normal.solve(entries)
        else:
            left, right = (
                np.tensordot(self.weights, self.tables(entries), 1),
                np.eye(len(self.units)),
            )
        fit = Fit(left, self.units[:, None] * right, self.rank, StopReason.CONVERGED)
        if not intervals:
            return fit
        deviations, missing = self.normal.deviations(entries, None), ~as_table(entries)[1]
        size = self.units.max()
        deviations *= self.units / size
        square = np.mean(deviations[missing if missing.any() else ~missing] ** 2)
        baseline = np.mean((self.normal.variances + self.normal.noises) * (self.units / size) ** 2)
        error = np.sqrt(square * mean_square(self.quantiles))
        uncertainty = uniform_uncertainty(entries.shape, error, self.quantiles, np.sqrt(baseline))
        return replace(
            fit, uncertainty=with_cell_spreads(uncertainty, np.log(deviations)).times(size)
        )

    def tables(self, entries: LocalEntries) -> Floats:
        """Each model's estimate, (3, rows, columns), for entries in `units`."""
        assert self.lookalikes is not None
        left, right = self.normal.solve(entries)
        start = left @ right.T
        return np.array([start, *self.lookalikes.estimates(*as_table(entries), start)])


def as_table(entries: LocalEntries) -> tuple[Floats, Mask]:
    """The entries as a table with zeros in the gaps, and which cells are known."""
    table, known = np.zeros(entries.shape), np.zeros(entries.shape, bool)
    table[entries.rows, entries.columns], known[entries.rows, entries.columns] = (
        entries.values,
        True,
    )
    return table, known
