"""The top of a sparse matrix's spectrum, with the safe upper bounds that make a proof honest."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.svd import Product, Svd, operator_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

_DENSE_SIDE = 600  # Up to this side, the whole Gram matrix costs no more than Lanczos.
_BLOCK = 32
_RUNS = 8
_RISK = 1e-12  # The chance, over our own random starts, that one bound is too small.
_LANCZOS_STEPS = (10, 16, 24, 36, 54, 80, 120, 180)
_SPARE = 5


def svd_above(
    times: Product,
    transpose_times: Product,
    start: Floats,
    *,
    threshold: float,
    most: int,
    tolerance: float,
    generator: np.random.Generator,
) -> Svd:
    """The singular triplets above `threshold` and a few spare ones, `most` in all at most.

    The right vectors of one call are a good `start` for the next, on a nearby matrix.
    """
    while True:
        width = start.shape[1]
        wanted = max(1, width - _SPARE)
        svd = operator_svd(
            times, transpose_times, start, wanted=wanted, tolerance=tolerance, limit=4
        )
        needed = min(int((svd.values > threshold).sum()) + _SPARE, most)
        if needed <= width:
            return svd.truncated(needed)
        start = np.hstack([svd.right, generator.standard_normal((len(start), needed - width))])


def spectral_bound(
    matrix: Entries, left: Floats, right: Floats, generator: np.random.Generator, slack: float
) -> float:
    """An upper bound on ‖matrix‖₂, within the relative `slack` where it can get that close.

    `left` and `right` guess at the leading singular vectors. Poor guesses loosen the bound but
    never break it: in the basis (V, V⊥) of the guess the Gram matrix is [[H, Cᵀ], [C, D]], where
    H and C are computed, and D is replaced by a multiple of the identity that exceeds it.
    """
    if matrix.shape[0] < matrix.shape[1]:
        matrix, right = matrix.T, left
    side, width = right.shape
    if not width or side <= _DENSE_SIDE:
        return remainder_bound(matrix, right[:, :0], generator, slack)

    basis = np.linalg.qr(right.astype(np.float64))[0]
    image = matrix.T.times(matrix.times(basis))
    head = basis.T @ image
    coupling = np.asarray(np.linalg.qr(image - basis @ head, mode="r"))

    def norm_with(rest: float) -> float:
        gram = np.block([[head, coupling.T], [coupling, rest**2 * np.eye(width)]])
        return root_of_largest(gram)

    for found, safe in _lanczos(matrix, basis, generator):
        if (bound := norm_with(safe)) <= (1 + slack) * norm_with(found):
            break
    return bound


def remainder_bound(
    matrix: Entries, basis: Floats, generator: np.random.Generator, slack: float
) -> float:
    """An upper bound on ‖matrix (I − basis basisᵀ)‖₂, for an orthonormal `basis`."""
    side = len(basis)
    if side <= _DENSE_SIDE:
        projector = np.eye(side) - basis @ basis.T
        blocks = np.array_split(projector, math.ceil(side / _BLOCK), axis=1)
        gram = np.hstack([matrix.T.times(matrix.times(block)) for block in blocks])
        return root_of_largest(gram - basis @ (basis.T @ gram))
    for found, safe in _lanczos(matrix, basis, generator):
        if safe <= (1 + slack) * found:
            break
    return safe


def _lanczos(
    matrix: Entries, basis: Floats, generator: np.random.Generator
) -> Iterator[tuple[float, float]]:
    """Ever closer lower and upper bounds on ‖matrix (I − basis basisᵀ)‖₂.

    From a random start, k Lanczos steps miss the largest eigenvalue by the share ε with
    probability at most 1.648 √side exp(−√ε (2k − 1)) (Kuczyński and Woźniakowski, 1992). Each
    column here is an independent run, so their probabilities multiply.
    """
    side = len(basis)
    exponent = math.log(1.648 * math.sqrt(side)) - math.log(_RISK) / _RUNS
    size = _LANCZOS_STEPS[-1]
    tridiagonal = np.zeros((_RUNS, size + 1, size + 1))
    image = generator.standard_normal((side, _RUNS))
    vectors = np.zeros_like(image)
    for step in range(1, size + 1):
        image -= basis @ (basis.T @ image)
        lengths = np.linalg.norm(image, axis=0)
        carried, vectors = vectors * lengths, image / np.maximum(lengths, np.finfo(float).tiny)
        image = matrix.T.times(matrix.times(vectors)) - carried
        diagonal = np.einsum("ij,ij->j", image, vectors)
        image -= vectors * diagonal
        tridiagonal[:, step, step], tridiagonal[:, step, step - 1] = diagonal, lengths
        if step in _LANCZOS_STEPS:
            found = root_of_largest(tridiagonal[:, 1 : step + 1, 1 : step + 1])
            yield found, found / math.sqrt(1 - (exponent / (2 * step - 1)) ** 2)


def root_of_largest(symmetric: Floats) -> float:
    """The root of the largest eigenvalue of a symmetric matrix, or of a stack of them."""
    return math.sqrt(max(np.linalg.eigvalsh(symmetric).max(), 0.0))
