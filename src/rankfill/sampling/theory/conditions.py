"""The largest constant c₀ for which sampling probabilities meet Theorem 2 or Theorem 7.

The paper leaves c₀ open, so the figure compares designs and guarantees nothing.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.leverage import coherence, svd_scores
from rankfill.kernels.arrays import Floats
from rankfill.sampling.theory.given import matrix_svd, probability_table
from rankfill.solvers.nuclear.weights import checked_weights

_BLOCK_CELLS = 1 << 20


def leveraged_constant(probabilities: ArrayLike, left: ArrayLike, right: ArrayLike) -> float:
    """The largest c₀ with pᵢⱼ ≥ min(c₀ (μᵢ + νⱼ) r log²(m + n) / min(m, n), 1) in every cell.

    The matrix is `left @ right.T`, and `probabilities` broadcasts to its shape. The result is
    infinite if every cell is certain, and 0 if one is below the theorem's floor min(m, n)⁻¹⁰.
    """
    svd = matrix_svd(left, right)
    mu, nu = svd_scores(svd)
    scale = len(svd.values) * math.log(len(mu) + len(nu)) ** 2 / min(len(mu), len(nu))
    return _largest_constant(probabilities, mu * scale, nu * scale)


def weighted_constant(
    probabilities: ArrayLike,
    left: ArrayLike,
    right: ArrayLike,
    row_weights: ArrayLike,
    column_weights: ArrayLike,
) -> float:
    """The largest c₀ with pᵢⱼ ≥ c₀ (Rᵢ² / ΣR² + Cⱼ² / ΣC²) log² n in every uncertain cell.

    Each sum is over the ⌊side / (μ₀ r)⌋ smallest weights, and n is the longer side. Certain cells
    are exempt, as in Theorem 2, from which Theorem 7 is proved.
    """
    svd = matrix_svd(left, right)
    sides = len(svd.left), len(svd.right)
    spread = coherence(svd) * len(svd.values)
    demands = []
    for weights, side, axis in zip(
        (row_weights, column_weights), sides, ("row", "column"), strict=True
    ):
        squares = checked_weights(weights, side, axis) ** 2
        smallest = np.sort(squares)[: math.floor(side / spread + 1e-9)].sum()
        demand = squares / smallest if smallest else np.full(side, math.inf)
        demands.append(demand * math.log(max(sides)) ** 2)
    return _largest_constant(probabilities, *demands)


def _largest_constant(probabilities: ArrayLike, by_row: Floats, by_column: Floats) -> float:
    """The least pᵢⱼ / (by_row[i] + by_column[j]) over the cells with pᵢⱼ < 1."""
    shape = len(by_row), len(by_column)
    table = probability_table(probabilities, shape)
    height = max(1, _BLOCK_CELLS // shape[1])
    worst = 0.0
    for start in range(0, shape[0], height):
        block = table[start : start + height]
        if block.min() < float(min(shape)) ** -10:
            return 0.0
        ratios = (by_row[start : start + height, None] + by_column) / block
        worst = max(worst, float(ratios.max(where=block < 1, initial=0.0)))
    return 1 / worst if worst else math.inf
