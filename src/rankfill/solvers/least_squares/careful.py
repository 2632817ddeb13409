"""What the solver does when sweeps are slow: anneal, finish by Gauss-Newton, and restart."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step
from rankfill.core.svd import Svd, factor_svd, orthonormal
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares import annealing
from rankfill.solvers.least_squares.progress import goal, product_norm
from rankfill.solvers.least_squares.projection import Point, descend, is_small

# An estimate this many times the size of the entries has run off towards infinity.
_DIVERGED = 1e5


def anneal(entries: Entries, rank: int, generator: np.random.Generator) -> Iterator[Step[Svd]]:
    """Lower the penalty until it no longer matters, at which the residual is zero."""
    fit = annealing.begin(entries, rank, generator)
    while True:
        fit = annealing.cooled(entries, fit)
        faded = fit.level < max(
            0.01 * fit.edge, fit.share * max(1e-3 * fit.svd.values[-1], 1e-9 * fit.svd.values[0])
        )
        yield Step(fit.svd, 0.0 if faded or not fit.loss else math.inf)


def finish(entries: Entries, right: Floats, tolerance: float | None) -> Iterator[Step[Point]]:
    """Gauss-Newton with no penalty, from the span of `right`.

    A step's residual is its estimated relative distance from the limit, over the goal.
    """
    rank = right.shape[1]
    ridge = np.zeros(rank)
    iterations = None if is_small(entries, rank) else 100
    rows, columns = (counts >= rank for counts in (entries.row_counts, entries.column_counts))
    cells = math.sqrt(entries.shape[0] * entries.shape[1])
    total = float(entries.row_squares().sum()) or 1.0
    point, damping, previous = Point.at(entries, orthonormal(right), ridge), 1e-3, math.inf
    while True:
        moved, damping = descend(entries, point, ridge, damping, iterations)
        left, right = moved.left[rows], moved.right[columns]
        size = product_norm(left, right.T @ right)
        change = factor_svd(
            np.hstack([moved.left, -point.left]) * rows[:, None],
            np.hstack([moved.right, point.right]) * columns[:, None],
        )
        length = float(np.linalg.norm(change.values)) / (size or 1.0)
        if not size < _DIVERGED * cells * entries.typical_size:
            yield Step(point, math.nan)
        rate = min(length / (previous or 1.0), 0.99) if previous < math.inf else 0.9
        distance = length * max(rate / (1 - rate), 1.0)
        yield Step(moved, distance / goal(tolerance, math.sqrt(moved.loss / total)))
        point, previous = Point.at(entries, orthonormal(moved.right), ridge), length
