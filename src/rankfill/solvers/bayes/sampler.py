"""A Gibbs sampler for a factor model with row and column effects.

    value[i, j] ~ normal(a[i] + b[j] + u[i] @ v[j], 1 / (precision * trust[i] * trust[j]))
    (u[i], a[i]) ~ normal(features[i] @ slopes, covariance), and likewise for the columns

The slopes, covariances, precision and trusts are drawn too. This is the model of Salakhutdinov and
Mnih (2008) with effects, a noise level for each row and column, and features in the prior mean.
"""

import numpy as np

from rankfill.core.svd import operator_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries

# Single precision cannot resolve less noise than this in values of unit size.
_LEAST_NOISE = 1e-3
_PRIOR_SCALE = 0.3
_TRUST_SHAPE = 4.0
_PATTERN_FEATURES = 16


class _Side:
    """The rows' (or columns') factors, with their effects last."""

    def __init__(
        self, entries: LocalEntries, rank: int, features: Floats, generator: np.random.Generator
    ) -> None:
        self.entries = entries
        self.generator = generator
        self.features = features.astype(np.float32)
        self.gram = features.T @ features
        self.factors = np.float32(0.1) * self._normal(entries.shape[0], rank + 1)
        self.trust: Floats | None = None
        self.ridge = 1.0
        self._draw_prior()

    def draw(self, other: "_Side", precision: float) -> None:
        right = other.factors.copy()
        right[:, -1] = 1
        trust = np.ones(len(self.factors), np.float32) if self.trust is None else self.trust
        self.factors = self.entries.solve_rows(
            right,
            self.prior,
            shift=self.shift,
            offsets=other.factors[:, -1],
            row_weights=np.float32(precision) * trust,
            column_weights=other.trust,
            noise=self._normal(*self.factors.shape),
        )

    def _draw_prior(self) -> None:
        """Draw from the normal-Wishart posterior of the slopes and the inverse covariance."""
        count, width = self.factors.shape
        ridges = np.r_[1.0, np.full(len(self.gram) - 1, self.ridge)]
        root = np.linalg.inv(np.linalg.cholesky(self.gram + np.diag(ridges)))
        explained = root @ (self.features.T @ self.factors)
        factors = self.factors.astype(np.float64)
        scatter = factors.T @ factors - explained.T @ explained + _PRIOR_SCALE * np.eye(width)
        bartlett = np.tril(self.generator.standard_normal((width, width)), -1)
        np.fill_diagonal(
            bartlett, self.generator.chisquare(count + width - np.arange(width)) ** 0.5
        )
        half = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
        whitened = root.T @ (explained @ half + self.generator.standard_normal(explained.shape))
        self.prior = half @ half.T
        shift = (whitened @ half.T).astype(np.float32)
        self.shift = shift if len(shift) == 1 else self.features @ shift
        if len(shift) > 1:
            self.ridge = self.generator.chisquare(whitened[1:].size) / np.sum(whitened[1:] ** 2)

    def _normal(self, *shape: int) -> Floats:
        return self.generator.standard_normal(shape, np.float32)


class Chain:
    """The sampler's state, for entries of about zero mean and unit spread.

    With `uneven`, rows and columns have noise levels of their own. With `informed`, a row's prior
    mean depends on which of its cells are measured, as a viewer's taste shows in what they rate.
    """

    def __init__(
        self,
        entries: LocalEntries,
        rank: int,
        generator: np.random.Generator,
        *,
        uneven: bool = False,
        informed: bool = False,
    ) -> None:
        self.generator = generator
        self.uneven = uneven
        self.precision = 4.0
        self.sweeps = 0
        self.sides = [
            _Side(side, rank, features, generator)
            for side, features in zip(
                (entries, entries.T), _features(entries, informed, generator), strict=True
            )
        ]

    def sweep(self) -> tuple[Floats, Floats]:
        """Draw everything once, and give two factors whose product is the drawn table."""
        rows, columns = self.sides
        rows.draw(columns, self.precision)
        columns.draw(rows, self.precision)
        left = np.hstack([rows.factors, np.ones_like(rows.factors[:, :1])])
        right = np.hstack([columns.factors, columns.factors[:, -1:]])
        right[:, -2] = 1
        self.sweeps += 1
        # Once they have settled, the priors and the noise move little and cost as much as the rest.
        if self.sweeps < 12 or self.sweeps % 3 == 0:
            rows._draw_prior()
            columns._draw_prior()
            self._draw_noise(left, right)
        return left, right

    def _draw_noise(self, left: Floats, right: Floats) -> None:
        rows, columns = self.sides
        losses = rows.entries.row_losses(left, right, columns.trust)
        total = losses.sum() if rows.trust is None else losses @ rows.trust
        count = rows.entries.count
        self.precision = self.generator.chisquare(count + 1) / (total + count * _LEAST_NOISE**2)
        if self.uneven:
            rows.trust = self._draw_trust(rows, losses)
            losses = columns.entries.row_losses(right, left, rows.trust)
            columns.trust = self._draw_trust(columns, losses)

    def _draw_trust(self, side: _Side, losses: Floats) -> Floats:
        draws = self.generator.standard_gamma(_TRUST_SHAPE + side.entries.row_counts / 2)
        return (draws / (_TRUST_SHAPE + self.precision * losses / 2)).astype(np.float32)


def _features(
    entries: LocalEntries, informed: bool, generator: np.random.Generator
) -> list[Floats]:
    """For each side a constant and, if wanted, the log counts and the pattern's leading vectors."""
    constants = [np.ones((size, 1)) for size in entries.shape]
    if not informed:
        return constants
    counts = entries.row_counts, entries.column_counts
    ones = LocalEntries(entries.pattern, np.ones(entries.count, np.float32))
    pattern = ones.scaled(*(np.maximum(side, 1) ** -0.25 for side in counts))
    start = generator.standard_normal((entries.shape[1], min(_PATTERN_FEATURES, *entries.shape)))
    svd = operator_svd(pattern.times, pattern.T.times, start.astype(np.float32), wanted=1, limit=3)
    features = []
    for constant, side, vectors in zip(constants, counts, (svd.left, svd.right), strict=True):
        vectors = vectors * svd.values**0.5
        vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
        block = np.column_stack([np.log1p(side), vectors])
        features.append(np.hstack([constant, block - block.mean(axis=0)]))
    return features
