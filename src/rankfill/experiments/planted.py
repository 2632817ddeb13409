"""Random low-rank matrices with a known answer."""

from dataclasses import dataclass

import numpy as np

from rankfill.core.observations import Observations
from rankfill.core.svd import basis_and_core
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.products import predict


@dataclass(frozen=True)
class Planted:
    """The matrix `left @ right.T`."""

    left: Floats
    right: Floats

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.left), len(self.right)

    def measure(self, rows: Integers, columns: Integers) -> Floats:
        """The values of these cells."""
        return predict(self.left, self.right, rows, columns)

    def observe(self, rows: Integers, columns: Integers) -> Observations:
        """These cells with their values."""
        return Observations(rows, columns, self.measure(rows, columns), self.shape)

    def error(self, left: Floats, right: Floats) -> float:
        """The relative Frobenius error of `left @ right.T` over the whole matrix."""
        difference = _norm(np.hstack([left, -self.left]), np.hstack([right, self.right]))
        return difference / _norm(self.left, self.right)


def planted(
    shape: tuple[int, int], rank: int, generator: np.random.Generator, alpha: float = 0.0
) -> Planted:
    """Standard normal factors, with row and column i scaled by i ** -alpha (a power law)."""
    left, right = (
        generator.standard_normal((size, rank)) * np.arange(1, size + 1.0)[:, None] ** -alpha
        for size in shape
    )
    return Planted(left, right)


def ill_conditioned(
    shape: tuple[int, int], rank: int, generator: np.random.Generator, ratio: float
) -> Planted:
    """Random singular vectors, with values log-spaced from `ratio` down to 1."""
    left, right = (np.linalg.qr(generator.standard_normal((size, rank)))[0] for size in shape)
    return Planted(left * np.geomspace(ratio, 1, rank), right)


def uniform_pattern(
    shape: tuple[int, int], count: int, generator: np.random.Generator, at_least: int = 0
) -> tuple[Integers, Integers]:
    """Distinct uniform cells, drawn again until every row and column has `at_least` of them."""
    for _ in range(10_000):
        cells = np.divmod(generator.choice(shape[0] * shape[1], count, replace=False), shape[1])
        if all(
            np.bincount(side, minlength=size).min() >= at_least
            for side, size in zip(cells, shape, strict=True)
        ):
            return cells
    raise ValueError(f"{count} uniform cells seldom put {at_least} in every row and column")


def _norm(left: Floats, right: Floats) -> float:
    return float(np.linalg.norm(basis_and_core(left)[1] @ basis_and_core(right)[1].T))
