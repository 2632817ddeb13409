"""Leverage scores and coherence of a matrix, a pair of factors or a completion."""

from typing import Any

import numpy as np

from rankfill.api.completion import Completion
from rankfill.api.options import checked_rank
from rankfill.core import leverage
from rankfill.core.errors import InputError
from rankfill.core.inputs import as_observations
from rankfill.core.svd import Svd, factor_svd, operator_svd
from rankfill.kernels.arrays import Floats

_ITERATIONS = 30


def leverage_scores(matrix_or_completion: Any, rank: int | None = None) -> tuple[Floats, Floats]:
    """How much of the matrix's structure each row and each column carries: `mu, nu`, with mean 1.

    Args:
        matrix_or_completion: A table with no gaps, a tuple of factors `(left, right)` for
            `left @ right.T`, or a `Completion`.
        rank: The scores are those of the best approximation of this rank, or of the matrix itself
            if its rank is lower. By default, a completion's rank or else the numerical rank.
    """
    return leverage.svd_scores(_leading_svd(matrix_or_completion, rank))


def coherence(matrix_or_completion: Any, rank: int | None = None) -> float:
    """μ₀, the largest of the `leverage_scores`."""
    return leverage.coherence(_leading_svd(matrix_or_completion, rank))


def joint_incoherence(matrix_or_completion: Any, rank: int | None = None) -> float:
    """μ_str = m n max(U Vᵀ)² / r, from the same arguments as `leverage_scores`."""
    return leverage.joint_incoherence(_leading_svd(matrix_or_completion, rank))


def _leading_svd(source: Any, rank: int | None) -> Svd:
    if isinstance(source, Completion):
        rank = source.rank or None if rank is None else rank
        source = source.left, source.right
    if isinstance(source, tuple) and len(source) == 2 and np.ndim(source[0]) == 2:
        svd = factor_svd(*leverage.checked_factors(*source))
        if rank is None:
            return svd
        return svd.truncated(checked_rank(rank, (len(svd.left), len(svd.right))))
    matrix = _whole_matrix(source)
    return _matrix_svd(matrix, None if rank is None else checked_rank(rank, matrix.shape))


def _whole_matrix(data: Any) -> Any:
    table = as_observations(data)
    if gaps := table.shape[0] * table.shape[1] - len(table):
        raise InputError(
            f"leverage scores need the whole matrix, but {gaps:,} of its cells are missing; "
            "pass rankfill.complete(data) instead"
        )
    return table.values.reshape(table.shape)


def _matrix_svd(given: Floats, rank: int | None) -> Svd:
    """By subspace iteration where that settles quickly, else by a full SVD."""
    matrix = np.divide(given, np.abs(given).max() or 1.0, dtype=np.float64)
    svd = None
    if rank is not None and 20 * (rank + 10) < min(matrix.shape):
        start = np.random.default_rng(0).standard_normal((matrix.shape[1], rank + 10))
        found = operator_svd(
            matrix.dot, matrix.T.dot, start, wanted=rank, tolerance=1e-13, limit=_ITERATIONS
        ).truncated(rank)
        misfit = np.linalg.norm(matrix @ found.right - found.left * found.values, axis=0)
        svd = found if misfit.max() <= 1e-12 * found.values[0] else None
    if svd is None:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        svd = Svd(left, values, right.T).truncated(rank or len(values))
    # Rounding is judged in the precision that the matrix came in.
    return svd._replace(values=svd.values.astype(given.dtype))
