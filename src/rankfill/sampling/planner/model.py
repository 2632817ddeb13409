"""The planner's own model: quick to fit, and sound with fewer entries than unknowns.

A value is scale[i] * scale[j] * (u[i] · v[j] + error), and the error's variance is
noise[i] * noise[j]. The factors have normal priors that are learned from the table, and are fitted
by variational Bayes. A row or column that the factors cannot explain ends up with a high noise.
"""

import math
from dataclasses import dataclass

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.svd import factor_svd, truncated_svd
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import apply_blocks, predict
from rankfill.sampling.planner.sizes import line_importance, line_scales

_MOST_COMPONENTS = 14
_PRIOR_CELLS = 3.0  # A line's noise starts as the table's, with the weight of this many cells.
# Full variational Bayes (1) drops the faint components, which are the ones left to learn about.
_CAUTION = 0.15
_LEAST_NOISE = 1e-8
_SWEEPS = 6, 12, 40  # For a large table, a small one, and one whose noise keeps falling.
_EFFORT = 2_000_000  # Entries times sweeps.


@dataclass(frozen=True)
class Side:
    """For each row, or each column: its factors' mean and covariance, its scale and its noise."""

    factors: Floats
    covariances: Floats
    scales: Floats
    noise: Floats

    @classmethod
    def of(cls, factors: Floats, scales: Floats, noise: float) -> "Side":
        """Factors that are held to be certain, with one noise for all lines."""
        count, width = factors.shape
        return cls(factors, np.zeros((count, width, width)), scales, np.full(count, noise))

    def second_moment(self, weights: Floats) -> Floats:
        """The weighted sum of each line's expected outer(factors, factors)."""
        return (self.factors.T * weights) @ self.factors + np.tensordot(
            weights, self.covariances, 1
        )


@dataclass(frozen=True)
class Model:
    """Both sides. Values are in units of `unit`; `rank` counts the components that matter.

    `importance` is what a squared error of the scaled values counts in each row, and each column.
    """

    rows: Side
    columns: Side
    unit: float
    rank: int
    importance: tuple[Floats, Floats]
    exact: bool = False

    def predict(self, rows: Integers, columns: Integers) -> Floats:
        """The estimate at these cells, in the data's units."""
        scales = self.unit * self.rows.scales[rows] * self.columns.scales[columns]
        return scales * predict(self.rows.factors, self.columns.factors, rows, columns)


def exact_model(entries: LocalEntries, fit: Fit) -> Model | None:
    """The model of entries that `fit` reproduces: only the pattern leaves anything open.

    There is none if a line with entries to spare is still open. The fit then has components that
    live in a few lines, and is one of many that reproduce the entries.
    """
    unit, (height, width) = entries.typical_size, entries.shape
    svd = factor_svd(fit.left / unit, fit.right)
    left, right = svd.left * np.sqrt(height), svd.right * np.sqrt(width)
    sizes = svd.values.clip(min=1e-6 * svd.values[0] + 1e-100) / np.sqrt(float(height) * width)
    sides = []
    for view, factors, partners, units in (
        (entries, left * sizes, right, np.ones_like(sizes)),
        (entries.T, right, left, sizes),
    ):
        # Each direction that a line's entries leave open has a variance of 1.
        covariances = _LEAST_NOISE * view.inverse_grams(partners, _LEAST_NOISE)
        lacking = (len(sizes) - view.row_counts).clip(min=0)
        if (np.einsum("iaa->i", covariances) > lacking + 0.5).any():
            return None
        covariances /= np.outer(units, units)
        ones = np.ones(len(factors))
        sides.append(Side(factors, covariances, ones, ones * np.sqrt(_LEAST_NOISE)))
    return Model(
        sides[0], sides[1], unit, len(sizes), (np.ones(height), np.ones(width)), exact=True
    )


