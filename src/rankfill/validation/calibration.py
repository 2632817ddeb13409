"""From held-out predictions to an error bar for every cell."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from rankfill.core.uncertainty import STRAIGHT, Uncertainty
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import Entries
from rankfill.kernels.products import predict
from rankfill.validation.exposure import Exposure
from rankfill.validation.gaps import missing_cells, missing_count
from rankfill.validation.held import HeldOut
from rankfill.validation.spread import (
    bend,
    carried_error,
    error_quantiles,
    line_spreads,
    regress_spread,
    without_rarest,
)

_MOST_CELLS = 60_000
_KEPT_CELLS = 2000
# Below this share of the values' size, an error is rounding.
LEAST_NOISE = 1e-6


def calibrate(
    held: HeldOut,
    entries: Entries,
    left: Floats,
    right: Floats,
    *,
    systematic_share: float = 0.0,
    noise: float | None = None,
    line_hints: Sequence[tuple[Floats, Floats]] = (),
    cell_hints: Sequence[Floats] = (),
) -> Uncertainty:
    """The uncertainty of `left @ right.T`, from held-out predictions of fits made the same way.

    `noise` is the one at which `held.exposures` were taken. `cell_hints` are the tables of
    `held.hints` for this fit. Each of `line_hints` is a further feature `row[i] + column[j]`.
    """
    generator = np.random.default_rng(0)
    unit = entries.typical_size  # In the table's own unit, squares could overflow.
    held = held.thinned(_MOST_CELLS, generator).times(1 / unit)
    errors = held.actual - held.predicted
    sizes = np.hypot(errors, _least_size(errors, held.actual - held.baseline))
    weights = held.weights(systematic_share)

    levels, by_level = _level_features(held.predicted)
    by_row, by_column, of_held = _line_features(held, entries, line_hints)
    features = np.column_stack(
        [
            np.zeros(len(errors)) if held.exposures is None else np.log(held.exposures),
            *of_held,
            *(np.interp(held.predicted, levels, curve) for curve in by_level),
            *(() if held.hints is None else held.hints.T),
        ]
    )
    # In theory an error grows as the root of its exposure.
    theory = 0.5 * (np.arange(features.shape[1]) == 0) * (held.exposures is not None)
    intercept, slopes = regress_spread(sizes, features, weights, theory)
    ratios = sizes * np.exp(-intercept - features @ slopes)
    # The errors along one copied gap rise and fall together, and would give each other away.
    use = np.ones(len(errors), bool) if held.copied is None else ~held.copied
    own_row, in_row = line_spreads(ratios, held.rows, use, entries.shape[0])
    ratios *= np.exp(-in_row)
    own_column, in_column = line_spreads(ratios, held.columns, use, entries.shape[1])
    own = in_row + in_column
    intercept, slopes = regress_spread(sizes * np.exp(-own), features, weights, theory)
    slopes[0] = np.clip(slopes[0], 0.6 * theory[0], 2 * theory[0])
    spreads = intercept + features @ slopes + own
    curve = bend(sizes, spreads, weights)
    scales = np.exp(np.interp(spreads, *curve))

    first_level = 1 + len(by_row)
    first_hint = first_level + len(by_level)
    cell_spreads = None
    for at, table in enumerate(cell_hints, start=first_hint):
        term = (slopes[at] * table.clip(*_span(features[:, at]))).astype(np.float32)
        cell_spreads = term if cell_spreads is None else cell_spreads + term
    # The scales were fitted to these very errors, and will suit others less well.
    optimism = 1 + 3 * (np.count_nonzero(slopes) + 2) / (len(errors) + 100)
    kept = held.thinned(_KEPT_CELLS, generator)
    uncertainty = Uncertainty(
        expected_error=_rms(sizes, weights),
        baseline_error=_rms(held.actual - held.baseline, weights),
        quantiles=optimism * error_quantiles(np.copysign(sizes, errors) / scales, weights),
        row_spreads=intercept + own_row + slopes[1:first_level] @ by_row,
        column_spreads=own_column + slopes[1:first_level] @ by_column,
        levels=levels,
        level_spreads=slopes[first_level:first_hint] @ by_level,
        noise=noise / unit if noise else typical_noise(errors, 1.0),
        exposure_power=float(slopes[0]),
        curve=curve,
        cell_spreads=cell_spreads,
        held_out_count=len(errors),
        held_out_actual=kept.actual,
        held_out_predicted=kept.predicted,
        held_out_baseline=kept.baseline,
    )
    # The missing cells may be harder or easier than those held out; their scales say by how much.
    rows, columns = missing_cells(entries, generator)
    if len(rows):
        exposure = Exposure(left / unit, right, entries, uncertainty.noise)
        others = _learned_scales(uncertainty, exposure, rows, columns)
        sizes = without_rarest(sizes, missing_count(entries))
        # For systematic gaps, their copies are about as good a guide.
        direct = 0.0 if use.all() else systematic_share / 2
        error = carried_error(sizes, scales, weights, others) ** (1 - direct)
        error *= _rms(sizes, weights) ** direct
        # Where copied gaps were tried, they have spoken for the thin lines.
        if use.all():
            least = exposure.least_errors(rows, columns)
            excess = (least**2 - uncertainty.standard_variance * others**2).clip(min=0)
            error = float(np.sqrt(error**2 + excess.mean()))
        uncertainty = _carried(uncertainty, error)
    return uncertainty.times(unit)


def typical_noise(errors: Floats, size: float) -> float:
    """A standard deviation that ignores the tails, of errors in values of this `size`."""
    return max(1.5 * float(np.median(np.abs(errors))), LEAST_NOISE * size)


def uniform_uncertainty(
    shape: tuple[int, int], error: float, quantiles: Floats, baseline_error: float
) -> Uncertainty:
    """One scale for all cells, for fits with no held-out errors to learn from."""
    return Uncertainty(
        expected_error=error,
        baseline_error=baseline_error,
        quantiles=quantiles,
        row_spreads=np.full(shape[0], np.log(error)),
        column_spreads=np.zeros(shape[1]),
        levels=np.zeros(1),
        level_spreads=np.zeros(1),
        noise=error,
        exposure_power=0.0,
        curve=STRAIGHT,
        cell_spreads=None,
        held_out_count=0,
        held_out_actual=np.empty(0),
        held_out_predicted=np.empty(0),
        held_out_baseline=np.empty(0),
    )


def with_cell_spreads(uncertainty: Uncertainty, spreads: Floats) -> Uncertainty:
    """The same errors, with the log of each cell's scale given outright."""
    return replace(
        uncertainty,
        row_spreads=np.zeros(len(spreads)),
        column_spreads=np.zeros(spreads.shape[1]),
        levels=np.zeros(1),
        level_spreads=np.zeros(1),
        exposure_power=0.0,
        curve=STRAIGHT,
        cell_spreads=spreads.astype(np.float32),
    )


