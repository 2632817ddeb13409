"""Singular value decompositions that form no rows by columns array."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import lapack

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

Product = Callable[[Floats], Floats]

# By item size: columns shorter than this have squares that underflow.
_TINY = {4: 1e-15, 8: 1e-120}


class Svd(NamedTuple):
    """The matrix `left * values @ right.T`, with orthonormal sides and descending values."""

    left: Floats
    values: Floats
    right: Floats

    def truncated(self, rank: int) -> "Svd":
        """The leading `rank` components."""
        return Svd(self.left[:, :rank], self.values[:rank], self.right[:, :rank])

    def balanced(self) -> tuple[Floats, Floats]:
        """Two factors that share the singular values equally."""
        root = np.sqrt(self.values)
        return self.left * root, self.right * root


def factor_svd(left: Floats, right: Floats) -> Svd:
    """The SVD of `left @ right.T`, with each left vector's largest element positive."""
    left_basis, left_core = basis_and_core(left)
    right_basis, right_core = basis_and_core(right)
    u, values, vt = np.linalg.svd(left_core @ right_core.T, full_matrices=False)
    u, v = left_basis @ u, right_basis @ vt.T
    signs = np.where(u[np.abs(u).argmax(axis=0), np.arange(u.shape[1])] < 0, -1, 1).astype(u.dtype)
    return Svd(u * signs, values, v * signs)


def start_basis(left: Floats, right: Floats, rank: int, generator: np.random.Generator) -> Floats:
    """The leading right singular vectors of an earlier fit, made up to `rank` with random ones."""
    known = factor_svd(left, right).right[:, :rank]
    # Lines that the fit never saw are zero, and a group of them would stay so.
    unseen = ~right.any(axis=1)
    known[unseen] = generator.standard_normal(known[unseen].shape) / len(right) ** 0.5
    more = generator.standard_normal((len(right), rank - known.shape[1]))
    return orthonormal(np.hstack([known, more]))


def orthonormal(block: Floats) -> Floats:
    """An orthonormal basis of a tall block's columns, in their order."""
    return basis_and_core(block)[0]


def basis_and_core(block: Floats) -> tuple[Floats, Floats]:
    """The QR decomposition."""
    # A Cholesky factor is several times faster than Householder QR, but squares the condition.
    with np.errstate(all="ignore"):
        gram = (block.T @ block).astype(np.float64)
        lengths = np.sqrt(np.diag(gram))
        gram /= np.outer(lengths, lengths)
    if gram.size and lengths.min() > _TINY[block.itemsize]:
        core, failed = lapack.dpotrf(gram)
        inverse = lapack.dtrtri(core)[0]
        # The sum is the trace of the Gram matrix's inverse, which is its size at best.
        if not failed and np.vdot(inverse, inverse) < 100 + 3 * len(gram):
            mix = (inverse / lengths[:, None]).astype(block.dtype)
            return block @ mix, (core * lengths).astype(block.dtype)
    return np.linalg.qr(block)


def operator_svd(
    times: Product,
    transpose_times: Product,
    start: Floats,
    *,
    wanted: int,
    tolerance: float = 1e-6,
    limit: int = 100,
) -> Svd:
    """Leading singular triplets by subspace iteration from the right block `start`.

    It returns as many triplets as `start` has columns, and stops when the first `wanted` have
    residuals below `tolerance` times the largest value, or after `limit` rounds. The values are
    never too large.
    """
    image = times(start)
    for remaining in reversed(range(limit)):
        basis = orthonormal(image)
        back = transpose_times(basis)
        right = orthonormal(back)
        u, values, vt = np.linalg.svd(back.T @ right, full_matrices=False)
        result = Svd(basis @ u, values, right @ vt.T)
        if not remaining:
            break
        image = times(result.right)
        misfit = np.linalg.norm((image - result.left * values)[:, :wanted], axis=0)
        if misfit.max(initial=0.0) <= tolerance * values[0]:
            break
    return result


def truncated_svd(
    entries: Entries,
    rank: int,
    generator: np.random.Generator,
    *,
    tolerance: float = 1e-6,
    limit: int = 100,
    dtype: DTypeLike = np.float64,
) -> Svd:
    """The leading `rank` triplets of the entries, with zeros in the unobserved cells."""
    width = min(rank + max(6, rank // 2), *entries.shape)
    start = (generator.random((entries.shape[1], width)) - 0.5).astype(dtype)
    return operator_svd(
        entries.times, entries.T.times, start, wanted=rank, tolerance=tolerance, limit=limit
    ).truncated(rank)
