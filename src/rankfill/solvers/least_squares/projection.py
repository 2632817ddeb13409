"""Damped Gauss-Newton steps by variable projection (Ruhe and Wedin's second algorithm).

For the loss ‖P(L Rᵀ - S)‖² + Σₖ ridgeₖ (‖Lₖ‖² + ‖Rₖ‖²), the best L is a function of R. A step
moves R alone by the Schur complement of the Gauss-Newton matrix, with damping on R only. That
follows the long curved valleys in which alternating sweeps crawl.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from rankfill.core.conjugate import conjugate_gradients
from rankfill.core.freedom import used_freedom
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.kernels.products import apply_blocks

_CHEAP_OPERATIONS, _DENSE_OPERATIONS = 1e7, 3e8
_DENSE_CELLS = 1e7
_AMPLE = 3  # Entries a degree of freedom.
_CLUSTERED = 0.5  # The pattern's second singular value over its first.
_LEAST_DAMPING = 1e-12
_RETRIES = 10


@dataclass(frozen=True)
class Point:
    """A right factor, the best left factor for it, and their penalised loss."""

    left: Floats
    right: Floats
    loss: float
    penalty: float

    @classmethod
    def at(cls, entries: Entries, right: Floats, ridge: Floats) -> "Point":
        """Solve for the left factor."""
        left = entries.solve_rows(right, ridge)
        sizes = np.einsum("ik,ik->k", left, left) + np.einsum("jk,jk->k", right, right)
        return cls(left, right, entries.loss(left, right), float(ridge @ sizes))


def is_direct(entries: Entries, rank: int) -> bool:
    """Whether to form and factorise the Schur complement: it is cheap, or affordable and needed."""
    operations = dense_operations(entries, rank)
    if operations > _DENSE_OPERATIONS or entries.shape[0] * entries.shape[1] ** 2 > _DENSE_CELLS:
        return False
    thin = entries.count < _AMPLE * used_freedom(entries, rank)
    return operations <= _CHEAP_OPERATIONS or thin or _is_clustered(entries)


def _is_clustered(entries: Entries) -> bool:
    """Whether the pattern has bands or blocks, which slow conjugate gradients down."""
    values = np.linalg.svd(_weights(entries), compute_uv=False)
    return bool(values[1:].max(initial=0.0) > _CLUSTERED * values[0])


def _weights(entries: Entries) -> Floats:
    """Each cell's weight, which is zero where it is not observed."""
    height, width = entries.shape
    return entries.model_times(np.ones((height, 1)), np.ones((width, 1)), np.eye(width))


def dense_operations(entries: Entries, rank: int) -> float:
    """The cost of one step that is solved directly."""
    unknowns = entries.shape[1] * rank
    return (entries.shape[0] + unknowns / 6) * unknowns**2


def descend(
    entries: Entries, point: Point, ridge: Floats, damping: float, iterations: int | None
) -> tuple[Point, float]:
    """One step that lowers the loss, if any does, and the damping to use next.

    The system is solved by that many `iterations` of conjugate gradients, or directly.
    """
    left, right = point.left, point.right
    descent = entries.T.residual_times(right, left, left) - right * ridge.astype(right.dtype)
    inverses = entries.inverse_grams(right, ridge)
    # Damping in the metric of the product treats large and small components alike.
    metric = left.T @ left * (entries.count / (entries.shape[0] * entries.shape[1]))
    metric += 1e-30 * np.eye(len(metric))
    schur = _dense_schur(entries, point, inverses) if iterations is None else None
    for _ in range(_RETRIES):
        prior = np.diag(ridge) + damping * metric
        if iterations is not None:
            move = _iterative_move(entries, point, inverses, prior, descent, iterations)
        elif schur is not None:
            move = _direct_move(schur, prior, descent)
        trial = Point.at(entries, right + move, ridge)
        if trial.loss + trial.penalty < point.loss + point.penalty:
            return trial, max(damping / 5, _LEAST_DAMPING)
        damping = max(damping * 8, 1e-7)
    return point, damping


def _iterative_move(
    entries: Entries,
    point: Point,
    inverses: Floats,
    prior: Floats,
    descent: Floats,
    iterations: int,
) -> Floats:
    left, right, by_column = point.left, point.right, entries.T
    grams = by_column.normal_equations(left, prior)[0]
    preconditioner = by_column.inverse_grams(left, prior)

    def schur_times(move: Floats) -> Floats:
        response = apply_blocks(inverses, entries.model_times(left, move, right))
        return apply_blocks(grams, move) - by_column.model_times(right, response, left)

    return conjugate_gradients(
        schur_times,
        descent,
        lambda residual: apply_blocks(preconditioner, residual),
        tolerance=0.1 if iterations < 20 else 0.01,
        limit=iterations,
    )


def _dense_schur(entries: Entries, point: Point, inverses: Floats) -> Floats:
    (height, width), left, right = entries.shape, point.left, point.right
    weights = _weights(entries)
    seen = weights[:, :, None] * right
    hats = (seen @ inverses @ seen.transpose(0, 2, 1)).reshape(height, -1)
    hats[:, :: width + 1] -= weights
    outers = (left[:, :, None] * left[:, None, :]).reshape(height, -1)
    blocks = (hats.T @ -outers).reshape(width, width, *inverses.shape[1:])
    return blocks.transpose(0, 2, 1, 3).reshape(right.size, right.size)


def _direct_move(schur: Floats, prior: Floats, descent: Floats) -> Floats:
    try:
        factor = scipy.linalg.cho_factor(schur + np.kron(np.eye(len(descent)), prior))
    except np.linalg.LinAlgError:
        return np.zeros_like(descent)  # No descent, so the caller damps more.
    return scipy.linalg.cho_solve(factor, descent.ravel()).reshape(descent.shape)
