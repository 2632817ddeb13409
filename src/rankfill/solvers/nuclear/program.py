"""The convex program in units of its own, and the bounds on its optimal value."""

import math
from dataclasses import dataclass

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.leverage import significant
from rankfill.core.svd import Svd, factor_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.nuclear.weights import NormWeights


@dataclass(frozen=True)
class Program:
    """Minimise ‖X‖* + ‖P(X − M)‖² / (2 penalty), or else ‖X‖* with ‖P(X − M)‖ ≤ radius.

    Norms of residuals count the entries' weights. A weighted nuclear norm is absorbed by solving
    for R X C, and the values are of unit size.
    """

    entries: LocalEntries
    penalty: float
    radius: float
    weights: NormWeights
    norm_unit: float  # Of the nuclear norm, in the data's units.
    penalty_unit: float

    @classmethod
    def of(
        cls,
        entries: LocalEntries,
        weights: NormWeights | None = None,
        *,
        penalty: float = 0.0,
        noise: float = 0.0,
    ) -> "Program":
        """The program for a `penalty` or a `noise` in the data's units; exact with neither."""
        if entries.weights is not None and not entries.weights.all():
            entries = entries.subset(entries.weights > 0)
        trust = entries.weights if penalty or noise else None
        if weights is None:
            weights = np.ones(entries.shape[0]), np.ones(entries.shape[1])
        else:
            entries = entries.scaled(*weights)
            if penalty or noise:
                squares = (weights[0][entries.rows] * weights[1][entries.columns]) ** 2
                trust = (1.0 if trust is None else trust) / squares
        unit, mean = entries.typical_size, 1.0 if trust is None else float(trust.mean())
        values = np.divide(entries.values, unit, dtype=np.float64)
        return cls(
            LocalEntries(entries.pattern, values, None if trust is None else trust / mean),
            penalty / unit / mean,
            noise / unit * math.sqrt(entries.count / mean),
            weights,
            unit,
            unit * mean,
        )

    def to_data(self, svd: Svd) -> tuple[Floats, Floats]:
        """Factors of this estimate in the data's units, with at least one column."""
        if not len(svd.values):
            return np.zeros((len(svd.left), 1)), np.zeros((len(svd.right), 1))
        left, right = svd.balanced()
        root = math.sqrt(self.norm_unit)
        return left * (root / self.weights[0][:, None]), right * (root / self.weights[1][:, None])

    def from_data(self, fit: Fit) -> Svd:
        """An earlier fit as an estimate for this program."""
        root = math.sqrt(self.norm_unit)
        left, right = (
            factor * (weights[:, None] / root)
            for factor, weights in zip((fit.left, fit.right), self.weights, strict=True)
        )
        return significant(factor_svd(left, right))

    def residual(self, estimate: Svd) -> Floats:
        """M − X at the entries."""
        return self.entries.values - self.entries.predict(*estimate.balanced())

    def inner(self, first: Floats, second: Floats) -> float:
        """The weighted inner product of two vectors of one number an entry."""
        weights = self.entries.weights
        return float(first @ (second if weights is None else second * weights))

    def length(self, values: Floats) -> float:
        """The weighted norm of a vector of one number an entry."""
        return math.sqrt(self.inner(values, values))

    def nuclear_bound(self, values: Floats) -> float:
        """At least the nuclear norm of the matrix with these values: each line has rank one."""
        matrix = LocalEntries(self.entries.pattern, values)
        wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
        return float(np.sqrt(wide.row_squares()).sum())

    def value(self, norm: float, residual: Floats) -> float:
        """The objective at an estimate with this nuclear norm and residual M − X."""
        return norm + self.inner(residual, residual) / (2 * self.penalty) if self.penalty else norm

    def repair_cost(self, residual: Floats) -> float:
        """The most that the nuclear norm grows when just enough of the residual is added to X."""
        length = self.length(residual)
        if self.penalty or length <= self.radius:
            return 0.0
        return (1 - self.radius / length) * self.nuclear_bound(residual)

    def lower_bound(self, multiplier: Floats, spectral_norm: float) -> float:
        """The dual objective at the best multiple of W ∘ multiplier with a spectral norm ≤ 1."""
        length = self.length(multiplier)
        gain = self.inner(multiplier, self.entries.values) - self.radius * length
        if gain <= 0 or not spectral_norm:
            return 0.0
        curvature = self.penalty * length**2
        multiple = 1 / max(spectral_norm, curvature / gain)
        return multiple * (gain - multiple * curvature / 2)
