"""Rows as draws from one distribution with a full covariance, fitted by EM.

Unlike a factor model it has no rank to choose, and it sees that two columns repeat each other.
"""

import numpy as np

from rankfill.inference.blend.neighbourhoods import neighbourhoods
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.blocks import invert_blocks

_STEPS = 4
# Rows are Student's t with this many degrees of freedom, so that no few set the covariance.
_FREEDOM = 8.0
# The starting covariance counts as this many rows for each column.
_PRIOR_ROWS = 0.2
_LOCAL_ROWS = 100
_MOST_GROUPS = 25


def by_covariance(table: Floats, known: Mask, start: Floats) -> tuple[Floats, Floats]:
    """Each cell's mean and variance given the other known cells along the table's short side.

    `start` is an earlier estimate. Its covariance, plus that of its residuals, is the prior.
    """
    if table.shape[1] > table.shape[0]:
        means, variances = _one_distribution(table.T, known.T, start.T)
        return means.T, variances.T
    return _one_distribution(table, known, start)


def by_local_covariance(table: Floats, known: Mask, start: Floats) -> Floats:
    """The means, where each group of similar rows has a distribution of its own."""
    if table.shape[1] > table.shape[0]:
        return by_local_covariance(table.T, known.T, start.T).T
    means = np.empty_like(start)
    most = max(_LOCAL_ROWS, 3 * table.shape[1], len(table) // _MOST_GROUPS)
    for rows in neighbourhoods(np.where(known, table, start), most):
        means[rows] = _one_distribution(table[rows], known[rows], start[rows])[0]
    return means


def has_neighbourhoods(shape: tuple[int, int]) -> bool:
    """Whether a table is long enough to have more than one group of similar rows."""
    return max(shape) > max(_LOCAL_ROWS, 3 * min(shape))


def _one_distribution(table: Floats, known: Mask, start: Floats) -> tuple[Floats, Floats]:
    height, width = table.shape
    filled: Floats = np.where(known, table, start).astype(np.float64)
    noises = ((filled - start) ** 2).sum(axis=0) / known.sum(axis=0).clip(min=1)
    noises = 2 * noises + 0.6 * noises.mean() + 1e-6
    centred = (start - start.mean(axis=0)).astype(np.float64)
    prior = _PRIOR_ROWS * width * (centred.T @ centred / height + np.diag(noises))
    unseen = np.diag(noises * (~known).sum(axis=0))
    weights, counts = np.ones(height), known.sum(axis=1)
    for remaining in reversed(range(_STEPS)):
        mean = weights @ filled / weights.sum()
        centred = filled - mean
        scatter = centred.T * weights @ centred + unseen + prior
        covariance = scatter / (weights.sum() + _PRIOR_ROWS * width)
        centred *= known
        filled, pulls, unseen, diagonals = condition(covariance, known, centred, not remaining)
        filled += mean
        weights = (_FREEDOM + counts) / (_FREEDOM + np.einsum("ij,ij->i", pulls, centred))
    diagonals = diagonals.clip(min=1e-12)
    variances = np.where(known, 1 / diagonals, diagonals) / weights[:, None]
    return np.where(known, filled - pulls / diagonals, filled), variances


def condition(
    covariance: Floats, known: Mask, centred: Floats, diagonals: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    """The E step, on each row's known block K of the covariance or, if smaller, its missing block.

    It gives the filled rows, K⁻¹ times the known values, the sum of the missing cells'
    covariances and, if wanted, the precision of each known cell and the variance of each other.
    """
    if 2 * np.count_nonzero(known) < known.size:
        blocks = invert_blocks(covariance, known, centred, diagonals)
        unseen = len(known) * covariance - covariance @ blocks.inverses @ covariance
        return blocks.solutions @ covariance, blocks.solutions, unseen, blocks.diagonals
    precision = np.linalg.inv(covariance)
    blocks = invert_blocks(precision, ~known, centred @ precision, diagonals)
    filled = centred - blocks.solutions
    return filled, filled @ precision, blocks.inverses, blocks.diagonals
