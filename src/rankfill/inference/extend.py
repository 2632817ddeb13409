"""New rows or columns, completed from a fit without refitting it.

The fitted rows give a normal distribution of rows. A new row is its mean given that row's own
entries, so it does not depend on the other rows of its batch.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from rankfill.core.fit import Fit, StopReason
from rankfill.core.svd import factor_svd
from rankfill.core.uncertainty import NORMAL_SCORES, mean_square
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import sort_entries
from rankfill.kernels.products import predict
from rankfill.validation.calibration import LEAST_NOISE, uniform_uncertainty
from rankfill.validation.exposure import RowPosterior
from rankfill.validation.spread import error_quantiles

_WIDTH = 96
_TRIAL_ENTRIES = 40_000
_TRIAL_GROUPS = 5
# A row's scale is learned from its entries as if it had this many more of the usual scale.
_SCALE_PRIOR = 5.0


def extend(
    fit: Fit,
    entries: LocalEntries,
    new_entries: LocalEntries,
    axis: int = 0,
    intervals: bool = True,
) -> Fit:
    """The fit of `new_entries`: more rows of the table or, with `axis=1`, more columns.

    Unless `intervals` is false it has an uncertainty, which holds a number for each new cell.
    """
    if axis == 0:
        return learn_rows(fit, entries).complete(new_entries, intervals)
    return _transposed(extend(_transposed(fit), entries.T, new_entries.T, 0, intervals))


@dataclass(frozen=True)
class RowModel:
    """Rows are `unit * (mean + basis @ x + e)`: x is standard normal, e has variances `noises`.

    An error over its model's standard deviation has `quantiles`.
    """

    mean: Floats
    basis: Floats
    noises: Floats
    unit: float = 1.0
    rank: int = 1
    quantiles: Floats = field(default_factory=NORMAL_SCORES.copy)
    baseline_error: float = 0.0

    def complete(self, entries: LocalEntries, intervals: bool = True) -> Fit:
        """The fit of new rows."""
        entries = entries.scaled(1 / self.unit)
        left, right = self.solve(entries)
        fit = Fit(self.unit * left, right, self.rank, StopReason.CONVERGED)
        if not intervals:
            return fit
        rows, columns = np.indices(entries.shape, np.int32).reshape(2, -1)
        deviations = self.deviations(entries, left, right, rows, columns).reshape(entries.shape)
        missing = np.ones(entries.shape, bool)
        missing[entries.rows, entries.columns] = False
        square = np.mean(deviations[missing if missing.any() else ~missing] ** 2)
        error = np.sqrt(square * mean_square(self.quantiles))
        uncertainty = uniform_uncertainty(
            entries.shape, self.unit, self.quantiles, self.unit * self.baseline_error
        )
        uncertainty = replace(
            uncertainty,
            expected_error=float(self.unit * error),
            noise=float(self.unit * np.sqrt(self.noises.mean())),
            cell_spreads=np.log(deviations),
        )
        return replace(fit, uncertainty=uncertainty)

    def solve(self, entries: LocalEntries) -> tuple[Floats, Floats]:
        """Factors of the rows' posterior means."""
        x = entries.solve_rows(self.basis, 1.0, offsets=self.mean, column_weights=1 / self.noises)
        return np.column_stack([x, np.ones(len(x))]), np.column_stack([self.basis, self.mean])

    def deviations(
        self, entries: LocalEntries, left: Floats, right: Floats, rows: Integers, columns: Integers
    ) -> Floats:
        """The standard deviations of cells, wider in rows that the model finds surprising."""
        covariances = entries.inverse_grams(self.basis, 1.0, column_weights=1 / self.noises)
        variances = RowPosterior(self.basis, covariances).variances(rows, columns)
        surprise = entries.row_losses(left, right, 1 / self.noises) + (left[:, :-1] ** 2).sum(1)
        scales = (_SCALE_PRIOR + surprise) / (_SCALE_PRIOR + entries.row_counts)
        return np.sqrt((variances + self.noises[columns]) * scales[rows])


