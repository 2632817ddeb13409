"""The method "optspace" of Keshavan, Montanari and Oh: trim, project, descend.

The descent minimises F(X, Y), the least ‖P(M - X S Yᵀ)‖² over the r by r matrices S, where X and
Y are orthonormal bases: points of two Grassmann manifolds. It takes conjugate directions,
preconditioned by each row's and each column's own Gram matrix.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankfill.core.conjugate import conjugate_gradients
from rankfill.core.convergence import Factors, goal, needs_double, remaining, runaway_size
from rankfill.core.driver import Step, iterate
from rankfill.core.fit import Fit
from rankfill.core.scaling import in_own_unit
from rankfill.core.settings import Settings
from rankfill.core.svd import basis_and_core, start_basis
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.rank import estimate_rank
from rankfill.solvers.spectral import project, trim
from rankfill.solvers.thin import settled
from rankfill.solvers.uneven import best_of_two_starts

OPTIONS = frozenset({"rank", "start", "weights"})

# S is solved until its gradient is this share of the gradient in X.
_INNER_TOLERANCE = 0.03
_HALVINGS = 12
_LONG_SPAN = 10


def solve(entries: Entries, settings: Settings) -> Fit:
    """Run all three steps, or only the descent from `settings.start`."""
    return best_of_two_starts(_solve, entries, settings)


def _solve(entries: Entries, settings: Settings) -> Fit:
    entries, unit = in_own_unit(entries)
    if (earlier := settings.start) is None:
        rank = settings.rank or estimate_rank(entries, settings.seed)
        x, values, y = project(trim(entries), rank, settings.seed, tolerance=0.05, limit=4)
        s = np.diag(values)
    else:
        rank, generator = (
            settings.rank or max(earlier.rank, 1),
            np.random.default_rng(settings.seed),
        )
        x = start_basis(earlier.right, earlier.left, rank, generator)
        y = start_basis(earlier.left, earlier.right, rank, generator)
        s = (x.T @ earlier.left) @ (earlier.right.T @ y) / unit
    steps = _descent(entries, Point.at(entries, x, s, y), settings.tolerance)
    outcome = iterate(steps, settings, stage="descent", tolerance=1, limit=1000)
    left, right = settled(entries, outcome.state.x @ outcome.state.s, outcome.state.y)
    return Fit(left * unit, right, rank, outcome.stop_reason, outcome.iterations)


@dataclass(frozen=True)
class Point:
    """X and Y, the best S for them, the loss F, and the residual matrix times Y."""

    x: Floats
    s: Floats
    y: Floats
    loss: float
    residual_y: Floats

    @classmethod
    def at(cls, entries: Entries, x: Floats, s: Floats, y: Floats) -> "Point":
        """Solve for S by conjugate gradients from `s`, at O(|E| r + n r²) a step."""
        residual_y, losses = entries.product_pass(x @ s, y, y, 1.0, None)
        for _ in range(4):
            pull = x.T @ residual_y
            wanted, size = _INNER_TOLERANCE * np.linalg.norm(residual_y), np.linalg.norm(pull)
            if not size > wanted:
                break
            s = s + conjugate_gradients(
                lambda change: x.T @ entries.model_times(x @ change, y, y),
                pull,
                lambda residual: residual,
                tolerance=float(wanted / size) / 1.2,
                limit=min(s.size, 50),
            )
            residual_y, losses = entries.product_pass(x @ s, y, y, 1.0, None)
        return cls(x, s, y, float(losses.sum(dtype=np.float64)), residual_y)

    def downhill(self, entries: Entries) -> Factors:
        """Minus half the gradient of F."""
        residual_x = entries.T.residual_times(self.y @ self.s.T, self.x, self.x)
        return self.residual_y @ self.s.T, residual_x @ self.s

    def tangent(self, dx: Floats, dy: Floats) -> Factors:
        """The part of a move that changes the two subspaces."""
        return dx - self.x @ (self.x.T @ dx), dy - self.y @ (self.y.T @ dy)

    def moved(self, entries: Entries, direction: Factors, length: float) -> "Point":
        """The point that far along, made orthonormal again."""
        x, x_core = basis_and_core(self.x + length * direction[0])
        y, y_core = basis_and_core(self.y + length * direction[1])
        return Point.at(entries, x, x_core @ self.s @ y_core.T, y)


def _descent(entries: Entries, point: Point, tolerance: float | None) -> Iterator[Step[Point]]:
    """A step's residual is its estimated relative distance from the limit, over the goal."""
    total, largest = float(entries.row_squares().sum()) or 1.0, runaway_size(entries)
    lengths: list[float] = []
    last: tuple[Factors, Factors, float] | None = None
    while True:
        misfit = math.sqrt(point.loss / total)
        target, size = goal(tolerance, misfit), float(np.linalg.norm(point.s))
        downhill = point.downhill(entries)
        steered, promised = _preconditioned(entries, point, misfit)
        direction, gain = steered, _inner(downhill, steered)
        if last is not None:
            # Polak and Ribière's rule, with the last direction carried here by projection.
            beta = max((gain - _inner(last[0], steered)) / last[2], 0.0)
            direction = point.tangent(
                *(a + beta * b for a, b in zip(steered, last[1], strict=True))
            )
        moved, change = _line_search(entries, point, direction, _inner(downhill, direction))
        if not np.linalg.norm(moved.s) < largest:
            yield Step(point, math.nan)
        stuck, plain, single = moved is point, last is None, point.s.dtype == np.float32
        lengths.append((promised if stuck else change) / (size or 1.0))
        point, last = moved, None if stuck or not gain > 0 else (downhill, direction, gain)
        distance = 3 * lengths[-1] if stuck else remaining(lengths, span=3)
        yield Step(point, max(distance, _crawl(lengths)) / target)
        if single and (stuck or needs_double(lengths[-1], target)):
            x, y = (basis_and_core(side.astype(np.float64))[0] for side in (point.x, point.y))
            point = Point.at(entries, x, point.s.astype(np.float64), y)
        elif stuck and plain:
            return


