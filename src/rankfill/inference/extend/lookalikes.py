"""New rows completed from the fitted rows that they resemble.

This is the Gaussian process of `blend.smoothers.by_similarity`, given the fitted table.
"""

from dataclasses import dataclass

import numpy as np

from rankfill.inference.blend.gaussian import condition
from rankfill.inference.blend.smoothers import additive_part, likeness
from rankfill.kernels.arrays import Floats, Mask

_ROUNDS = 3
_BATCH = 2048


@dataclass(frozen=True)
class Lookalikes:
    """Filled `rows` less their `mean`, with what kernel regression on them needs."""

    mean: Floats
    rows: Floats
    reach: float
    coefficients: Floats
    covariance: Floats

    @classmethod
    def of(cls, filled: Floats) -> "Lookalikes":
        """Learn from a table with no gaps."""
        rows = filled - filled.mean(axis=0)
        points = _points(rows)
        reach = float(np.sqrt(2 * np.mean(np.sum(points**2, axis=1)))) + 1e-12
        coefficients = np.linalg.solve(likeness(points), rows - rows.mean(axis=1, keepdims=True))
        # The added constant lets a row shift as a whole.
        covariance = likeness((filled - additive_part(filled) / 2).T).astype(np.float64) + 1
        return cls(filled.mean(axis=0), rows, reach, coefficients, covariance)

    def estimates(self, table: Floats, known: Mask, start: Floats) -> Floats:
        """Two estimates, (2, rows, columns): reached from `start`, and from the nearest rows."""
        results = np.empty((2, *table.shape))
        for first in range(0, len(table), _BATCH):
            part = slice(first, first + _BATCH)
            given, seen = (table[part] - self.mean) * known[part], known[part]
            begun = np.where(seen, given, start[part] - self.mean)
            nearest = self._conditioned(given, seen, self._nearest(given, seen))
            results[:, part] = [self._refined(given, seen, guess) for guess in (begun, nearest)]
        return results + self.mean

    def _nearest(self, given: Floats, known: Mask) -> Floats:
        """The fitted rows, weighed by the inverse fourth power of distance in the known cells."""
        squares = np.sum(given**2, axis=1)[:, None] + known @ self.rows.T**2
        squares = (squares - 2 * given @ self.rows.T).clip(min=1e-9 * self.reach**2)
        weights = (squares.min(axis=1, keepdims=True) / squares) ** 2
        return weights @ self.rows / weights.sum(axis=1, keepdims=True)

    def _refined(self, given: Floats, known: Mask, guess: Floats) -> Floats:
        fitted = _points(self.rows)
        for _ in range(_ROUNDS):
            points = _points(guess)
            squares = np.sum(points**2, axis=1)[:, None] + np.sum(fitted**2, axis=1)
            distances = np.sqrt((squares - 2 * points @ fitted.T).clip(min=0))
            means = np.exp(distances / -self.reach) @ self.coefficients
            guess = self._conditioned(given, known, means + guess.mean(axis=1, keepdims=True))
        return guess

    def _conditioned(self, given: Floats, known: Mask, means: Floats) -> Floats:
        return means + condition(self.covariance, known, (given - means) * known, False)[0]


def _points(rows: Floats) -> Floats:
    return rows - rows.mean(axis=1, keepdims=True) / 2
