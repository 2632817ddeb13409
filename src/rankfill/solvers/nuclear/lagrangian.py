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

from rankfill.core.svd import Svd, orthonormal, truncated_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.nuclear.factors import extrapolated, improve_rows, rebalanced
from rankfill.solvers.nuclear.program import Program

_FRONTIER = 8
_RIDGE_FACTOR = 0.7
_BALANCE = (0.003, 0.03)  # The range for the primal infeasibility over the dual one.
_MOMENTUM = 0.8
_FREE_MOMENTUM = 0.95
_TIE = 1.5
_DROP = 1e-2
_LIFT = 1.0


@dataclass(frozen=True)
class Sweep:
    """The estimate X after a sweep, and the dual estimate Y that goes with it."""

    estimate: Svd
    residual: Floats  # M − X at the entries.
    dual: Floats  # Y at the entries, before their weights.
    frontier: Svd  # Y's leading triplets outside X's subspaces, as far as they are known.
    dual_norm: float  # An estimate of ‖Y‖₂ from below.
    penalty: float  # For a bound on the noise, the penalty that is equivalent to it.
    ridge: float


def sweeps(
    program: Program, start: Svd | None, max_rank: int, generator: np.random.Generator
) -> Iterator[Sweep]:
    """Ever better estimates, without end. The entries must not all be zero."""
    entries = program.entries
    ones = entries.with_values(np.ones(entries.count))
    max_rank = min(max_rank, *entries.shape)
    share = entries.count / math.prod(entries.shape)
    frontier = truncated_svd(entries, _FRONTIER, generator, limit=2)
    scale, penalty = float(frontier.values[0]), program.penalty
    if start is None or not len(start.values):
        estimate, ridge = frontier.truncated(0), max(penalty, _RIDGE_FACTOR * scale)
    else:
        estimate, ridge = start.truncated(max_rank), penalty or scale / 100
    previous, age, dtype = estimate, 0, np.float32
    residual = entries.values - entries.predict(*estimate.balanced())
    dual, multiplier = residual / ridge, np.zeros(entries.count)
    violation = math.inf

    while True:
        matrix = entries.with_values(dual)
        frontier = _advanced(frontier, matrix, estimate, generator)
        image = matrix.times(estimate.right)
        pulls = np.einsum("ik,ik->k", estimate.left, image)
        inside = np.linalg.eigvalsh(image.T @ image).max(initial=0.0)
        dual_norm = math.sqrt(max(inside, frontier.values.max(initial=0.0) ** 2))
        if program.radius:
            penalty = program.radius / (program.length(dual) or math.inf)
        yield Sweep(estimate, residual, dual, frontier, dual_norm, penalty, ridge)

        momentum = min(age / (age + 3), _MOMENTUM if ridge > penalty else _FREE_MOMENTUM)
        left, right = extrapolated(estimate, previous, momentum)
        # Sweeps change a small component only in proportion to its size, so give it its due now.
        due = ridge * (pulls - 1) / share
        kept = estimate.values + _DROP * due > 0
        lift = np.sqrt(np.maximum(1, _LIFT * due / estimate.values))[kept]
        new = frontier.truncated(min(int((frontier.values > 1).sum()), max_rank - int(kept.sum())))
        curvature = np.einsum("ik,ik->k", new.left**2, ones.times(new.right**2))
        new = new._replace(values=ridge * (new.values - 1) / np.maximum(curvature, share))
        left, right = (
            np.hstack([side[:, kept] * lift, added], dtype=dtype)
            for side, added in zip((left, right), new.balanced(), strict=True)
        )

        norm = float(estimate.values.sum())
        if norm:
            slack = max(dual_norm - 1, abs(1 - pulls @ estimate.values / norm))
            if violation > _BALANCE[1] * slack * norm and len(new.values) < _FRONTIER:
                ridge *= _RIDGE_FACTOR
            elif violation < _BALANCE[0] * slack * norm and ridge > penalty:
                ridge /= _RIDGE_FACTOR
            if slack * ridge * program.length(dual) < 3e-7 * math.sqrt(entries.count):
                dtype = np.float64
        elif not len(new.values):
            ridge *= _RIDGE_FACTOR
        ridge = max(ridge, penalty)
        if ridge < 1e-4 * scale:
            dtype = np.float64

        shift = (ridge - penalty) * multiplier
        target = entries.with_values(entries.values + shift)
        if left.shape[1]:
            left = improve_rows(target, ones, left, right, ridge)
            right = improve_rows(target.T, ones.T, right, left, ridge)
        previous, estimate, before = estimate, rebalanced(left, right), residual
        residual = entries.values - entries.predict(*estimate.balanced())
        dual = (residual + shift) / ridge

        rise = program.inner(residual - before, residual + before + 2 * shift) / 2
        age = 0 if rise > ridge * (norm - estimate.values.sum()) else age + 1
        violation = program.nuclear_bound(residual - penalty * dual) if ridge > penalty else 0.0
        # A multiplier that outruns the momentum's damping sets small components swinging.
        multiplier += min(1.0, _TIE * (1 - momentum)) * (dual - multiplier)


def _advanced(frontier: Svd, matrix: Entries, estimate: Svd, generator: np.random.Generator) -> Svd:
    """One step of subspace iteration on Y, outside the estimate's subspaces."""
    u, _, v = estimate
    fresh = frontier.right[:, np.linalg.norm(v.T @ frontier.right, axis=0) < 0.7]
    width = min(max(_FRONTIER, len(v.T) // 4), min(matrix.shape) - len(v.T))
    noise = generator.standard_normal((len(v), max(width - fresh.shape[1], 0)))
    block = np.hstack([fresh[:, :width], noise])
    image = matrix.times(block - v @ (v.T @ block))
    left = orthonormal(image - u @ (u.T @ image))
    left -= u @ (u.T @ left)
    back = matrix.T.times(left)
    back -= v @ (v.T @ back)
    squares, turn = np.linalg.eigh(back.T @ back)
    order = np.flatnonzero(squares > 1e-12 * max(squares.max(initial=0.0), 1.0))[::-1]
    values, turn = np.sqrt(squares[order]), turn[:, order]
    return Svd(left @ turn, values, back @ (turn / values))
