"""Intervals, variances and joint draws for the cells of a fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from rankfill.core.convergence import Factors
from rankfill.core.errors import InputError
from rankfill.core.fit import Fit, StopReason
from rankfill.core.settings import Settings
from rankfill.core.uncertainty import NORMAL_SCORES, Uncertainty
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.validation.calibration import cell_scales
from rankfill.validation.exposure import Exposure
from rankfill.validation.trials import fit_folds, plan_folds, trial_uncertainty


@dataclass(frozen=True)
class ErrorBars:
    """Of a fit that has an uncertainty. Keep it: what is costly is worked out once."""

    fit: Fit
    entries: Entries

    def interval(
        self, rows: Integers, columns: Integers, level: float = 0.9
    ) -> tuple[Floats, Floats]:
        """Bounds that hold a new measurement of each cell with probability `level`."""
        score = ndtri((1 + level) / 2)
        low, high = np.interp([-score, score], NORMAL_SCORES, uncertainty_of(self.fit).quantiles)
        estimates = predict(self.fit.left, self.fit.right, rows, columns)
        scales = self._scales(rows, columns)
        return estimates + low * scales, estimates + high * scales

    def deviations(self, rows: Integers, columns: Integers) -> Floats:
        """The RMS difference between the estimate and a new measurement of each cell."""
        return np.sqrt(uncertainty_of(self.fit).standard_variance) * self._scales(rows, columns)

    def sample(self, count: int, generator: np.random.Generator) -> Floats:
        """Joint draws (count, rows, columns) of a new measurement of every cell.

        Each cell is distributed as its intervals say. Cells move together as they do when the
        row's and the column's factors are drawn from their normal posteriors.
        """
        fit, shape = self.fit, self.entries.shape
        scales = self._scales(*np.indices(shape, np.int32).reshape(2, -1)).reshape(shape)
        # Each line is measured in its own errors, so that lines in any units move alike.
        logs = np.log(scales)
        by_row = np.exp(logs.mean(axis=1) - logs.mean())[:, None]
        by_column = np.exp(logs.mean(axis=0))[:, None]
        exposure = Exposure(fit.left / by_row, fit.right / by_column, self.entries, 1.0)
        rows, columns = exposure.posteriors
        deviations, estimate = np.sqrt(exposure.everywhere()), fit.left @ fit.right.T
        draws = np.empty((count, *shape))
        for draw in draws:
            scores = generator.standard_normal(shape)
            scores += rows.draw(generator) + columns.draw(generator).T
            errors = np.interp(scores / deviations, NORMAL_SCORES, uncertainty_of(fit).quantiles)
            draw[:] = estimate + scales * errors
        return draws

    @cached_property
    def _exposure(self) -> Exposure:
        return Exposure(self.fit.left, self.fit.right, self.entries, uncertainty_of(self.fit).noise)

    def _scales(self, rows: Integers, columns: Integers) -> Floats:
        return cell_scales(uncertainty_of(self.fit), self._exposure, rows, columns)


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
        # A run that lost its way says nothing of a fit that did not. One that converges from the
        # fit has reached the training entries' own optimum, and so forgotten the others.
        if fit.converged and trial.stop_reason is StopReason.ITERATION_LIMIT:
            guided = solve(training, replace(again, start=fit))
            trial = guided if guided.converged else trial
        return trial.left, trial.right

    gaps, folds = plan_folds(entries, settings.seed, settings.symmetric, most=5)
    return trial_uncertainty(entries, gaps, folds, fit_folds(refit, folds), (fit.left, fit.right))


def uncertainty_of(fit: Fit) -> Uncertainty:
    """The fit's uncertainty, or an error that says how to get one."""
    if fit.uncertainty is None:
        raise InputError('this fit has no error bars; complete the table with method "auto"')
    return fit.uncertainty
