"""A Gibbs sampler for a factor model with row and column effects.

    value[i, j] ~ normal(a[i] + b[j] + u[i] @ v[j], 1 / (precision * trust[i] * trust[j]))
    (u[i], a[i]) ~ normal(features[i] @ slopes, covariance), and likewise for the columns

The slopes, covariances, precision and trusts are drawn too. This is the model of Salakhutdinov and
Mnih (2008) with effects, a noise level for each row and column, and features in the prior mean.
"""

import math

import numpy as np
from scipy.linalg import lapack

from rankfill.core.convergence import Factors
from rankfill.core.svd import factor_svd, operator_svd, truncated_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.validation.effects import fit_effects

# Single precision cannot resolve less noise than this in values of unit size.
_LEAST_NOISE = 1e-3
# The Wishart prior's scale. Under little noise it shrinks, or idle factors would fit that noise.
_PRIOR_SCALE = 0.3
_TRUST_SHAPE = 4.0
_PATTERN_FEATURES = 16
# A draw lands this far beyond the mean from the last one (Adler, 1981). The posterior is the
# same, but it is crossed faster, and the errors of successive draws cancel.
_OVERSHOOT = 0.7


class _Side:
    """The rows' (or columns') factors, with their effects last."""

    def __init__(
        self,
        entries: LocalEntries,
        factors: Floats,
        features: Floats,
        generator: np.random.Generator,
    ) -> None:
        self.entries = entries
        self.generator = generator
        self.features = features.astype(np.float32)
        self.gram = features.T @ features
        self.factors = factors.astype(np.float32)
        self.trust: Floats = np.ones(len(factors), np.float32)
        self.ridge = 1.0
        self.draw_prior(_PRIOR_SCALE)

    def draw(self, other: "_Side", precision: float, overshoot: float) -> None:
        right = other.factors.copy()
        right[:, -1] = 1
        noise = self.generator.standard_normal(self.factors.shape, np.float32)
        drawn = self.entries.solve_rows(
            right,
            self.prior,
            shift=self.shift,
            offsets=other.factors[:, -1],
            row_weights=precision * self.trust,
            column_weights=other.trust,
            noise=noise * math.sqrt((1 - overshoot) / (1 + overshoot)),
        )
        self.factors = drawn + overshoot * (drawn - self.factors)

    def draw_prior(self, scale: float) -> None:
        """Draw from the normal-Wishart posterior of the slopes and the inverse covariance."""
        count, width = self.factors.shape
        ridges = np.full(self.features.shape[1], self.ridge)
        ridges[0] = 1
        root = _inverse_root(self.gram + np.diag(ridges))
        factors = self.factors.astype(np.float64)
        explained = root @ (self.features.T @ factors)
        scatter = factors.T @ factors - explained.T @ explained
        scatter.flat[:: width + 1] += scale
        bartlett = np.tril(self.generator.standard_normal((width, width)), -1)
        np.fill_diagonal(
            bartlett, self.generator.chisquare(count + width - np.arange(width)) ** 0.5
        )
        half = _inverse_root(scatter).T @ bartlett
        whitened = root.T @ (explained @ half + self.generator.standard_normal(explained.shape))
        self.prior = half @ half.T
        shift = (whitened @ half.T).astype(np.float32)
        self.shift = shift if len(shift) == 1 else self.features @ shift
        if len(shift) > 1:
            self.ridge = self.generator.chisquare(whitened[1:].size) / np.sum(whitened[1:] ** 2)


