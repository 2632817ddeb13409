"""Leverage scores and coherence (Chen, Bhojanapalli, Sanghavi and Ward, Definition 1)."""

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.errors import InputError
from rankfill.core.observations import checked_numbers
from rankfill.core.svd import Svd, factor_svd
from rankfill.kernels.arrays import Floats

_BLOCK_CELLS = 1 << 20


def checked_factors(left: ArrayLike, right: ArrayLike) -> tuple[Floats, Floats]:
    """A caller's factors of the matrix `left @ right.T`, in float64."""
    first, second = (checked_numbers(side, "factors").astype(float) for side in (left, right))
    if first.ndim != 2 or first.shape[1:] != second.shape[1:] or not (len(first) and len(second)):
        raise InputError(
            f"factors of shapes {first.shape} and {second.shape} do not make a matrix "
            "left @ right.T; give two tables with the same number of columns"
        )
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise InputError("the factors hold a missing or infinite number")
    return first, second


def significant(svd: Svd) -> Svd:
    """The SVD without components at the level of rounding, whose directions are arbitrary."""
    side = max(len(svd.left), len(svd.right))
    rounding = 4 * np.finfo(svd.values.dtype).eps + 8 * np.sqrt(side) * np.finfo(float).eps
    return svd.truncated(int((svd.values > rounding * svd.values.max(initial=0.0)).sum()))


def basis_scores(basis: Floats) -> Floats:
    """The leverage scores of an orthonormal basis, with mean 1; all equal if it is empty."""
    size, rank = basis.shape
    return np.einsum("ik,ik->i", basis, basis) * (size / rank) if rank else np.ones(size)


def svd_scores(svd: Svd) -> tuple[Floats, Floats]:
    """The scores μ of the rows and ν of the columns."""
    svd = significant(svd)
    return basis_scores(svd.left), basis_scores(svd.right)


def factor_scores(left: Floats, right: Floats, rank: int | None = None) -> tuple[Floats, Floats]:
    """The scores of `left @ right.T`, or of its best approximation of a given rank."""
    return svd_scores(factor_svd(left, right).truncated(rank or left.shape[1]))


def coherence(svd: Svd) -> float:
    """μ₀, the largest leverage score: from 1 (evenly spread) to the longer side over the rank."""
    return float(max(scores.max() for scores in svd_scores(svd)))


def joint_incoherence(svd: Svd) -> float:
    """μ_str, defined by max |U Vᵀ| = √(r μ_str / (m n)) for an m by n matrix of rank r."""
    left, values, right = significant(svd)
    if not len(values):
        return 1.0
    (left, left_lengths), (right, right_lengths) = _longest_first(left), _longest_first(right)
    largest, start = 0.0, 0
    while start < len(left):
        # By Cauchy-Schwarz, only columns this long can still beat the largest element so far.
        reach = int((right_lengths * left_lengths[start] > largest).sum())
        if not reach:
            break
        stop = start + max(1, _BLOCK_CELLS // reach)
        largest = max(largest, float(np.abs(left[start:stop] @ right[:reach].T).max()))
        start = stop
    return largest**2 * len(left) * len(right) / len(values)


def _longest_first(basis: Floats) -> tuple[Floats, Floats]:
    lengths = np.linalg.norm(basis, axis=1)
    order = np.argsort(-lengths)
    return basis[order], lengths[order]