def cell_scales(
    uncertainty: Uncertainty, exposure: Exposure, rows: Integers, columns: Integers
) -> Floats:
    """The scale of the error in each of these cells, as `Uncertainty` defines it."""
    scales = _learned_scales(uncertainty, exposure, rows, columns)
    if not uncertainty.exposure_power:
        return scales
    return floored_scales(scales, uncertainty, exposure, rows, columns)


def floored_scales(
    scales: Floats, uncertainty: Uncertainty, exposure: Exposure, rows: Integers, columns: Integers
) -> Floats:
    """These cells' scales, raised in thin lines to what the posterior leaves open."""
    least = exposure.least_errors(rows, columns)
    return np.maximum(scales, least / np.sqrt(uncertainty.standard_variance))


def _learned_scales(
    uncertainty: Uncertainty, exposure: Exposure, rows: Integers, columns: Integers
) -> Floats:
    spreads = uncertainty.row_spreads[rows] + uncertainty.column_spreads[columns]
    if uncertainty.level_spreads.any():
        estimates = predict(exposure.left, exposure.right, rows, columns)
        spreads += np.interp(estimates, uncertainty.levels, uncertainty.level_spreads)
    if uncertainty.exposure_power:
        spreads += uncertainty.exposure_power * np.log(exposure.at(rows, columns))
    if uncertainty.cell_spreads is not None:
        spreads += uncertainty.cell_spreads[rows, columns]
    return np.exp(np.interp(spreads, *uncertainty.curve))


def _carried(uncertainty: Uncertainty, error: float) -> Uncertainty:
    """What makes the missing cells harder or easier does the same for row and column means."""
    held, baseline = uncertainty.expected_error, uncertainty.baseline_error
    square = max(baseline**2 + error**2 - held**2, (baseline * min(error / held, 1)) ** 2)
    return replace(uncertainty, expected_error=error, baseline_error=float(np.sqrt(square)))


def _least_size(errors: Floats, of_means: Floats) -> float:
    """A floor under the errors: rounding in an exact fit, or else far below even the small ones."""
    rounding = LEAST_NOISE * (float(of_means.std()) or 1.0)
    if np.sqrt(np.mean(errors**2)) < rounding:
        return rounding
    return 1e-2 * float(np.quantile(np.abs(errors[errors != 0]), 0.01))


def _line_features(
    held: HeldOut, entries: Entries, line_hints: Sequence[tuple[Floats, Floats]]
) -> tuple[Floats, Floats, Floats]:
    """The log counts and the hints: the rows' parts, the columns' parts, and the held cells'.

    The parts keep near the range that was tried.
    """
    counts = entries.row_counts, entries.column_counts
    if held.copied is not None and held.copied.any():  # They are not the counts that fits saw.
        counts = 0 * counts[0], 0 * counts[1]
    sides = []
    for axis, lines in enumerate((held.rows, held.columns)):
        parts = np.zeros((2, len(counts[axis])))
        parts[axis] = np.log1p(counts[axis])
        parts = np.vstack([parts, *(hint[axis] for hint in line_hints)])
        tried = parts[:, lines]
        tried[axis] = np.log(counts[axis][lines].clip(min=1))  # A held cell is not its own company.
        clipped = [part.clip(*_span(seen)) for part, seen in zip(parts, tried, strict=True)]
        sides.append((np.array(clipped), tried))
    (by_row, in_rows), (by_column, in_columns) = sides
    return by_row, by_column, in_rows + in_columns


def _level_features(predicted: Floats) -> tuple[Floats, Floats]:
    """A grid of estimates, and curves over it: errors grow with size, or shrink at the ends."""
    ranks = np.r_[0, expit(np.linspace(-8, 8, 65)), 1]
    levels, first = np.unique(np.quantile(predicted, ranks), return_index=True)
    small = np.quantile(np.abs(predicted), 0.1) + LEAST_NOISE
    return levels, np.stack([np.log(np.abs(levels) + small), ranks[first], ranks[first] ** 2])


def _span(values: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    return low - 0.1 * (high - low), high + 0.25 * (high - low)


def _rms(values: Floats, weights: Floats) -> float:
    return float(np.sqrt(weights @ values**2 / weights.sum()))
