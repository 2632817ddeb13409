"""Measured cells that look wrong, such as a slipped decimal point.

A flexible fit absorbs such a cell and blames its neighbours. So a robust fit first nominates
cells, and the default method, which sees none of them, then judges each by its own error bar.
"""

from typing import NamedTuple

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.scaling import unit_of
from rankfill.core.settings import Settings
from rankfill.core.svd import truncated_svd
from rankfill.inference import auto
from rankfill.inference.blend.mirror import fixed_diagonal
from rankfill.inference.intervals import ErrorBars
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.validation.twins import with_mirrors
from rankfill.validation.wild import row_quantiles, standardised

_NOMINATED = 6.0  # In robust standard deviations.
_CONVICTED = 8.0  # In predictive ones. Real tables have far heavier tails than a normal.
_MOST_SHARE = 0.02
_SWEEPS = 25


class Suspects(NamedTuple):
    """Cells with what was measured and expected, worst first; `scores` are standard deviations."""

    rows: Integers
    columns: Integers
    measured: Floats
    expected: Floats
    scores: Floats


NO_SUSPECTS = Suspects(*np.empty((2, 0), np.int32), *np.empty((3, 0)))


def nominate(entries: LocalEntries, rank: int, settings: Settings) -> Mask:
    """The few entries that a robust fit of about this rank misses by far."""
    # A constant diagonal, such as that of distances, is so by definition.
    tested = (entries.rows != entries.columns) | (fixed_diagonal(entries) is None)
    others, scores = entries if tested.all() else entries.subset(tested), np.zeros(entries.count)
    scores[tested] = _robust_scores(others, rank, np.random.default_rng(settings.seed))
    most = min(max(5, int(_MOST_SHARE * entries.count)), entries.count - 1)
    nominees = scores > max(_NOMINATED, np.partition(scores, -most - 1)[-most - 1])
    # A line that lost most of its entries could not speak for those that it lost.
    for lines, counts in (
        (entries.rows, entries.row_counts),
        (entries.columns, entries.column_counts),
    ):
        at = np.flatnonzero(nominees)
        at = at[np.lexsort((-scores[at], lines[at]))]
        places = np.arange(len(at)) - lines[at].searchsorted(lines[at])
        nominees[at[places >= counts[lines[at]] // 3]] = False
    if (wild := auto.left_out(entries, settings)) is not None:  # However many they are.
        nominees |= wild
    return with_mirrors(entries, nominees) if settings.symmetric else nominees


def judge(entries: LocalEntries, nominees: Mask, settings: Settings) -> tuple[Suspects, Fit]:
    """The nominees that the other entries contradict, and a fit of those others in any unit."""
    others = entries.subset(~nominees)
    unit = unit_of(others)
    others = others.scaled(1 / unit)
    fit = auto.solve(others, settings)
    if settings.symmetric:
        nominees = nominees & (entries.rows <= entries.columns)
    rows, columns = entries.rows[nominees], entries.columns[nominees]
    measured = entries.values[nominees].astype(np.float64)
    expected = unit * predict(fit.left, fit.right, rows, columns)
    deviations = unit * ErrorBars(fit, others).deviations(rows, columns)
    scores = np.abs(measured - expected) / deviations
    worst = np.argsort(-scores)[: np.count_nonzero(scores > _CONVICTED)]
    cells = rows[worst], columns[worst]
    return Suspects(*cells, measured[worst], expected[worst], scores[worst]), fit


def _robust_scores(entries: LocalEntries, rank: int, generator: np.random.Generator) -> Floats:
    """Residuals of alternating ridge regressions with Cauchy weights, in robust deviations."""
    unit = entries.with_weights(None).with_values(standardised(entries))
    rank = min(rank + 1, *entries.shape)  # Centring may add one.
    share = entries.count / (entries.shape[0] * entries.shape[1])
    svd = truncated_svd(unit.with_values(unit.values.clip(-3, 3) / share), rank, generator, limit=4)
    right, residuals = svd.balanced()[1], np.abs(unit.values)
    spread, settled = 1.0, 0
    for _ in range(_SWEEPS):
        weighted = unit.with_weights(1 / (1 + (residuals / (3 * spread)) ** 2))
        ridge = spread * np.sqrt(entries.count / sum(entries.shape)) / 2
        left = weighted.solve_rows(right, ridge)
        right = weighted.T.solve_rows(left, ridge)
        residuals = np.abs(unit.values - unit.predict(left, right))
        typical = 1.5 * float(np.median(residuals[:: 1 + len(residuals) // 20_000]))
        spread, previous = max(typical, 0.75 * spread), spread
        settled += spread > 0.97 * previous
        if settled == 3:
            break
    # A line that is noisier than the rest, or that the fit has lost, is judged by its own misses.
    misses = unit.with_values(residuals)
    by_row = row_quantiles(misses, 0.6)[unit.rows]
    by_column = row_quantiles(misses.T, 0.6)[unit.columns]
    return residuals / np.maximum(np.maximum(by_row, by_column), spread)