def fit_model(
    entries: LocalEntries, rank: int | None, seed: int, start: Fit | None = None
) -> Model:
    """Fit the model to one entry or more. From a finished fit to `start` with, one sweep does."""
    unit = entries.typical_size
    entries = entries.scaled(1 / unit)
    row_scales, column_scales = line_scales(entries, steps=6 if start is None else 2)
    entries = entries.scaled(1 / row_scales, 1 / column_scales)
    ones = entries.with_values(np.ones(entries.count))
    supported = min(entries.count // sum(entries.shape) + 3, _MOST_COMPONENTS)
    width = min(supported if rank is None else rank + 1, *entries.shape)
    if start is None:
        left, right, noise = _start(entries, width, np.random.default_rng(seed))
        least = int(np.clip(_EFFORT // entries.count, *_SWEEPS[:2]))
        most = int(np.clip(_EFFORT // entries.count, least, _SWEEPS[2]))
    else:
        factors = start.left / (unit * row_scales[:, None]), start.right / column_scales[:, None]
        left, right = factor_svd(*factors).truncated(width).balanced()
        noise = math.sqrt(max(entries.loss(left, right) / entries.count, _LEAST_NOISE))
        least = most = 1
    rows, columns = Side.of(left, row_scales, noise), Side.of(right, column_scales, noise)
    for sweep in range(1, most + 1):
        rows = _updated(entries, ones, rows, columns)
        columns = _updated(entries.T, ones.T, columns, rows)
        before, noise = noise, float(np.median(rows.noise) * np.median(columns.noise))
        if sweep >= least and noise > 0.95 * before:
            break
    squares = factor_svd(rows.factors, columns.factors).values ** 2 / math.prod(entries.shape)
    edge = noise * sum(map(math.sqrt, entries.shape)) ** 2 / entries.count
    importance = line_importance(entries, row_scales), line_importance(entries.T, column_scales)
    return Model(rows, columns, unit, int((squares > edge).sum()), importance)


def _start(
    entries: LocalEntries, width: int, generator: np.random.Generator
) -> tuple[Floats, Floats, float]:
    """A first component for the mean, the residual's leading ones, and a line's noise."""
    mean = float(entries.values.mean())
    left = entries.solve_rows(np.ones((entries.shape[1], 1)), 0.5, shift=np.array([0.5 * mean]))
    right = entries.T.solve_rows(left, 0.5, shift=np.array([0.5]))
    residual = entries.with_values(entries.values - entries.predict(left, right))
    variance = max(float(np.mean(residual.values**2)), _LEAST_NOISE)
    if width > 1:
        svd = truncated_svd(residual, width - 1, generator, tolerance=0.05, limit=3)
        size = (variance / width) ** 0.25
        left = np.hstack([left, svd.left * size * np.sqrt(len(left))])
        right = np.hstack([right, svd.right * size * np.sqrt(len(right))])
    return left, right, np.sqrt(variance / 4)


def _updated(entries: LocalEntries, ones: LocalEntries, own: Side, other: Side) -> Side:
    """One variational step for the rows of `entries`: their prior, factors and noise."""
    counts, width = entries.row_counts, own.factors.shape[1]
    weights = (counts > 0) / np.count_nonzero(counts)
    mean, moment = weights @ own.factors, own.second_moment(weights)
    # The floor lets a faded component return, and stands in for doubt about the prior itself.
    spread = moment - np.outer(mean, mean) + moment / np.count_nonzero(counts)
    precision = np.linalg.inv(spread + (1e-9 * np.trace(moment) + 1e-12) * np.eye(width))

    # The other side's covariances are taken to differ only in size, which spares r² an entry.
    doubts = other.covariances.reshape(len(other.noise), -1) @ moment.ravel() + 1e-100
    shape = np.tensordot(entries.column_counts / doubts, other.covariances, 1) / entries.count
    doubt = ones.times((doubts / other.noise)[:, None])[:, 0]
    covariances = entries.inverse_grams(
        other.factors,
        precision + (_CAUTION * doubt / own.noise)[:, None, None] * shape,
        row_weights=1 / own.noise,
        column_weights=1 / other.noise,
    )
    evidence = entries.times(other.factors / other.noise[:, None]) / own.noise[:, None]
    factors = apply_blocks(covariances, evidence + precision @ mean)

    freedom = (width - covariances.reshape(len(counts), -1) @ precision.ravel()).clip(min=0)
    squares = entries.row_losses(factors, other.factors, 1 / other.noise)
    squares += own.noise * freedom + doubt * ((factors @ shape) * factors).sum(axis=1)
    typical = np.exp(weights @ np.log(own.noise)) * np.average(
        squares / own.noise / counts.clip(min=1), weights=counts
    )
    noise = (squares + _PRIOR_CELLS * typical) / (counts + _PRIOR_CELLS)
    return Side(factors, covariances, own.scales, noise.clip(min=_LEAST_NOISE / other.noise.mean()))
