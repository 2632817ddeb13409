"""Intervals, variances and joint draws for the cells of a fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from rankfill.core.errors import InputError
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.core.uncertainty import NORMAL_SCORES, Uncertainty
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.validation.calibration import cell_scales
from rankfill.validation.exposure import posteriors
from rankfill.validation.trials import Factors, fit_folds, plan_folds, trial_uncertainty


def interval(
    fit: Fit, entries: Entries, rows: Integers, columns: Integers, level: float = 0.9
) -> tuple[Floats, Floats]:
    """Bounds that hold a new measurement of each cell with probability `level`."""
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.9, not {level!r}")
    score = ndtri((1 + level) / 2)
    low, high = np.interp([-score, score], NORMAL_SCORES, uncertainty_of(fit).quantiles)
    estimates = predict(fit.left, fit.right, rows, columns)
    scales = _scales(fit, entries, rows, columns)
    return estimates + low * scales, estimates + high * scales


def predictive_variance(fit: Fit, entries: Entries, rows: Integers, columns: Integers) -> Floats:
    """The mean squared difference between the estimate and a new measurement of each cell."""
    return uncertainty_of(fit).standard_variance * _scales(fit, entries, rows, columns) ** 2


def sample(fit: Fit, entries: Entries, count: int, generator: np.random.Generator) -> Floats:
    """Joint draws (count, rows, columns) of a new measurement of every cell.

    Each cell is distributed as its intervals say. Cells move together as they do when the row's
    and the column's factors are drawn from their normal posteriors.
    """
    uncertainty = uncertainty_of(fit)
    rows, columns = np.indices(entries.shape, np.int32).reshape(2, -1)
    scales = _scales(fit, entries, rows, columns).reshape(entries.shape)
    by_row, by_column = posteriors(fit.left, fit.right, entries, uncertainty.noise)
    row_roots, column_roots = _roots(by_row.covariances), _roots(by_column.covariances)
    deviations = np.sqrt(
        1 + by_row.variances(rows, columns) + by_column.variances(columns, rows)
    ).reshape(entries.shape)
    estimate = fit.left @ fit.right.T

    def shifts(roots: Floats) -> Floats:
        return np.einsum("nij,nj->ni", roots, generator.standard_normal(roots.shape[:2]))

    draws = np.empty((count, *entries.shape))
    for draw in draws:
        scores = generator.standard_normal(entries.shape)
        scores += shifts(row_roots) @ by_row.basis.T + by_column.basis @ shifts(column_roots).T
        errors = np.interp(scores / deviations, NORMAL_SCORES, uncertainty.quantiles)
        draw[:] = estimate + scales * errors
    return draws


def held_out_uncertainty(
    solve: Callable[[LocalEntries, Settings], Fit],
    entries: LocalEntries,
    settings: Settings,
    fit: Fit,
) -> Uncertainty:
    """The uncertainty of any method's `fit`, from the same method run again on folds."""
    # A start has seen the held-out entries, and the first run's time limit has passed.
    again = replace(settings, start=None, deadline=None, progress=None)

    def refit(training: LocalEntries) -> Factors:
        trial = solve(training, again)
        return trial.left, trial.right

    gaps, folds = plan_folds(entries, settings.seed, settings.symmetric, most=5)
    return trial_uncertainty(entries, gaps, folds, fit_folds(refit, folds), (fit.left, fit.right))


def uncertainty_of(fit: Fit) -> Uncertainty:
    """The fit's uncertainty, or an error that says how to get one."""
    if fit.uncertainty is None:
        raise InputError('this fit has no error bars; complete the table with method "auto"')
    return fit.uncertainty


def _scales(fit: Fit, entries: Entries, rows: Integers, columns: Integers) -> Floats:
    return cell_scales(uncertainty_of(fit), fit.left, fit.right, entries, rows, columns)


def _roots(covariances: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariances)
    return vectors * np.sqrt(values.clip(min=0))[:, None, :]
