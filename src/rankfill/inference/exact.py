"""Tables that need no statistics: exactly low-rank, or row plus column effects and nothing else."""

from dataclasses import replace

import numpy as np

from rankfill.core.conjugate import conjugate_gradients
from rankfill.core.fit import Fit, StopReason
from rankfill.core.scaling import in_own_unit
from rankfill.core.settings import Settings
from rankfill.core.uncertainty import NORMAL_SCORES
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares import exact_fit
from rankfill.validation.calibration import LEAST_NOISE, uniform_uncertainty
from rankfill.validation.effects import fit_effects

# The most that an exact fit leaves of what means leave.
_LEFT = 1e-3
_ROUNDING = 1e-14


def exact_completion(entries: Entries, settings: Settings) -> Fit | None:
    """The exact fit with its error bars, or None if the entries have noise."""
    fit = exact_fit(entries, settings)
    baseline = _misfit(entries, *fit_effects(entries, sweeps=1))
    varies = baseline > _ROUNDING * entries.typical_size
    if fit and varies and _misfit(entries, fit.left, fit.right) > _LEFT * baseline:
        fit = None  # The residual is small only beside a large mean.
    # Effects have rank 2, but need half the entries that a general matrix of that rank does.
    additive = _additive_fit(entries) if fit is None or fit.rank == 2 else None
    if (fit := additive or fit) is None:
        return None
    error = max(2 * _misfit(entries, fit.left, fit.right), LEAST_NOISE * entries.typical_size)
    uncertainty = uniform_uncertainty(entries.shape, error, NORMAL_SCORES, baseline)
    uncertainty = replace(uncertainty, exposure_power=0.0 if additive else 0.5)
    return replace(fit, details={**fit.details, "exact": True}, uncertainty=uncertainty)


def _additive_fit(entries: Entries) -> Fit | None:
    """The row and column effects that reproduce the entries, if some entries are to spare."""
    lines = np.count_nonzero(entries.row_counts) + np.count_nonzero(entries.column_counts)
    if entries.count <= lines:
        return None
    height, size = entries.shape[0], entries.typical_size
    unit = entries.scaled(1 / size)
    row_ones, column_ones = (np.ones((side, 1)) for side in entries.shape)

    def factors(effects: Floats) -> tuple[Floats, Floats]:
        left = np.column_stack([effects[:height], row_ones])
        return left, np.column_stack([column_ones, effects[height:]])

    def line_sums(effects: Floats) -> Floats:
        left, right = factors(effects)
        by_row = unit.model_times(left, right, column_ones)
        return np.r_[by_row, unit.T.model_times(right, left, row_ones)][:, 0]

    sums = np.r_[unit.times(column_ones), unit.T.times(row_ones)][:, 0]
    masses = line_sums(np.full(len(sums), 0.5))
    mean = sums.sum() / masses.sum()
    masses[masses == 0] = 1
    effects = np.full(len(sums), mean / 2)
    misfit = _misfit(unit, *factors(effects))
    fine = min(max(_LEFT * misfit, _ROUNDING), 1e-9)
    # A rough solve already shows whether there is more than effects.
    for accuracy, allowed in ((1e-3, 0.03), (1e-10, fine)):
        effects = effects + conjugate_gradients(
            line_sums,
            sums - line_sums(effects),
            lambda rest: rest / masses,
            tolerance=max(accuracy, _ROUNDING / (misfit or _ROUNDING)),
            limit=2000,
        )
        left, right = factors(effects)
        if not (misfit := _misfit(unit, left, right)) < allowed:
            return None
    notes = ("The table is exactly a row effect plus a column effect.",)
    return Fit(size * left, right, min(2, *entries.shape), StopReason.CONVERGED, notes=notes)


def _misfit(entries: Entries, left: Floats, right: Floats) -> float:
    unit, size = in_own_unit(entries)
    return size * float(np.sqrt(unit.loss(left / size, right) / entries.count))
