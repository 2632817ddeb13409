"""From a finished contest to one estimate with its error bars."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankfill.core.convergence import Factors
from rankfill.core.svd import factor_svd
from rankfill.core.uncertainty import Uncertainty
from rankfill.inference.blend.contest import Contest
from rankfill.inference.blend.panels import MEANS
from rankfill.inference.blend.weighing import Weights
from rankfill.kernels.arrays import Floats, Mask
from rankfill.validation.calibration import (
    LEAST_NOISE,
    calibrate,
    cell_scales,
    floored_scales,
    with_cell_spreads,
)
from rankfill.validation.exposure import Exposure
from rankfill.validation.gaps import Gaps
from rankfill.validation.trials import gather, trial_uncertainty
from rankfill.validation.views import View

# Components are dropped while they change the cells by less than this share of their error
# variance, on average.
_NEGLIGIBLE = 0.003
# The errors along a long gap rise and fall together, so its scale rests on few cases.
_GAP_MARGIN = 1.15


def blended_factors(contest: Contest, weights: Weights, gaps: Gaps) -> tuple[Factors, Uncertainty]:
    """The blend of models that are factors."""

    def blend(fold: int | None) -> Factors:
        lefts, rights = [], []
        for model in np.flatnonzero(weights.shares).tolist():
            view, name = contest.models[model]
            panel = contest.finals[view] if fold is None else contest.trials[fold, view]
            sides = list(panel.estimate(name))
            sides[weights.units.axis] = sides[weights.units.axis] * weights.of_lines(model)[:1].T
            lefts.append(sides[0])
            rights.append(sides[1])
        if len(lefts) == 1:
            return lefts[0], rights[0]
        return _recompressed(np.hstack(lefts), np.hstack(rights), weights)

    final, fits = blend(None), [blend(fold) for fold in range(len(contest.folds))]
    hints = _line_hints(contest)
    return final, trial_uncertainty(contest.entries, gaps, contest.folds, fits, final, hints)


def blended_table(contest: Contest, weights: Weights, gaps: Gaps) -> tuple[Factors, Uncertainty]:
    """The blend of models that are whole tables, as factors."""
    entries, folds, axis = contest.entries, contest.folds, weights.units.axis
    lead = _leading_view(contest, weights)
    peers = [at for at, (view, name) in enumerate(contest.models) if view == lead and name != MEANS]

    def logs(hints: Sequence[Floats], blend: Floats, estimates: Sequence[Floats]) -> list[Floats]:
        """The leading view's hints at the error, and how far its models are from the blend."""
        squares = sum(np.square(estimates[at] - blend) for at in peers) / len(peers)
        floor = LEAST_NOISE * weights.units.spreads.min()
        return [np.log(hint + floor) for hint in (*hints, np.sqrt(squares))]

    errors = contest.errors(len(folds))
    actual = entries.values[np.concatenate([fold.held for fold in folds])]
    held = gather(entries, folds, actual + errors.of_blend(weights))
    hints = np.hstack([contest.trials[fold, lead].hints for fold in range(len(folds))])
    features = logs(list(hints), held.predicted, list(actual + errors.values.T))
    held = replace(held, hints=np.column_stack([*features, errors.copied]))

    tables = [np.asarray(contest.finals[view].estimates[name]) for view, name in contest.models]
    systematic = _systematic_cells(contest, gaps) & errors.copied.any()
    table = np.zeros(entries.shape)
    for model in np.flatnonzero(weights.shares).tolist():
        scattered, other = np.expand_dims(weights.of_lines(model), 2 - axis)
        table += np.where(systematic, other, scattered) * tables[model]

    left, right = _table_factors(table, weights)
    uncertainty = calibrate(
        held,
        entries,
        left,
        right,
        systematic_share=gaps.share,
        # A line's spread has seen what a copied gap hides, but not what a real one does.
        line_hints=[] if errors.copied.any() else _line_hints(contest),
        cell_hints=[*logs(contest.finals[lead].hints, table, tables), 1.0 * systematic],
    )
    cells = np.indices(entries.shape, np.int32).reshape(2, -1)
    exposure = Exposure(left, right, entries, uncertainty.noise)
    scales = cell_scales(uncertainty, exposure, *cells)
    scales[systematic.ravel()] *= _GAP_MARGIN
    scales = floored_scales(scales, uncertainty, exposure, *cells).reshape(entries.shape)
    return _trimmed(left, right, scales), with_cell_spreads(uncertainty, np.log(scales))


def _leading_view(contest: Contest, weights: Weights) -> View:
    owners = np.array([view for view, _ in contest.models])
    return max(contest.views, key=lambda view: weights.shares[owners == view].sum())


def _line_hints(contest: Contest) -> list[tuple[Floats, Floats]]:
    units = contest.units
    logs, zeros = np.log(units.spreads), np.zeros(contest.entries.shape[1 - units.axis])
    return [(zeros, logs) if units.axis else (logs, zeros)]


def _systematic_cells(contest: Contest, gaps: Gaps) -> Mask:
    entries = contest.entries
    cells = np.indices(entries.shape, np.int32).reshape(2, -1)
    systematic = gaps.systematic(*cells).reshape(entries.shape)
    systematic[entries.rows, entries.columns] = False
    return systematic


def _line_scales(weights: Weights) -> tuple[Floats | float, Floats | float]:
    """Factors are found for scaled lines, so that narrow ones keep their digits."""
    units = weights.units
    spreads = units.spreads[:, None] if units.unequal else 1.0
    return (1.0, spreads) if units.axis else (spreads, 1.0)


def _recompressed(left: Floats, right: Floats, weights: Weights) -> Factors:
    rows, columns = _line_scales(weights)
    svd = factor_svd(left / rows, right / columns)
    tails = np.cumsum(svd.values[::-1] ** 2)[::-1]
    # The effects and the mean may be far larger than all the rest.
    svd = svd.truncated(int(np.count_nonzero(tails > 1e-9 * tails[:3][-1])) or 1)
    return rows * svd.left * svd.values, columns * svd.right


def _table_factors(table: Floats, weights: Weights) -> Factors:
    rows, columns = _line_scales(weights)
    left, values, right = np.linalg.svd(table / rows / np.transpose(columns), full_matrices=False)
    return rows * left * values, columns * right.T


def _trimmed(left: Floats, right: Floats, scales: Floats) -> Factors:
    """The fewest leading components that leave out nothing of note, by bisection."""
    too_few, enough = 0, left.shape[1]
    while enough - too_few > 1:
        width = (too_few + enough) // 2
        if np.mean((left[:, width:] @ right[:, width:].T / scales) ** 2) < _NEGLIGIBLE:
            enough = width
        else:
            too_few = width
    return left[:, :enough].copy(), right[:, :enough].copy()
