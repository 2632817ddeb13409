"""The cheap route: a spectral start, then over-relaxed alternating least squares."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.convergence import Factors, goal, needs_double, product_norm
from rankfill.core.driver import Step
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.drift import Drift

_PATIENCE = 6
_SLOWEST_RATE = 0.8
# In a small table one slow line weighs enough to matter while the steps still hide it.
_FEW_ENTRIES, _CAUTION = 5000, 10


def spectral_start(entries: Entries, rank: int, generator: np.random.Generator) -> Floats:
    """A rough basis of the leading right singular vectors."""
    width = min(rank + max(4, rank // 4), *entries.shape)
    block = generator.random((entries.shape[1], width), np.float32) - 0.5
    # A random block holds the share rank / columns of them, and a round gains as a sweep does.
    rounds = math.log(rank / entries.shape[1]) / math.log(_sweep_rate(entries, rank))
    for _ in range(min(max(round(rounds), 2), 7)):
        block = entries.T.times(orthonormal(_levelled(entries.times(_levelled(block)))))
    return orthonormal(block @ np.linalg.eigh(block.T @ block)[1][:, : -rank - 1 : -1])


def sweeps(
    entries: Entries, right: Floats, tolerance: float | None, cold: bool
) -> Iterator[Step[Factors]]:
    """Sweep from the basis `right`, and end if progress is slow.

    A step's residual is its estimated relative distance from the limit, over the goal.
    """
    (height, width), rank = entries.shape, right.shape[1]
    share = entries.count / (height * width)
    rate = _sweep_rate(entries, rank)
    relaxation = 1 + min(1.2 * rate, 0.5)
    ridge = rate if cold else 0.0
    caution = _CAUTION if entries.count < _FEW_ENTRIES else 1
    # Lines with too few entries wander freely, and move no others.
    fixed = entries.column_counts > rank
    watched = slice(None) if fixed.all() or not fixed.any() else fixed
    left: Floats | None = None
    lengths: list[float] = []
    target = goal(tolerance, 0.0)
    drift = Drift(entries, rank, tolerance)
    while True:
        solved = entries.solve_rows(right, ridge * share * (right.T @ right))
        left = solved if left is None else left + relaxation * (solved - left)
        gram = left.T @ left
        move = entries.T.solve_rows(left, ridge * share * gram) - right
        move *= relaxation
        right = right + move
        length = product_norm(move[watched], gram) / (product_norm(right[watched], gram) or 1.0)
        lengths.append(length)
        if drift.is_all_that_is_left(left, right, lengths):
            yield Step((left, right), 0.0)
        if not math.isfinite(length) or _is_slow(lengths):
            yield Step((left, right))
            return
        seen = max(rate, min(length / (lengths[-2] or 1.0), 0.95)) if len(lengths) > 1 else 0.95
        distance = caution * length * max(seen / (1 - seen), 0.3) + ridge
        if tolerance is None and distance < 1e-4 and target == goal(None, 0.0):
            residual = math.sqrt(entries.loss(left, right) / entries.count) / entries.typical_size
            # Where the residual is mostly the error still left, this changes nothing.
            target = goal(None, residual if residual > 100 * distance else 0.0) * (1 + 1e-9)
        if right.dtype == np.float32 and needs_double(length, target):
            left, right = left.astype(np.float64), right.astype(np.float64)
        yield Step((left, right), distance / target)
        ridge = min(ridge / 2, rate * length**2)


def _levelled(block: Floats) -> Floats:
    """The rows at about one length. In thin data the vectors would gather on a few large lines."""
    squares = np.einsum("ij,ij->i", block, block)
    return block / np.sqrt(squares + (0.1 * squares.mean() or 1.0))[:, None]


def _sweep_rate(entries: Entries, rank: int) -> float:
    """The best error ratio from sweep to sweep, for uniform cells and incoherent factors.

    The two half-sweeps meet at an angle whose cosine is the edge of the Wachter law, and Young's
    theory of over-relaxation gives the rate.
    """
    a, b = (min(rank * size / entries.count, 0.5) for size in entries.shape)
    cosine = min(math.sqrt(a * (1 - b)) + math.sqrt(b * (1 - a)), 0.98)
    return 2 / (1 + math.sqrt(1 - cosine**2)) - 1


def _is_slow(lengths: list[float]) -> bool:
    if len(lengths) <= _PATIENCE + 1:
        return False
    return lengths[-1] > _SLOWEST_RATE**_PATIENCE * lengths[-1 - _PATIENCE]