def _crawl(lengths: list[float]) -> float:
    """The way left at the pace of a long run's last quarter, where a few short steps are luck."""
    span = len(lengths) // 4
    if span < _LONG_SPAN or not lengths[-1 - span]:
        return 0.0
    rate = (lengths[-1] / lengths[-1 - span]) ** (1 / span)
    return lengths[-1] / max(1 - rate, 1 / len(lengths))


def _preconditioned(entries: Entries, point: Point, misfit: float) -> tuple[Factors, float]:
    """The move to each row's and each column's own best fit, and its size in the product."""
    damping = (0.3 * min(misfit, 1) + 1e-4) * entries.count / (entries.shape[0] * entries.shape[1])
    left, right = point.x @ point.s, point.y @ point.s.T
    left_move = entries.solve_rows(point.y, damping, shift=damping * left) - left
    right_move = entries.T.solve_rows(point.x, damping, shift=damping * right) - right
    size = math.hypot(np.linalg.norm(left_move), np.linalg.norm(right_move))
    # Components of S that are small beside the move would swing wildly, so they wait.
    u, values, vt = np.linalg.svd(point.s)
    squares = values**2 + size**2 / (8 * len(values))
    inverse = vt.T * np.divide(values, squares, out=np.zeros_like(values), where=squares > 0) @ u.T
    return point.tangent(left_move @ inverse, right_move @ inverse.T), size


def _line_search(
    entries: Entries, point: Point, direction: Factors, slope: float
) -> tuple[Point, float]:
    """A lower point, from the minimum of the quadratic model back, and the product's change."""
    dx, dy = direction[0] @ point.s, direction[1] @ point.s.T
    left, right = np.hstack([dx, point.x]), np.hstack([point.y, dy])
    curvature = float(entries.product_pass(left, right, right[:, :0], 0.0, None)[1].sum())
    if slope > 0 and curvature > 0:
        length = slope / curvature
        for _ in range(_HALVINGS):
            moved = point.moved(entries, direction, length)
            if moved.loss < point.loss:
                return moved, length * math.hypot(np.linalg.norm(dx), np.linalg.norm(dy))
            length /= 2
    return point, 0.0


def _inner(one: Factors, other: Factors) -> float:
    return sum(float(np.vdot(a, b)) for a, b in zip(one, other, strict=True))
