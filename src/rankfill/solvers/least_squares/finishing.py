"""Gauss-Newton steps with no penalty, down to the optimum itself."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.convergence import Factors, goal, product_norm, remaining, runaway_size
from rankfill.core.driver import Step
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.projection import Point, descend, is_direct

_GRADIENT_STEPS = 100
_PATIENCE = 20
_PARALLEL, _SLOW, _LONGEST_LEAP = 0.99, 0.7, 100


def finish(entries: Entries, right: Floats, tolerance: float | None) -> Iterator[Step[Factors]]:
    """Descend from the span of `right`, and end if the loss no longer falls.

    A step's residual is its estimated relative distance from the limit, over the goal.
    """
    rank = right.shape[1]
    ridge = np.zeros(rank)
    iterations = None if is_direct(entries, rank) else _GRADIENT_STEPS
    # Lines with too few entries wander freely, and move no others.
    rows, columns = (
        (counts >= rank)[:, None] for counts in (entries.row_counts, entries.column_counts)
    )
    largest = runaway_size(entries)
    total = float(entries.row_squares().sum()) or 1.0
    damping, lengths, losses = 1e-3, [], []
    leaps = _Leaps(entries)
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
        distance = max(remaining(lengths), lengths[-1] * leaps.longest)
        yield Step((left, right), distance / goal(tolerance, math.sqrt(moved.loss / total)))
        right = leaps.after(moved, right - point.right)
        losses.append(moved.loss)
        if len(losses) > _PATIENCE and losses[-1] > (1 - 1e-9) * losses[-1 - _PATIENCE]:
            return


class _Leaps:
    """Aitken's extrapolation. A large residual, as at too low a rank, makes the steps creep."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self.longest = 0.0  # In steps. What crept once still does, though quicker parts hide it.
        self.last: Floats | None = None

    def after(self, point: Point, move: Floats) -> Floats:
        """The right factor to go on from: further along a move that repeats, if that is lower."""
        last, self.last = self.last, move
        if last is None:
            return point.right
        before, now = float(np.linalg.norm(last)), float(np.linalg.norm(move))
        if now <= _SLOW * before or np.vdot(last, move) <= _PARALLEL * before * now:
            return point.right
        steps = now / max(before - now, now / _LONGEST_LEAP)
        while steps > 1:
            trial = Point.at(self.entries, point.right + steps * move, np.zeros(move.shape[1]))
            if trial.loss < point.loss:
                self.longest, self.last = max(self.longest, steps), None
                return trial.right
            steps /= 3
        return point.right
