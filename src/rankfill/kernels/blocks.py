"""For each row of a mask, the inverse of the block that it picks from one symmetric matrix.

This is the work of conditioning a normal distribution on each row's own set of cells.
"""

from typing import NamedTuple

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.compile import frozen, kernel
from rankfill.kernels.threads import run_ranges
from rankfill.kernels.vectors import aligned_zeros, lanes_of, load, padded, splat, store


class Blocks(NamedTuple):
    """With K the block of the matrix A that a row picks, and b that row's picked values:

    `solutions` holds K⁻¹b in the picked cells and zero elsewhere. `inverses` is the sum over rows
    of K⁻¹, each in its block's place. `diagonals`, if wanted, holds the diagonal of K⁻¹ in the
    picked cells, and that of the Schur complement of K in the others.
    """

    solutions: Floats
    inverses: Floats
    diagonals: Floats


def invert_blocks(matrix: Floats, mask: Mask, values: Floats, diagonals: bool = False) -> Blocks:
    """See `Blocks`. The matrix (n, n) is positive definite; `mask` and `values` are (m, n)."""
    height, size = mask.shape
    if matrix.shape != (size, size) or values.shape != mask.shape:
        raise ValueError("the matrix, the mask and the values do not fit together")
    solutions, diagonal = np.zeros(mask.shape), np.zeros(mask.shape if diagonals else 0)
    given = frozen(matrix, np.float64), frozen(mask, np.bool_), frozen(values, np.float64)
    most = int(mask.sum(axis=1).max())
    stride, sums = padded(most, np.float64), {}

    def task(first: int, last: int) -> None:
        sums[first] = np.zeros(size * size)
        block = aligned_zeros((size + 1) * stride, np.float64)
        pivots = aligned_zeros(size + 1 + stride, np.float64)
        results = solutions.reshape(-1), sums[first], diagonal.reshape(-1)
        _sweep_rows(first, last, *given, *results, block, pivots, np.empty(size + 1, np.int64))

    run_ranges(task, height, 100 + most**2 * (1 + (size if diagonals else most) / 30))
    lower = sum((sums[first] for first in sorted(sums)), np.zeros(size * size)).reshape(size, size)
    return Blocks(solutions, lower + np.tril(lower, -1).T, diagonal)


@kernel
def _sweep_rows(
    first: int,
    last: int,
    matrix: Floats,
    mask: Mask,
    values: Floats,
    solutions: Floats,
    sums: Floats,
    diagonals: Floats,
    block: Floats,
    pivots: Floats,
    order: Integers,
) -> None:
    """The sweep operator on the lower triangle of K, which leaves -K⁻¹ there.

    Below K lie b and, if diagonals are wanted, the other rows of A.
    """
    size, lanes = len(order) - 1, lanes_of(block)
    for row in range(first, last):
        base, count, end = row * size, 0, size
        for j in range(size):
            if mask[base + j]:
                order[count] = j
                count += 1
            else:
                order[end] = j
                end -= 1
                if len(diagonals):
                    diagonals[base + j] = matrix[j * size + j]
        stride = (count + lanes - 1) // lanes * lanes
        height = size + 1 if len(diagonals) else count + 1
        for a in range(height):
            for b in range(min(a + 1, count)):
                if a == count:
                    block[a * stride + b] = values[base + order[b]]
                else:
                    block[a * stride + b] = matrix[order[a] * size + order[b]]

        for p in range(count):
            inverse = 1 / block[p * stride + p]
            for a in range(p):
                pivots[a] = block[p * stride + a]
            for a in range(p, height):
                pivots[a] = block[a * stride + p]
            # With this one change, the update below also leaves the right row and column p.
            pivots[p] -= 1
            for a in range(height):
                factor = splat(block, pivots[a] * inverse)
                for b in range(0, min(a + 1, count), lanes):
                    at = a * stride + b
                    store(block, at, load(block, at) - factor * load(pivots, b))
            block[p * stride + p] = -inverse
            for a in range(count + 1, height):
                diagonals[base + order[a]] -= pivots[a] * pivots[a] * inverse

        for a in range(count):
            solutions[base + order[a]] = block[count * stride + a]
            for b in range(a + 1):
                sums[order[a] * size + order[b]] -= block[a * stride + b]
            if len(diagonals):
                diagonals[base + order[a]] = -block[a * stride + a]
