"""Learning the models of new rows from a fit, and trying them on the fitted rows."""

from dataclasses import dataclass, replace

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.svd import factor_svd
from rankfill.inference.blend.weighing import best_weights
from rankfill.inference.extend.lookalikes import Lookalikes
from rankfill.inference.extend.model import RowModel, as_table
from rankfill.inference.extend.normal import NormalRows, moments
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern
from rankfill.kernels.products import predict
from rankfill.validation.calibration import LEAST_NOISE
from rankfill.validation.spread import error_quantiles
from rankfill.validation.units import find_units
from rankfill.validation.wild import wild_entries

_WIDTH = 96
_TRIAL_ENTRIES = 40_000
_TRIAL_GROUPS = 5
_LOOKALIKE_ROWS = 12, 500
_LOOKALIKE_COLUMNS = 300
_ROWS_A_COLUMN = 5  # With fewer, the measured cells give too noisy a covariance.


@dataclass(frozen=True)
class _Trial:
    """Some fitted rows' entries, `shown` and `held`, and the model of the other rows."""

    model: RowModel
    shown: LocalEntries
    held: LocalEntries

    def with_noises(self, noises: Floats) -> "_Trial":
        normal = replace(self.model.normal, noises=noises)
        return replace(self, model=replace(self.model, normal=normal))

    def normal_errors(self) -> Floats:
        held = self.held
        return held.values - predict(*self.model.normal.solve(self.shown), held.rows, held.columns)

    def errors(self) -> Floats:
        """(cells, models)"""
        if self.model.lookalikes is None:
            return self.normal_errors()[:, None]
        held = self.held
        return (held.values - self.model.tables(self.shown)[:, held.rows, held.columns]).T

    def deviations(self) -> Floats:
        return self.model.normal.deviations(self.shown, (self.held.rows, self.held.columns))


def learn_rows(fit: Fit, entries: LocalEntries, any_rank: bool = False) -> RowModel:
    """The models of the fit's rows, with their noise, blend and error bars tried on those rows.

    A fit of one rank is extended at that rank. With `any_rank`, the models may be more than linear.
    """
    if fit.details.get("values_left_out") and (wild := wild_entries(entries)) is not None:
        entries = entries.subset(~wild)
    live, size = entries.row_counts > 0, entries.typical_size
    entries = _only(entries.scaled(1 / size), live)
    found = find_units(entries)
    units = found.spreads if found.safest_view.axis == 1 else np.ones(entries.shape[1])
    entries = entries.scaled(1.0, 1 / units)
    left, right = fit.left[live] / size, fit.right / units[:, None]
    exact = bool(fit.details.get("exact"))
    blended = any_rank and entries.shape[1] <= _LOOKALIKE_COLUMNS
    if blended and _ROWS_A_COLUMN * len(right) <= len(left) <= 10 * entries.count / len(right):
        # The estimates lack each column's own part, which another column may share or complement.
        table, known = as_table(entries)
        svd = factor_svd(np.where(known, table, left @ right.T), np.eye(len(right)))
    else:
        svd = factor_svd(left, right)
    width = np.count_nonzero(svd.values > 1e-9 * svd.values[0])
    svd = svd.truncated(int(np.clip(width, 1, _WIDTH)))
    coordinates = svd.left * svd.values
    mean, basis = moments(coordinates, svd.right, 1e-4 * exact)
    candidates = _noise_candidates(entries, left, right, (basis**2).sum(axis=1))
    if exact:
        return RowModel(size * units, NormalRows(mean, basis, candidates[0]), fit.rank, exact=True)

    generator = np.random.default_rng(0)
    order = generator.permutation(len(left))

    def model_of(rows: Mask) -> RowModel:
        normal = NormalRows(*moments(coordinates[rows], svd.right), candidates[0])
        if not blended or len(left) < _LOOKALIKE_ROWS[0]:
            return RowModel(size * units, normal, fit.rank)
        chosen = np.zeros(len(rows), bool)
        chosen[order[rows[order]][: _LOOKALIKE_ROWS[1]]] = True
        table, known = as_table(_only(entries, chosen))
        filled = np.where(known, table, left[chosen] @ right.T)
        return RowModel(size * units, normal, fit.rank, Lookalikes.of(filled))

    # Rows are tried in groups, each under the others' model, with from few to most of their
    # entries hidden: new rows may be much emptier than the fitted ones.
    groups = order % max(_TRIAL_GROUPS, entries.count * _TRIAL_GROUPS // _TRIAL_ENTRIES)
    trials = []
    for group in range(_TRIAL_GROUPS):
        own = _only(entries, groups == group)
        hidden = generator.random(own.count) < generator.uniform(0.1, 0.8, own.shape[0])[own.rows]
        if hidden.any() and np.count_nonzero(groups != group) > 1:
            others = model_of(groups != group)
            trials.append(
                _Trial(others, others.normal.tamed(own.subset(~hidden)), own.subset(hidden))
            )
    return _tuned(model_of(np.ones(len(left), bool)), trials, candidates)


def _tuned(model: RowModel, trials: list[_Trial], candidates: list[Floats]) -> RowModel:
    if not trials:
        return replace(model, lookalikes=None, quantiles=error_quantiles(np.ones(1), np.ones(1)))
    spreads = np.sqrt(model.normal.variances + model.normal.noises)
    spreads = spreads[np.concatenate([trial.held.columns for trial in trials])]

    def loss(noises: Floats) -> float:
        errors = np.concatenate([trial.with_noises(noises).normal_errors() for trial in trials])
        return float(np.mean(np.abs(errors) / spreads))

    noises = min(candidates, key=loss)
    trials = [trial.with_noises(noises) for trial in trials]
    errors = np.vstack([trial.errors() for trial in trials])
    weights = best_weights(errors, spreads**-2.0)
    standard = errors @ weights / np.concatenate([trial.deviations() for trial in trials])
    standard = np.copysign(np.hypot(standard, 1e-3), standard)
    return replace(
        model,
        normal=replace(model.normal, noises=noises),
        lookalikes=model.lookalikes if weights[0] < 0.95 else None,
        weights=weights,
        quantiles=error_quantiles(standard, np.ones(len(standard))),
    )


def _only(entries: LocalEntries, rows: Mask) -> LocalEntries:
    """The marked rows' entries, without weights, in a table of those rows alone."""
    kept, counts = np.repeat(rows, entries.row_counts), entries.row_counts[rows]
    starts, shape = np.r_[0, np.cumsum(counts)], (len(counts), entries.shape[1])
    return LocalEntries(Pattern(shape, starts, entries.columns[kept]), entries.values[kept])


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
