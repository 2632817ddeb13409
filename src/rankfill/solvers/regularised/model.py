"""The whole model: how it starts, one sweep, and how factors are added and removed."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from rankfill.core.svd import operator_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.regularised.side import Lines, Side, second_moment, solved, with_noise

_NEW_SHARE = 0.5  # The share of the residual variance that new factors are expected to explain.
_AMPLE = 10  # Entries an unknown.
_DEAD = 1e-5  # A factor is dropped once its variance is below this share of the noise's.
_SINGLE_PRECISION = 1e-5  # The least noise variance, over the values' mean square, for float32.


@dataclass(frozen=True)
class Data:
    """Entries by row and by column."""

    rows: Lines
    columns: Lines

    @classmethod
    def of(cls, entries: Entries) -> "Data":
        """Prepare the entries for sweeps."""
        return cls(Lines.of(entries), Lines.of(entries.T))

    def is_ample(self, rank: int) -> bool:
        """Whether the entries hold this many factors so firmly that rougher steps will do."""
        return self.rows.entries.count > _AMPLE * rank * sum(self.rows.entries.shape)


@dataclass(frozen=True)
class Model:
    """Row and column effects plus factors, the strongest factor first."""

    rows: Side
    columns: Side
    size: float  # The mean square of the values.
    least_noise: float  # The noise variance at which the entries count as matched.

    @property
    def rank(self) -> int:
        """The number of factors."""
        return self.rows.factors.shape[1]

    @property
    def noise(self) -> float:
        """The noise variance of a typical entry."""
        return self.rows.noise * self.columns.noise

    def estimate(self) -> tuple[Floats, Floats]:
        """The effects and factors as `left @ right.T`."""
        rows, columns = self.rows.coordinates, self.columns.coordinates
        return np.insert(rows, 1, 1, axis=1), np.insert(columns, 0, 1, axis=1)

    def truncated(self, rank: int) -> "Model":
        """The model with its first `rank` factors."""
        keep = np.eye(self.rank)[:, :rank]
        return replace(self, rows=self.rows.mixed(keep), columns=self.columns.mixed(keep))


def flat(
    data: Data, row_centres: Floats, column_centres: Floats, variance: float, tolerance: float
) -> Model:
    """The model that has each line's centre, leaves `variance`, and has learned nothing else."""
    shares = [lines.counts / lines.counts.sum() for lines in (data.rows, data.columns)]
    size = float(variance + shares[0] @ row_centres**2 + shares[1] @ column_centres**2) or 1.0
    least_noise = max(tolerance**2 * variance, 1e-26 * size)
    variance = max(variance, least_noise)

    def side(shares: Floats, centres: Floats, precision: float) -> Side:
        return Side(
            coordinates=centres[:, None],
            means=centres[:, None],
            covariance=np.array([[variance / 4]]),
            blur=np.zeros((1, 1)),
            doubts=np.zeros(len(shares)),
            precisions=np.full(len(shares), precision),
            shares=shares,
        )

    rows, columns = side(shares[0], row_centres, 1 / variance), side(shares[1], column_centres, 1)
    return _in_precision(Model(rows, columns, size, least_noise))


def grown(model: Model, axes: Floats) -> Model:
    """The model with more column factors, along `axes`; the next sweep fits the rows to them."""
    squares = model.columns.shares @ axes**2
    seen = squares > 1e-12 * np.mean(axes**2, axis=0)  # An axis may lie in empty columns alone.
    added = int(seen.sum())
    strength = np.sqrt(_NEW_SHARE * model.noise / max(added, 1))

    def side(old: Side, factors: Floats) -> Side:
        return replace(
            old,
            coordinates=np.hstack([old.coordinates, factors], dtype=old.coordinates.dtype),
            means=np.pad(old.means, ((0, 0), (0, added))),
            covariance=block_diag(old.covariance, strength * np.eye(added)),
            blur=np.pad(old.blur, (0, added)),
        )

    return replace(
        model,
        rows=side(model.rows, np.zeros((len(model.rows.means), added), np.float32)),
        columns=side(model.columns, axes[:, seen] * np.sqrt(strength / squares[seen])),
    )


def residual_axes(data: Data, model: Model, count: int, generator: np.random.Generator) -> Floats:
    """Roughly the leading column factors of what the model leaves unexplained."""
    left, right = model.estimate()

    def scales(side: Side) -> Floats:
        # Unscaled, the leading singular vectors would sit on the fullest or noisiest lines.
        squares = side.precisions / (side.shares + 1 / len(side.shares))
        return np.sqrt(squares / squares.mean()).astype(left.dtype)[:, None]

    by_row, by_column = scales(model.rows), scales(model.columns)
    svd = operator_svd(
        lambda block: by_row * data.rows.entries.residual_times(left, right, by_column * block),
        lambda block: by_column * data.columns.entries.residual_times(right, left, by_row * block),
        generator.standard_normal((len(right), count)).astype(left.dtype),
        wanted=count,
        limit=2 if data.is_ample(count) else 3,
    )
    return svd.right * by_column / model.columns.precisions[:, None]


def swept(
    data: Data, model: Model, *, penalty: float | None = None, least_noise: float | None = None
) -> tuple[Model, float]:
    """Update the rows, then the columns. Also gives the mean square by which the cells moved.

    With a `penalty`, the priors' precisions are multiplied by it, and no prior is learned. The
    noise is learned only if the least that its variance may be is given.
    """
    rows, row_move = solved(data.rows, model.rows, model.columns, penalty)
    model = replace(model, rows=rows)
    if least_noise is not None:
        least_noise = max(least_noise, model.least_noise)
        losses = data.rows.entries.row_losses(*model.estimate(), model.columns.precisions)
        rows = with_noise(data.rows, rows, model.columns, losses, least_noise)
    columns, column_move = solved(data.columns, model.columns, rows, penalty)
    model = replace(model, rows=rows, columns=columns)
    if least_noise is not None:
        losses = data.columns.entries.row_losses(*model.estimate()[::-1], rows.precisions)
        columns = with_noise(data.columns, columns, rows, losses, least_noise / rows.noise)
        # The rows carry the common level of the noise.
        model = replace(
            model,
            rows=replace(rows, precisions=rows.precisions / columns.noise),
            columns=replace(columns, precisions=columns.precisions * columns.noise),
        )
    return _in_precision(_ordered(model)), row_move + column_move


def _ordered(model: Model) -> Model:
    """Turn the factors to their principal axes, balance them, and drop the dead ones."""
    if not model.rank:
        return model
    left, right = _root(model.rows), _root(model.columns)
    u, strengths, vt = np.linalg.svd(left.T @ right)
    alive = (strengths**2 > _DEAD * model.noise) & (strengths > 1e-12 * strengths[0])
    scales = 1 / np.sqrt(strengths[alive])
    return replace(
        model,
        rows=model.rows.mixed(right @ vt[alive].T * scales),
        columns=model.columns.mixed(left @ u[:, alive] * scales),
    )


def _root(side: Side) -> Floats:
    values, turn = np.linalg.eigh(second_moment(side.factors, side.shares))
    return turn * np.sqrt(np.maximum(values, 0))


def _in_precision(model: Model) -> Model:
    """The model in float32, unless its noise is too small for that."""
    dtype = np.float32 if model.noise > _SINGLE_PRECISION * model.size else np.float64
    return replace(model, rows=model.rows.cast(dtype), columns=model.columns.cast(dtype))
