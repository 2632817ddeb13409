"""The rows of a model with effects and factors, and one empirical-Bayes update of them all.

A cell is a[i] + b[j] + u[i] @ v[j] plus noise of variance 1 / (p[i] q[j]). A row's coordinates
(a[i], u[i]) have a normal prior. The columns are a `Side` too, over the transposed entries.

Exact posterior covariances would be an (m, r, r) array. Their large-matrix limit needs only each
row's number of entries, so an update costs little more than a step of alternating least squares.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries

_LARGEST_STEP = 10.0  # The most that one update multiplies or divides a prior variance by.
_INERTIA = 3e-3  # A prior variance stays put where the entries decide less of the coordinate.
_NOISE_RANGE = 1e3  # The most that a row's noise variance lies below the common one.


@dataclass(frozen=True)
class Side:
    """What is known of each row. The effect is the first coordinate."""

    coordinates: Floats  # (m, 1 + r): the posterior means.
    means: Floats  # (m, 1 + r): the prior means.
    covariance: Floats  # (1 + r, 1 + r): the prior's.
    blur: Floats  # (1 + r, 1 + r): the posterior covariance, averaged by `shares`.
    doubts: Floats  # (m,): the variance that the row's posterior adds to its cells.
    precisions: Floats  # (m,): the row's factor in the inverse of the noise variance.
    shares: Floats  # (m,): the row's share of the information in all the entries.

    @property
    def factors(self) -> Floats:
        """The coordinates without the effect."""
        return self.coordinates[:, 1:]

    @cached_property
    def noise(self) -> float:
        """A typical row's factor in the noise variance."""
        return float(self.shares @ (1 / self.precisions))

    def mixed(self, mix: Floats) -> "Side":
        """The same side with the factors `factors @ mix`."""
        whole = np.zeros((len(mix) + 1, mix.shape[1] + 1))
        whole[0, 0], whole[1:, 1:] = 1, mix
        return replace(
            self,
            coordinates=_times(self.coordinates, whole),
            means=_times(self.means, whole),
            covariance=whole.T @ self.covariance @ whole,
            blur=whole.T @ self.blur @ whole,
        )

    def cast(self, dtype: type) -> "Side":
        """The same side with its large arrays in this precision."""
        return replace(
            self,
            coordinates=np.asarray(self.coordinates, dtype),
            means=np.asarray(self.means, dtype),
        )


@dataclass(frozen=True)
class Lines:
    """Entries by row, with what an update needs to know of their pattern."""

    entries: Entries
    counts: Floats
    weights: Floats  # Each row's mean weight.
    unit: float  # The mean weight of all entries, at which the noise is stated.
    logs: Floats  # The centred log counts, which the prior means may follow.

    @classmethod
    def of(cls, entries: Entries) -> "Lines":
        """Take the counts and weights of the rows."""
        totals: Floats = entries.row_counts * 1.0
        if not isinstance(entries, LocalEntries) or entries.weights is not None:
            left, right = (np.ones((size, 1), np.float32) for size in entries.shape)
            totals = entries.model_times(left, right, right)[:, 0]
        counts = np.where(totals > 0, entries.row_counts, 0.0)
        weights = np.divide(totals, counts, out=np.ones_like(counts), where=totals > 0)
        # An empty row is taken to be like the thinnest one, not to continue the trend.
        logs = np.log(np.maximum(counts, counts.min(where=counts > 0, initial=counts.max() + 1)))
        unit = float(np.average(weights, weights=counts))
        return cls(entries, counts, weights, unit, logs - logs.mean())


