"""Running means of many drawn tables."""

import numpy as np

from rankfill.core.svd import Svd, factor_svd, operator_svd
from rankfill.kernels.arrays import Floats

_STACKED_NUMBERS = 2**24


class FactorMean:
    """The mean of products `left @ right.T`: its effects, and `width` components of the rest.

    By default it keeps twice as many components as a draw has.
    """

    def __init__(self, width: int | None) -> None:
        self.width = width or 0
        self.count = 0
        self._lefts: list[Floats] = []
        self._rights: list[Floats] = []
        self._row_effects = self._column_effects = np.zeros(1)

    def add(self, left: Floats, right: Floats) -> None:
        """Count one more table."""
        self.width = self.width or 2 * left.shape[1]
        left_mean, right_mean = left.mean(axis=0), right.mean(axis=0)
        self._lefts.append(left - left_mean)
        self._rights.append(right - right_mean)
        self._row_effects = self._row_effects + self._lefts[-1] @ right_mean
        self._column_effects = self._column_effects + right @ left_mean
        self.count += 1
        stacked = sum(factor.shape[1] for factor in self._lefts)
        if stacked > max(3 * self.width, _STACKED_NUMBERS // (len(left) + len(right))):
            svd = self._sum()
            self._lefts, self._rights = [svd.left * svd.values], [svd.right]

    def factors(self) -> tuple[Floats, Floats]:
        """The mean, in float64. Its last two components are the row and the column effects."""
        svd = self._sum()
        left = np.column_stack([svd.left * svd.values, self._row_effects]) / self.count
        return (
            np.column_stack([left, np.ones(len(left))]),
            np.column_stack(
                [svd.right, np.ones(len(svd.right)), self._column_effects / self.count]
            ),
        )

    def _sum(self) -> Svd:
        left, right = np.hstack(self._lefts), np.hstack(self._rights)
        width = min(self.width + 4, len(left), len(right))
        if left.shape[1] <= width:
            return factor_svd(left, right).truncated(self.width)
        mix = np.random.default_rng(0).standard_normal((right.shape[1], width), np.float32)
        return operator_svd(
            lambda block: left @ (right.T @ block),
            lambda block: right @ (left.T @ block),
            right @ mix,
            wanted=width,
            limit=2,
        ).truncated(self.width)


class CellMoments:
    """The mean and the variance of each cell of products `left @ right.T`."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.count = 0
        self._sums, self._squares = np.zeros((2, *shape), np.float32)

    def add(self, left: Floats, right: Floats) -> None:
        """Count one more table."""
        table = left @ right.T
        self._sums += table
        self._squares += np.square(table, out=table)
        self.count += 1

    def means(self) -> Floats:
        """Each cell's mean."""
        return self._sums / self.count

    def variances(self) -> Floats:
        """Each cell's variance."""
        return (self._squares / self.count - self.means() ** 2).clip(min=0)