def learn_rows(fit: Fit, entries: LocalEntries) -> RowModel:
    """The distribution of the fit's rows, with its noise and error bars tried on those rows."""
    unit = entries.typical_size
    entries = entries.scaled(1 / unit)
    svd = factor_svd(fit.left / unit, fit.right)
    svd = svd.truncated(np.clip(np.count_nonzero(svd.values > 1e-9 * svd.values[0]), 1, _WIDTH))
    coordinates, live = svd.left * svd.values, entries.row_counts > 0
    mean, basis = _moments(coordinates[live], svd.right)
    candidates = _noise_candidates(entries, fit.left / unit, fit.right, (basis**2).sum(axis=1))
    model = RowModel(mean, basis, candidates[0], unit, fit.rank)
    model = replace(model, baseline_error=float(np.sqrt(np.mean((basis**2).sum(1) + model.noises))))
    if fit.details.get("exact"):
        return model

    # Rows are tried in groups, each under the others' distribution, with from few to most of
    # their entries hidden: new rows may be much emptier than the fitted ones.
    generator = np.random.default_rng(0)
    parts = max(_TRIAL_GROUPS, entries.count * _TRIAL_GROUPS // _TRIAL_ENTRIES)
    groups = generator.permutation(len(live)) % parts
    hidden = generator.random(entries.count) < generator.uniform(0.1, 0.8, len(live))[entries.rows]
    trials = []
    for group in range(_TRIAL_GROUPS):
        members, others = groups[entries.rows] == group, live & (groups != group)
        if (members & hidden).any() and others.sum() > 1:
            trial = RowModel(*_moments(coordinates[others], svd.right), model.noises)
            trials.append((trial, *_own_rows(entries, members, hidden)))
    if not trials:
        return replace(model, quantiles=error_quantiles(np.ones(1), np.ones(1)))

    def errors(noises: Floats, standardise: bool) -> Floats:
        parts = []
        for trial, shown, held in trials:
            trial = replace(trial, noises=noises)
            left, right = trial.solve(shown)
            part = held.values - predict(left, right, held.rows, held.columns)
            if standardise:
                part /= trial.deviations(shown, left, right, held.rows, held.columns)
            else:
                part /= np.sqrt((basis**2).sum(axis=1) + model.noises)[held.columns]
            parts.append(part)
        return np.concatenate(parts)

    noises = min(candidates, key=lambda noises: np.mean(np.abs(errors(noises, False))))
    standard = errors(noises, True)
    standard = np.copysign(np.hypot(standard, 1e-3), standard)
    return replace(
        model, noises=noises, quantiles=error_quantiles(standard, np.ones(len(standard)))
    )


def _moments(coordinates: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """The mean of the rows `coordinates @ directions.T`, and a root of their covariance."""
    mean = coordinates.mean(axis=0)
    # A trace of the mean itself lets a new row be a multiple of rows that are all the same.
    spread = np.vstack([(coordinates - mean) / np.sqrt(max(len(coordinates) - 1, 1)), 1e-4 * mean])
    _, values, vectors = np.linalg.svd(np.linalg.qr(spread, mode="r"), full_matrices=False)
    return directions @ mean, directions @ (vectors.T * values)


def _noise_candidates(
    entries: LocalEntries, left: Floats, right: Floats, variances: Floats
) -> list[Floats]:
    """Multiples of each column's squared residual, and of its variance for fits that leave none."""
    losses, counts = entries.T.row_losses(right, left), entries.column_counts
    variances = variances + 1e-3 * np.median(variances) + LEAST_NOISE**2
    usual = np.median((losses / variances)[counts > 0] / counts[counts > 0])
    residuals = (losses + 3 * usual * variances) / (counts + 3)
    candidates = [share * residuals for share in (1, 0.3, 3, 10)]
    candidates += [share * variances for share in (1e-3, 1e-2, 0.1, 1)]
    return [noises + LEAST_NOISE**2 for noises in candidates]


def _own_rows(
    entries: LocalEntries, members: Mask, hidden: Mask
) -> tuple[LocalEntries, LocalEntries]:
    """The members' shown and hidden entries, in a table of their rows alone."""
    kept, rows = np.unique(entries.rows[members], return_inverse=True)
    pattern, values, _ = sort_entries(
        rows.astype(np.int32),
        entries.columns[members],
        entries.values[members],
        (len(kept), entries.shape[1]),
    )
    own = LocalEntries(pattern, values)
    return own.subset(~hidden[members]), own.subset(hidden[members])


def _transposed(fit: Fit) -> Fit:
    uncertainty = fit.uncertainty
    if uncertainty is not None:
        cells = uncertainty.cell_spreads
        uncertainty = replace(
            uncertainty,
            row_spreads=uncertainty.column_spreads,
            column_spreads=uncertainty.row_spreads,
            cell_spreads=None if cells is None else cells.T,
        )
    return replace(fit, left=fit.right, right=fit.left, uncertainty=uncertainty)
