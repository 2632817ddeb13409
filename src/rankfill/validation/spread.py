"""Models of the size and the shape of held-out errors."""

import numpy as np
from scipy.special import ndtr, stdtrit

from rankfill.core.uncertainty import NORMAL_SCORES
from rankfill.kernels.arrays import Floats, Integers, Mask


def regress_spread(sizes: Floats, features: Floats, weights: Floats) -> tuple[float, Floats]:
    """An intercept and slopes such that the mean of `sizes` is exp(intercept + features @ slopes).

    It is a gamma regression, with slopes shrunk to zero and the pull of any one size bounded.
    """
    centre = weights @ features / weights.sum()
    design = features - centre
    units = np.sqrt(weights @ design**2 / weights.sum()) + 1e-9
    design = np.column_stack([np.ones(len(sizes)), design / units])
    ridge = np.diag(np.r_[1e-9, np.full(features.shape[1], 15.0)])
    inverse = np.linalg.inv(design.T * weights @ design + ridge)
    slopes = inverse @ (design.T @ (weights * np.log(sizes + 0.01 * np.median(sizes))))
    for _ in range(8):
        pull = np.minimum(sizes * np.exp(-design @ slopes), 6.0) - 1
        slopes += inverse @ (design.T @ (weights * pull) - ridge @ slopes)
    return float(slopes[0] - centre @ (slopes[1:] / units)), slopes[1:] / units


def line_spreads(ratios: Floats, lines: Integers, use: Mask, size: int) -> tuple[Floats, Floats]:
    """Each row's (or column's) shrunken log mean ratio, and each cell's with itself left out."""
    ratios = np.minimum(ratios, 8.0) * use
    sums, counts = np.bincount(lines, ratios, size), np.bincount(lines, use, size)
    prior = 4.0
    others = (sums[lines] - ratios + prior) / (counts[lines] - use + prior)
    return np.log((sums + prior) / (counts + prior)), np.log(others)


def error_quantiles(errors: Floats, weights: Floats) -> Floats:
    """Quantiles at `NORMAL_SCORES`: the errors' own where there are enough, and Student's beyond.

    The fewer the errors, the more the whole curve leans on Student's t with as few degrees of
    freedom, so that a handful of lucky residuals cannot give a narrow interval.
    """
    count = weights.sum() ** 2 / (weights**2).sum()
    chances = ndtr(NORMAL_SCORES)
    student = stdtrit(min(count + 1, 8), chances)
    order = np.argsort(errors)
    ranks = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    own = np.interp(chances, ranks, errors[order])
    end = min(3 / count, 0.3)
    for tail, chance in ((chances < end, end), (chances > 1 - end, 1 - end)):
        own[tail] = np.interp(chance, ranks, errors[order]) * np.abs(
            student[tail] / stdtrit(min(count + 1, 8), chance)
        )
    trust = count**2 / (count**2 + 60**2)
    size = np.sqrt(weights @ errors**2 / weights.sum())
    curve = trust * own + (1 - trust) * size * student
    # An interval always holds the estimate.
    curve = np.where(NORMAL_SCORES < 0, curve.clip(max=0), curve.clip(min=0)) * (NORMAL_SCORES != 0)
    return np.sort(curve)
