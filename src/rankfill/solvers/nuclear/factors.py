"""Moves on the factors of ½‖P(L Rᵀ − B)‖² + ridge (‖L‖² + ‖R‖²) / 2."""

import math

import numpy as np

from rankfill.core.svd import Svd, factor_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

_EXACT_WIDTH = 32  # Past this, a few conjugate gradient steps gain more for their cost.
_GRADIENT_STEPS = 5
_ENOUGH = 1e-3  # They end early once the squared gradient has shrunk to this share.
_ROUNDING = 1e-13


def improve_rows(
    target: Entries, ones: Entries, left: Floats, right: Floats, ridge: float
) -> Floats:
    """A better `left` for the entries B of `target`. `ones` holds 1 in the same cells."""
    if right.shape[1] <= _EXACT_WIDTH:
        return target.solve_rows(right, ridge)
    tiny = np.finfo(right.dtype).tiny
    scales = 1 / (ones.times(right * right) + ridge)
    residual = target.residual_times(left, right, right) - ridge * left
    direction = residual * scales
    energy = _row_dots(residual, direction)
    enough = _ENOUGH * energy.sum()
    for remaining in reversed(range(_GRADIENT_STEPS)):
        image = target.model_times(direction, right, right)
        image += ridge * direction
        length = energy / (_row_dots(direction, image) + tiny)
        left = left + length * direction
        if remaining:
            residual -= length * image
            guided = residual * scales
            before, energy = energy, _row_dots(residual, guided)
            if energy.sum() <= enough:
                break
            direction = guided + energy / (before + tiny) * direction
    return left


def rebalanced(left: Floats, right: Floats) -> Svd:
    """The SVD of `left @ right.T` in float64, without its components at the level of rounding.

    One sweep leaves the columns nearly orthogonal, so Cholesky factors can stand in for QR.
    """
    left, right = left.astype(np.float64, copy=False), right.astype(np.float64, copy=False)
    try:
        left_root, right_root = (np.linalg.cholesky(side.T @ side) for side in (left, right))
    except np.linalg.LinAlgError:
        svd = factor_svd(left, right)
        return svd.truncated(_numerical_rank(svd.values))
    u, values, vt = np.linalg.svd(left_root.T @ right_root)
    u, values, v = Svd(u, values, vt.T).truncated(_numerical_rank(values))
    return Svd(left @ (right_root @ v / values), values, right @ (left_root @ u / values))


def extrapolated(current: Svd, previous: Svd, momentum: float) -> tuple[Floats, Floats]:
    """Balanced factors of `current`, carried on along the way from `previous`.

    It extrapolates U √Σ Uᵀ and V √Σ Vᵀ, which do not depend on the order, signs or number of the
    components.
    """
    if not momentum:
        return current.balanced()
    root, old_root = np.sqrt(current.values), np.sqrt(previous.values)[:, None]
    left, right = (
        new * ((1 + momentum) * root) - old @ (old.T @ new * (momentum * old_root))
        for new, old in ((current.left, previous.left), (current.right, previous.right))
    )
    return left, right


def outside(basis: Floats, block: Floats) -> Floats:
    """The part of a block that is orthogonal to an orthonormal basis."""
    return block - basis @ (basis.T @ block)


def distance(svd: Svd, left: Floats, right: Floats) -> float:
    """‖svd − left @ right.T‖_F, from the parts inside and outside the SVD's column space."""
    overlap = svd.left.T @ left
    inside, rest = svd.right * svd.values - right @ overlap.T, left - svd.left @ overlap
    return math.sqrt(abs(np.vdot(inside, inside) + np.vdot(rest.T @ rest, right.T @ right)))


def _numerical_rank(values: Floats) -> int:
    return int((values > _ROUNDING * values.max(initial=0.0)).sum())


def _row_dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ik,ik->i", first, second)[:, None]