class Chain:
    """The sampler's state, for entries of about zero mean and unit spread.

    With `informed`, a row's prior mean depends on which of its cells are measured, as a viewer's
    taste shows in what they rate. `start` is an earlier estimate, but for its effects and size.
    """

    def __init__(
        self,
        entries: LocalEntries,
        rank: int,
        generator: np.random.Generator,
        *,
        informed: bool = False,
        start: Factors | None = None,
    ) -> None:
        self.generator = generator
        self.uneven = False
        self.sweeps = 0
        factors, variance = _first_factors(entries, rank, start, generator)
        self.precision = 4 / variance
        features = _features(entries, informed, generator)
        self.sides = [
            _Side(*parts, generator)
            for parts in zip((entries, entries.T), factors, features, strict=True)
        ]

    @property
    def noise(self) -> float:
        """The standard deviation of a typical entry's noise."""
        return 1 / math.sqrt(self.precision)

    def make_uneven(self) -> None:
        """From now on, rows and columns have noise levels of their own."""
        self.uneven = True
        self._draw_noise(*self.table())

    def table(self) -> Factors:
        """Two factors whose product is the table as last drawn."""
        rows, columns = self.sides
        left = np.hstack([rows.factors, np.ones_like(rows.factors[:, :1])])
        right = np.hstack([columns.factors, columns.factors[:, -1:]])
        right[:, -2] = 1
        return left, right

    def sweep(self) -> Factors:
        """Draw everything once, and give the new `table`."""
        rows, columns = self.sides
        overshoot = _OVERSHOOT if self.sweeps else 0.0
        rows.draw(columns, self.precision, overshoot)
        columns.draw(rows, self.precision, overshoot)
        left, right = self.table()
        self.sweeps += 1
        # Once they have settled, the priors and the noise move little and cost as much as the rest.
        if self.sweeps < 8 or self.sweeps % 3 == 0:
            for side in self.sides:
                side.draw_prior(min(_PRIOR_SCALE, 2 * self.noise))
            self._draw_noise(left, right)
        return left, right

    def _draw_noise(self, left: Floats, right: Floats) -> None:
        rows, columns = self.sides
        losses = rows.entries.row_losses(left, right, columns.trust)
        total = float(losses @ rows.trust)
        count = rows.entries.count
        self.precision = self.generator.chisquare(count + 1) / (total + count * _LEAST_NOISE**2)
        if self.uneven:
            rows.trust = self._draw_trust(rows, losses)
            losses = columns.entries.row_losses(right, left, rows.trust)
            columns.trust = self._draw_trust(columns, losses)

    def _draw_trust(self, side: _Side, losses: Floats) -> Floats:
        draws = self.generator.standard_gamma(_TRUST_SHAPE + side.entries.row_counts / 2)
        return (draws / (_TRUST_SHAPE + self.precision * losses / 2)).astype(np.float32)


def _inverse_root(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor."""
    return lapack.dtrtri(lapack.dpotrf(matrix, lower=True)[0], lower=True)[0]


def _first_factors(
    entries: LocalEntries, rank: int, start: Factors | None, generator: np.random.Generator
) -> tuple[list[Floats], float]:
    """The effects, the leading components of what they leave, and the variance of that."""
    left, right = fit_effects(entries, sweeps=2)
    rest = entries.with_values((entries.values - entries.predict(left, right)).astype(np.float32))
    variance = float(np.average(rest.values**2, weights=rest.weights)) + _LEAST_NOISE**2
    if start is None:
        svd = truncated_svd(rest, rank, generator, limit=2, dtype=np.float32)
    else:
        svd = factor_svd(*(side - side.mean(axis=0) for side in start)).truncated(rank)
    squares = svd.values.astype(np.float64) ** 2
    sizes = (variance * squares / (squares.sum() or 1.0)) ** 0.25
    sides = []
    for vectors, effects in ((svd.left, left[:, 0]), (svd.right, right[:, 1])):
        factors = 0.1 * variance**0.25 * generator.standard_normal((len(vectors), rank))
        factors[:, : len(sizes)] += vectors * (sizes * math.sqrt(len(vectors)))
        sides.append(np.column_stack([factors, effects]))
    return sides, variance


def _features(
    entries: LocalEntries, informed: bool, generator: np.random.Generator
) -> list[Floats]:
    """For each side a constant and, if wanted, the log counts and the pattern's leading vectors."""
    constants: list[Floats] = [np.ones((size, 1)) for size in entries.shape]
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
