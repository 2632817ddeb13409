"""Theorem 6: two matrices with bounded leverage scores that agree on the sampled cells."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.errors import InputError
from rankfill.core.leverage import checked_factors
from rankfill.core.observations import checked_numbers, checked_positions
from rankfill.kernels.arrays import Floats


def block_matrix(size: int, a: ArrayLike, b: ArrayLike) -> tuple[Floats, Floats]:
    """The orthonormal factors of the block-diagonal matrix M⁽⁰⁾ of Appendix C.

    Block k of r has 2 size / (a[k] r) rows and 2 size / (b[k] r) columns, rounded up, so its
    leverage scores are at most half of a[k] and b[k]. The blocks must fit: the sums of 1 / a and
    of 1 / b are at most r / 2. Rows and columns left over are zero.
    """
    if not (isinstance(size, Integral) and size > 0):
        raise InputError(f"the size must be a whole number of at least 1, not {size!r}")
    a, b = checked_numbers(a, "a"), checked_numbers(b, "b")
    if a.ndim != 1 or a.shape != b.shape or not len(a):
        raise InputError("a and b must be two lists of the same length, one score for each block")
    return _blocks(size, a, "a"), _blocks(size, b, "b")


def indistinguishable(
    left: ArrayLike, right: ArrayLike, rows: ArrayLike, columns: ArrayLike
) -> Floats | None:
    """The left factor of a matrix M⁽¹⁾ that equals `block_matrix`'s on these cells, or None.

    It exists when some row has no sampled cell in some block of columns. That row is changed
    there, which at most doubles a leverage score. Swap the factors and the positions to look for
    such a column.
    """
    left, right = checked_factors(left, right)
    rows = checked_positions(rows, len(left), "row")
    columns = checked_positions(columns, len(right), "column")
    if rows.ndim != 1 or rows.shape != columns.shape:
        raise InputError("rows and columns must be two lists of the same length")
    if any((np.count_nonzero(factor, axis=1) > 1).any() for factor in (left, right)):
        raise InputError("these factors are not block-diagonal; take them from block_matrix")
    sampled, blocks = np.nonzero(right[columns])
    free = np.repeat(left.any(axis=1, keepdims=True), left.shape[1], axis=1)
    free[rows[sampled], blocks] = False
    if not free.any():
        return None
    row, block = np.argwhere(free)[0]
    other = left.copy()
    other[row, block] = -np.abs(left[row]).max()
    return other


def _blocks(size: int, scores: Floats, name: str) -> Floats:
    rank = len(scores)
    if not (np.isfinite(scores) & (scores > 0)).all():
        raise InputError(f"the scores in {name} must be positive and finite")
    lengths = np.ceil(2 * size / (scores * rank) - 1e-9)
    if lengths.sum() > size:
        raise InputError(
            f"the blocks for {name} take {lengths.sum():.0f} of {size} places; raise the scores "
            f"until the sum of 1 / {name} is at most {rank / 2:g}"
        )
    blocks = np.repeat(np.arange(rank), lengths.astype(int))
    factor = np.zeros((size, rank))
    factor[np.arange(len(blocks)), blocks] = lengths[blocks] ** -0.5
    return factor
