"""Gauss-Newton steps with no penalty, down to the optimum itself."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.convergence import Factors, goal, product_norm, remaining, runaway_size
from rankfill.core.driver import Step
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.projection import Point, descend, is_small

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
    largest = runaway_size(entries)
    total = float(entries.row_squares().sum()) or 1.0
    damping, lengths, losses = 1e-3, [], []
    while True:
        point = Point.at(entries, orthonormal(right.astype(np.float64)), ridge)
        moved, damping = descend(entries, point, ridge, damping, iterations)
        left, right = moved.left, moved.right
        size = product_norm(left * rows, (right * columns).T @ right)
        if not size < largest:
            yield Step((point.left, point.right), math.nan)
        sides = np.hstack([right, right - point.right]) * columns
        change = product_norm(np.hstack([left - point.left, point.left]) * rows, sides.T @ sides)
        lengths.append(change / (size or 1.0))
        yield Step(
            (left, right), remaining(lengths) / goal(tolerance, math.sqrt(moved.loss / total))
        )
        losses.append(moved.loss)
        if len(losses) > _PATIENCE and losses[-1] > (1 - 1e-9) * losses[-1 - _PATIENCE]:
            return
