"""Tables that need no statistics: exactly low-rank, or row plus column effects and nothing else."""

import math
from dataclasses import replace

import numpy as np

from rankfill.core.conjugate import conjugate_gradients
from rankfill.core.fit import Fit, StopReason
from rankfill.core.scaling import in_own_unit
from rankfill.core.settings import Settings
from rankfill.core.svd import factor_svd, orthonormal
from rankfill.core.uncertainty import NORMAL_SCORES
from rankfill.inference.thick import from_thick_lines
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.thin import has_thin_lines
from rankfill.validation.calibration import LEAST_NOISE, uniform_uncertainty
from rankfill.validation.effects import fit_effects

# The most that an exact fit leaves of what means leave: in all, and in any one line.
_LEFT, _LEFT_IN_A_LINE = 1e-3, 3e-2
_ROUNDING = 1e-14
# A line that magnifies the errors of its entries this much is not fixed by them.
_MOST_GAIN = 1e4
_THIN = 1 / 3  # Of the usual number of entries in a line.
_MANY_SPARE, _LUCK = 30, 0.02


def exact_completion(entries: Entries, settings: Settings) -> Fit | None:
    """The exact fit with its error bars, or None if the entries have noise or leave it open."""
    usual = entries.count / max(map(np.count_nonzero, (entries.row_counts, entries.column_counts)))
    fit = from_thick_lines(entries, settings, _THIN * float(usual))
    # Effects have rank 2, but need half the entries that a general matrix of that rank does.
    if (fit is None or fit.rank <= 2) and (additive := _additive_fit(entries)) is not None:
        additive = replace(additive, rank=(fit or additive).rank)
        return _with_error_bars(entries, additive, exposure_power=0.0)
    if fit is None:
        return None
    if (confirmed := _confirmed(entries, fit)) is not None:
        return confirmed
    if not has_thin_lines(entries, 2 * fit.rank):
        return None
    fit = from_thick_lines(entries, settings, 2 * fit.rank)
    return fit and _confirmed(entries, fit)


def _confirmed(entries: Entries, fit: Fit) -> Fit | None:
    """A fit that reproduces held-out cells, with error bars, if it is exact in every line."""
    unit, size = in_own_unit(entries)
    left, right = fit.left / size, fit.right
    # The singular values of a smooth function fall on into the residual, and what was cut off
    # may be large in a few cells. So even magnified, the residual must stay under the least one.
    weakest = factor_svd(left, right).values[-1] / math.sqrt(math.prod(entries.shape))
    misfit = _misfit(unit, left, right)
    most = min(_MOST_GAIN, weakest / misfit) if misfit else _MOST_GAIN
    for side in (unit, left, right), (unit.T, right, left):
        if not _rows_are_explained(*side) or _greatest_gain(side[0], side[2]) > most:
            return None
    return _with_error_bars(entries, fit, exposure_power=0.5)


def _rows_are_explained(entries: Entries, left: Floats, right: Floats) -> bool:
    """A residual may be small only beside a large mean, or beside the lines in a larger unit."""
    row_ones, ones = (np.ones((side, 1)) for side in entries.shape)
    masses = entries.model_times(row_ones, ones, ones).clip(min=1e-300)
    means = entries.times(ones) / masses
    sizes, spreads = (masses * means**2)[:, 0], entries.row_losses(means, ones)
    losses = entries.row_losses(left, right)
    varied = spreads > LEAST_NOISE**2 * sizes + _ROUNDING**2 * spreads.mean()
    return bool(
        not _ROUNDING**2 * sizes.sum() < spreads.sum() < losses.sum() / _LEFT**2
        and (losses <= _LEFT_IN_A_LINE**2 * spreads)[varied].all()
    )


def _greatest_gain(entries: Entries, right: Floats) -> float:
    """How much a row with more entries than the rank can magnify their errors.

    A stray value, or a column unlike all others, is fitted by a component of its own. The residual
    vanishes and the other cells are reproduced, but that component is free wherever it is unseen.
    """
    (height, width), basis = entries.shape, right
    for _ in range(2):  # So that the columns' units do not count.
        lengths = np.linalg.norm(basis, axis=1, keepdims=True)
        basis = orthonormal(basis / (lengths + _ROUNDING * lengths.mean() + 1e-300))
    # Where the normal equations are singular, a push this large swamps the values.
    push = np.random.default_rng(0).standard_normal((height, basis.shape[1])) / _ROUNDING
    moves = entries.solve_rows(
        basis,
        (10 * _MOST_GAIN) ** -2,
        shift=push,
        row_weights=width / entries.row_counts.clip(min=1),
    )
    return math.sqrt(_ROUNDING * np.abs(moves[entries.row_counts > basis.shape[1]]).max(initial=0))


def _with_error_bars(entries: Entries, fit: Fit, exposure_power: float) -> Fit:
    error = max(2 * _misfit(entries, fit.left, fit.right), LEAST_NOISE * entries.typical_size)
    baseline = _misfit(entries, *fit_effects(entries, (1e-9, 1e-9), sweeps=1))
    uncertainty = uniform_uncertainty(entries.shape, error, NORMAL_SCORES, baseline)
    uncertainty = replace(uncertainty, exposure_power=exposure_power)
    return replace(fit, details={**fit.details, "exact": True}, uncertainty=uncertainty)


def _additive_fit(entries: Entries) -> Fit | None:
    """The row and column effects that reproduce the entries, if some entries are to spare."""
    lines = int(np.count_nonzero(entries.row_counts) + np.count_nonzero(entries.column_counts))
    if entries.count <= lines or _may_be_chance(entries, entries.count - lines + 1):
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


def _may_be_chance(entries: Entries, spare: int) -> bool:
    """Whether values that repeat, such as 0 and 1, could meet this many equations by luck."""
    if spare > _MANY_SPARE:
        return False
    counts = np.unique(entries.gathered().values, return_counts=True)[1]
    alike = counts @ (counts - 1) / (entries.count * (entries.count - 1))
    return bool(len(counts) > 1 and alike**spare > _LUCK)


def _misfit(entries: Entries, left: Floats, right: Floats) -> float:
    unit, size = in_own_unit(entries)
    return size * float(np.sqrt(unit.loss(left / size, right) / entries.count))
