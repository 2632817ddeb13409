"""Gauss-Newton steps with no penalty, down to the optimum itself."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.progress import Factors, goal, product_norm
from rankfill.solvers.least_squares.projection import Point, descend, is_small

# An estimate this many times the size of the entries has run off towards infinity.
_DIVERGED = 1e5
_GRADIENT_STEPS = 100
_PATIENCE = 20


def finish(entries: Entries, right: Floats, tolerance: float | None) -> Iterator[Step[Factors]]:
    """Descend from the span of `right`, and end if the loss no longer falls.

    A step's residual is its estimated relative distance from the limit, over the goal.
    """
    rank = right.shape[1]
    ridge = np.zeros(rank)
    iterations = None if is_small(entries, rank) else _GRADIENT_STEPS
    # Lines with too few entries wander freely, and move no others.
    rows, columns = (
        (counts >= rank)[:, None] for counts in (entries.row_counts, entries.column_counts)
    )
    largest = _DIVERGED * entries.typical_size * math.sqrt(entries.shape[0] * entries.shape[1])
    total = float(entries.row_squares().sum()) or 1.0
    damping, previous, losses = 1e-3, 0.0, []
    while True:
        point = Point.at(entries, orthonormal(right.astype(np.float64)), ridge)
        moved, damping = descend(entries, point, ridge, damping, iterations)
        left, right = moved.left, moved.right
        size = product_norm(left * rows, (right * columns).T @ right)
        if not size < largest:
            yield Step((point.left, point.right), math.nan)
        sides = np.hstack([right, right - point.right]) * columns
        change = product_norm(np.hstack([left - point.left, point.left]) * rows, sides.T @ sides)
        length = change / (size or 1.0)
        rate = min(length / previous, 0.99) if previous else 0.99
        distance = length * max(rate / (1 - rate), 1.0)
        yield Step((left, right), distance / goal(tolerance, math.sqrt(moved.loss / total)))
        previous = length
        losses.append(moved.loss)
        if len(losses) > _PATIENCE and losses[-1] > (1 - 1e-7) * losses[-1 - _PATIENCE]:
            return
