"""The running mean of many low-rank tables."""

import numpy as np

from rankfill.core.svd import Svd, factor_svd, operator_svd
from rankfill.kernels.arrays import Floats

_STACKED_NUMBERS = 2**24


class Average:
    """A sum of products `left @ right.T`, cut back to `width` whenever its factors grow large."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.count = 0
        self._lefts: list[Floats] = []
        self._rights: list[Floats] = []

    def add(self, left: Floats, right: Floats) -> None:
        """Count one more table."""
        self._lefts.append(left)
        self._rights.append(right)
        self.count += 1
        stacked = sum(factor.shape[1] for factor in self._lefts)
        if stacked > max(3 * self.width, _STACKED_NUMBERS // (len(left) + len(right))):
            svd = self._sum()
            self._lefts, self._rights = [svd.left * svd.values], [svd.right]

    def factors(self) -> tuple[Floats, Floats]:
        """The mean, in float64."""
        svd = self._sum()
        return svd.left * (svd.values.astype(np.float64) / self.count), svd.right.astype(np.float64)

    def _sum(self) -> Svd:
        left, right = np.hstack(self._lefts), np.hstack(self._rights)
        width = min(self.width, len(left), len(right))
        if left.shape[1] <= width:
            return factor_svd(left, right)
        mix = np.random.default_rng(0).standard_normal((right.shape[1], width), np.float32)
        return operator_svd(
            lambda block: left @ (right.T @ block),
            lambda block: right @ (left.T @ block),
            right @ mix,
            wanted=width,
            limit=2,
        )
