"""The exact fit of a table's well-filled lines, carried on to its thin ones."""

from dataclasses import replace

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.solvers import least_squares
from rankfill.solvers.thin import thick_part

_ROUNDS = 4


def from_thick_lines(entries: Entries, settings: Settings, least: float) -> Fit | None:
    """The fit of all the entries, if those in lines of `least` or more are exactly low-rank."""
    if not isinstance(entries, LocalEntries) or (thick := thick_part(entries, least)) is entries:
        return least_squares.exact_fit(entries, settings)
    if not thick.count or (core := least_squares.exact_fit(thick, settings)) is None:
        return None
    unit = entries.scaled(1 / entries.typical_size)
    right, columns = core.right, thick.column_counts >= core.rank
    for _ in range(_ROUNDS):
        left, rows = _solved(unit, right, columns)
        right, columns = _solved(unit.T, left, rows)
    start = replace(core, left=left, right=right)
    fit = least_squares.solve(entries, replace(settings, rank=core.rank, start=start))
    return fit if fit.converged else None


def _solved(entries: LocalEntries, right: Floats, fixed: Mask) -> tuple[Floats, Mask]:
    """Each row from its entries in the `fixed` columns, and the rows that have enough of those."""
    basis = orthonormal(right * fixed[:, None])
    counts = np.bincount(entries.rows, fixed[entries.columns], entries.shape[0])
    return entries.solve_rows(basis, column_weights=1.0 * fixed), counts >= basis.shape[1]
