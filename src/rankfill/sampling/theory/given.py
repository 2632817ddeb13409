"""Checks on what callers give to the theory functions."""

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.errors import InputError
from rankfill.core.leverage import checked_factors, significant
from rankfill.core.observations import checked_numbers
from rankfill.core.svd import Svd, factor_svd
from rankfill.kernels.arrays import Floats


def matrix_svd(left: ArrayLike, right: ArrayLike) -> Svd:
    """The SVD of `left @ right.T`, at its numerical rank."""
    svd = significant(factor_svd(*checked_factors(left, right)))
    if not len(svd.values):
        raise InputError("the matrix is zero, and the theorems are about a rank of 1 or more")
    return svd


def probability_table(probabilities: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """The probabilities, spread over `shape` without a copy."""
    given = np.asarray(checked_numbers(probabilities, "probabilities"), float)
    if not ((given >= 0) & (given <= 1)).all():
        raise InputError("each probability must lie between 0 and 1")
    try:
        return np.broadcast_to(given, shape)
    except ValueError:
        raise InputError(
            f"probabilities of shape {given.shape} do not fit {shape}; give one number, or one "
            "for each cell"
        ) from None
