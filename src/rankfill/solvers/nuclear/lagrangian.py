"""An augmented Lagrangian method on factors, which finds the rank as it goes.

Each sweep lowers ½‖P(L Rᵀ − B)‖² + μ (‖L‖² + ‖R‖²) / 2 in L and then in R, with momentum, for the
target B = M + (μ − λ) Z. Here Z is the multiplier, λ the penalty (0 for exact agreement) and μ ≥ λ
the ridge. Y = P(B − L Rᵀ) / μ then estimates the dual solution: Z moves toward it, and its
singular vectors with values above 1 become new components.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankfill.core.limits import MAX_RANK
from rankfill.core.svd import Svd, orthonormal, truncated_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.nuclear.factors import extrapolated, improve_rows, outside, rebalanced
from rankfill.solvers.nuclear.pace import RIDGE_FACTOR, Pace
from rankfill.solvers.nuclear.program import Program

_FRONTIER = 8
_CAPPED_SWEEPS = 10
_DROP = 1e-2  # A component goes when this share of what it is due would take it below zero.


@dataclass(frozen=True)
class Sweep:
    """The estimate X after a sweep, and the dual estimate Y that goes with it."""

    estimate: Svd
    residual: Floats  # M − X at the entries.
    dual: Floats  # Y at the entries, before their weights.
    frontier: Svd  # Y's leading triplets outside X's subspaces, as far as they are known.
    dual_norm: float  # An estimate of ‖Y‖₂ from below.
    tilt: float  # See `dual_tilt`.
    penalty: float  # For a bound on the noise, the penalty that is equivalent to it.
    ridge: float


def sweeps(program: Program, start: Svd | None, generator: np.random.Generator) -> Iterator[Sweep]:
    """Ever better estimates. They end only if the optimum's rank is past the limit."""
    entries, penalty = program.entries, program.penalty
    ones = entries.with_values(np.ones(entries.count))
    max_rank = min(MAX_RANK, *entries.shape)
    frontier = truncated_svd(entries, _FRONTIER, generator, limit=2)
    scale = float(frontier.values[0])
    if start is None or not len(start.values):
        estimate, pace = frontier.truncated(0), Pace(max(penalty, RIDGE_FACTOR * scale), scale)
    else:
        estimate, pace = start.truncated(max_rank), Pace(penalty or scale / 100, scale)
    previous, residual = estimate, program.residual(estimate)
    dual, multiplier = residual / pace.ridge, np.zeros(entries.count)
    violation, capped = math.inf, 0

    while capped < _CAPPED_SWEEPS:
        matrix = entries.with_values(dual)
        frontier = _advanced(frontier, matrix, estimate, generator)
        image = matrix.times(estimate.right)
        pulls = np.einsum("ik,ik->k", estimate.left, image)  # uᵀ Y v: 1 at the optimum.
        inside = np.linalg.eigvalsh(image.T @ image).max(initial=0.0)
        dual_norm = math.sqrt(max(inside, frontier.values.max(initial=0.0) ** 2))
        dual_length = program.length(dual)
        if program.radius:
            penalty = program.radius / (dual_length or math.inf)
        tilt = dual_tilt(estimate, image)
        yield Sweep(estimate, residual, dual, frontier, dual_norm, tilt, penalty, pace.ridge)

        # Sweeps change a small component only in proportion to its size, so give it its due now.
        due = _due(estimate, pace.ridge * (pulls - 1), ones)
        kept = estimate.values + _DROP * due > 0
        lift = np.sqrt(np.maximum(1, due / estimate.values))[kept]
        wanted, room = int((frontier.values > 1).sum()), max_rank - int(kept.sum())
        new, capped = frontier.truncated(min(wanted, room)), capped + 1 if wanted > room else 0
        unborn = new._replace(values=np.zeros_like(new.values))
        new = new._replace(values=_due(unborn, pace.ridge * (new.values - 1), ones))
        momentum = pace.momentum(penalty)
        carried = extrapolated(estimate, previous, momentum)

        norm = float(estimate.values.sum())
        if norm:
            slack = max(dual_norm - 1, abs(1 - pulls @ estimate.values / norm))
            pace.balance(violation / norm, tilt, penalty, len(new.values) >= _FRONTIER)
            pace.resolve(slack * pace.ridge * dual_length / math.sqrt(entries.count))
        elif not len(new.values):
            pace.ridge *= RIDGE_FACTOR
        pace.ridge = ridge = max(pace.ridge, penalty)

        left, right = (
            np.hstack([side[:, kept] * lift, added], dtype=pace.dtype)
            for side, added in zip(carried, new.balanced(), strict=True)
        )
        shift = (ridge - penalty) * multiplier
        target = entries.with_values(entries.values + shift) if ridge > penalty else entries
        if left.shape[1]:
            left = improve_rows(target, ones, left, right, ridge)
            right = improve_rows(target.T, ones.T, right, left, ridge)
        previous, estimate, before = estimate, rebalanced(left, right), residual
        residual = program.residual(estimate)
        dual = (residual + shift) / ridge

        rise = program.inner(residual - before, residual + before + 2 * shift) / 2
        pace.note_descent(rise <= ridge * (norm - estimate.values.sum()))
        violation = program.nuclear_bound(residual - penalty * dual) if ridge > penalty else 0.0
        multiplier += pace.multiplier_step(momentum) * (dual - multiplier)


def dual_tilt(estimate: Svd, image: Floats) -> float:
    """The root mean square of ‖Y v − u‖ over X's components, by their sizes. `image` is Y V."""
    squares = ((image - estimate.left) ** 2).sum(axis=0)
    return math.sqrt(squares @ estimate.values / (estimate.values.sum() or 1.0))


def frontier_width(entries: Entries, rank: int) -> int:
    """How many of Y's triplets to follow outside an estimate of this rank."""
    return min(max(_FRONTIER, rank // 4), min(entries.shape) - rank)


def _due(components: Svd, slopes: Floats, ones: Entries) -> Floats:
    """The change in each component's size that would be best for it alone.

    The curvature is the observed share of the cells, or more for a component that lies on observed
    ones. That is measured only where the change would exceed the size.
    """
    u, values, v = components
    share = ones.count / math.prod(ones.shape)
    curvature = np.full(len(values), share)
    if (large := np.abs(slopes) > share * values).any():
        measured = np.einsum("ik,ik->k", u[:, large] ** 2, ones.times(v[:, large] ** 2))
        curvature[large] = np.maximum(measured, share)
    return slopes / curvature


def _advanced(frontier: Svd, matrix: Entries, estimate: Svd, generator: np.random.Generator) -> Svd:
    """One step of subspace iteration on Y, outside the estimate's subspaces."""
    u, values, v = estimate
    # Directions that have joined the estimate make way for random ones.
    fresh = frontier.right[:, np.linalg.norm(v.T @ frontier.right, axis=0) < 0.7]
    width = frontier_width(matrix, len(values))
    noise = generator.standard_normal((len(v), max(width - fresh.shape[1], 0)))
    block = np.hstack([fresh[:, :width], noise])
    left = orthonormal(outside(u, matrix.times(outside(v, block))))
    left = outside(u, left)
    back = outside(v, matrix.T.times(left))
    squares, turn = np.linalg.eigh(back.T @ back)
    order = np.flatnonzero(squares > 1e-12 * max(squares.max(initial=0.0), 1.0))[::-1]
    values, turn = np.sqrt(squares[order]), turn[:, order]
    return Svd(left @ turn, values, back @ (turn / values))