def solved(lines: Lines, own: Side, other: Side, penalty: float | None) -> tuple[Side, float]:
    """The rows' posterior given the columns, and the mean square by which the cells moved.

    With a `penalty`, which multiplies the prior's precision, only the coordinates change.
    """
    loads = _loads(lines, own, other)
    design = other.coordinates.copy()
    design[:, 0] = 1
    root = _root(own.covariance / (penalty or 1))

    # Each column was fitted to this row's own entry. A ridge of the columns' blur times the load
    # undoes that (the Onsager term). In this basis it is diagonal, and the prior is the identity.
    echo = np.pad(other.blur[1:, 1:], (1, 0))
    echoes, basis = _diagonalised(echo, root)
    shift = _times(own.means, np.linalg.inv(basis).T)
    shift -= _outer(loads, other.blur[0, 1:] @ basis[1:], design)
    solution = lines.entries.solve_rows(
        _times(design, basis),
        1.0,
        ridges=_outer(loads, echoes, design),
        shift=shift,
        offsets=other.coordinates[:, 0],
        row_weights=own.precisions / lines.unit,
        column_weights=other.precisions,
    )
    coordinates = _times(solution, basis.T)
    moment, shares = second_moment(design, other.shares), loads / loads.sum()
    moved = float(np.sum(second_moment(coordinates - own.coordinates, shares) * moment))
    if penalty is not None:
        return replace(own, coordinates=coordinates), moved

    # In this basis the prior is the identity too, and the posterior covariances are diagonal.
    strengths, basis = _diagonalised(moment, root)
    signals = _outer(loads, strengths, design)
    variances = 1 / (1 + signals)
    deviations = _times(coordinates - own.means, np.linalg.inv(basis).T)
    covariance = _covariance(deviations, signals * variances)
    traits = np.column_stack([np.ones(len(loads)), lines.logs]).astype(design.dtype)
    trend = _trend(traits, deviations) @ basis.T
    trend[0, 1:] = 0  # A constant in a factor would only repeat the other side's effects.
    side = Side(
        coordinates=coordinates,
        means=own.means + _times(traits, trend),
        covariance=basis @ covariance @ basis.T,
        blur=basis * (shares.astype(design.dtype) @ variances) @ basis.T,
        doubts=_times(variances, strengths),
        precisions=own.precisions,
        shares=shares,
    )
    return side, moved


def with_noise(lines: Lines, own: Side, other: Side, losses: Floats, least: float) -> Side:
    """The side with each row's noise learned from its weighted sum of squared residuals.

    Rows differ in noise only as far as their residuals differ by more than chance.
    """
    losses = losses / np.float64(lines.unit)
    freedoms = lines.counts / _inflations(lines, own, other)
    common = max(losses.sum() / freedoms.sum(), least)
    excess = np.sum(np.square(losses / common - freedoms) - 2 * freedoms) / (freedoms @ freedoms)
    pull = 4 + 2 / max(float(excess), 1e-12)
    variances = (pull * common + losses) / (pull + freedoms)
    return replace(own, precisions=1 / np.maximum(variances, max(common / _NOISE_RANGE, least)))


def second_moment(block: Floats, shares: Floats) -> Floats:
    """The weighted mean of the outer products of a block's rows, in float64."""
    weighted = block * np.sqrt(shares)[:, None]
    return weighted.T @ weighted


def _cell_precisions(lines: Lines, own: Side, other: Side) -> Floats:
    return own.precisions * lines.weights / (lines.unit * other.noise)


def _inflations(lines: Lines, own: Side, other: Side) -> Floats:
    """The variance of an unseen cell in each row, over that of the noise."""
    return 1 + _cell_precisions(lines, own, other) * (own.doubts + other.shares @ other.doubts)


def _loads(lines: Lines, own: Side, other: Side) -> Floats:
    """The information in each row's entries: their number over an unseen cell's variance."""
    return lines.counts * _cell_precisions(lines, own, other) / _inflations(lines, own, other)


def _covariance(deviations: Floats, gains: Floats) -> Floats:
    """MacKay's update: the scatter of the posterior means, over the scatter that was expected."""
    inertia = np.full(gains.shape[1], _INERTIA * len(gains))
    expected = np.sqrt(np.ones(len(gains), gains.dtype) @ gains + inertia)
    scatter = deviations.T @ deviations + np.diag(inertia)
    ratios, turn = np.linalg.eigh(scatter / np.outer(expected, expected))
    return turn * np.clip(ratios, 1 / _LARGEST_STEP, _LARGEST_STEP) @ turn.T


def _trend(traits: Floats, deviations: Floats) -> Floats:
    """A step on how each coordinate's prior mean follows the rows' traits.

    This is the EM step. Newton's would rest on the rows' approximate posteriors, and can diverge.
    """
    return np.linalg.solve(traits.T @ traits + np.eye(2), traits.T @ deviations)


def _root(covariance: Floats) -> Floats:
    """A square root that rounding cannot make singular, whatever the coordinates' scales."""
    scales = np.sqrt(np.diag(covariance))
    values, turn = np.linalg.eigh(covariance / np.outer(scales, scales))
    return scales[:, None] * turn * np.sqrt(np.maximum(values, 1e-15))


def _diagonalised(matrix: Floats, root: Floats) -> tuple[Floats, Floats]:
    values, turn = np.linalg.eigh(root.T @ matrix @ root)
    return np.maximum(values, 1e-16 * values[-1]), root @ turn


def _times(block: Floats, small: Floats) -> Floats:
    return block @ small.astype(block.dtype)


def _outer(column: Floats, row: Floats, like: Floats) -> Floats:
    return np.outer(column.astype(like.dtype), row.astype(like.dtype))
