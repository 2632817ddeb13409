"""Models of the size and the shape of held-out errors."""

import numpy as np
from scipy.special import ndtr, stdtrit

from rankfill.core.uncertainty import NORMAL_SCORES
from rankfill.kernels.arrays import Floats, Integers, Mask

_BIN = 20  # Cells from which the size of an error can be told.
_BEND_PRIOR = 2.0
_LINE_PRIORS = 2.0, 4.0, 10.0, 30.0, 100.0  # Cells of the usual size that a line may be lent.


def regress_spread(
    sizes: Floats, features: Floats, weights: Floats, prior: Floats
) -> tuple[float, Floats]:
    """An intercept and slopes such that the mean of `sizes` is exp(intercept + features @ slopes).

    It is a gamma regression, with slopes shrunk to `prior` and the pull of any one size bounded.
    """
    sizes = sizes * np.exp(-features @ prior)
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
    return float(slopes[0] - centre @ (slopes[1:] / units)), prior + slopes[1:] / units


def bend(sizes: Floats, spreads: Floats, weights: Floats) -> Floats:
    """A rising broken line, (2, knots), from the modelled log of the sizes to a truer one.

    Features that each foretell a large error overstate it when they come together. Beyond the
    spreads that were tried, the line goes on a little way and then stays level.
    """
    # Knots crowd toward the top, where the few cells lie that make most of the squared error.
    tails = [tail for tail in (0.8, 0.4, 0.15, 0.05, 0.015, 0.004) if tail * len(sizes) >= _BIN]
    knots = np.unique(np.quantile(spreads, [0, *(1 - np.array(tails)), _top(len(sizes))]))
    ratios = np.minimum(sizes * np.exp(-spreads), 10.0)
    hats = np.array([np.interp(spreads, knots, unit) for unit in np.eye(len(knots))]) * weights
    shifts = np.zeros(len(knots))
    for _ in range(6):
        left = ratios * np.exp(-np.interp(spreads, knots, shifts))
        shifts += np.log(
            (hats @ left + _BEND_PRIOR * np.exp(-shifts)) / (hats.sum(axis=1) + _BEND_PRIOR)
        )
    heights = np.maximum.accumulate(knots + shifts)
    return np.array(
        [[knots[0] - 2, *knots, knots[-1] + 4], [heights[0] - 1, *heights, heights[-1] + 1]]
    )


def carried_error(errors: Floats, scales: Floats, weights: Floats, others: Floats) -> float:
    """The RMS error of other cells, from the errors of cells whose scales are like theirs."""
    tails = [tail for tail in (0.5, 0.2, 0.08, 0.03, 0.01) if tail * len(errors) >= 2 * _BIN]
    edges = np.quantile(scales, 1 - np.array(tails))
    bins, size = edges.searchsorted(scales), len(edges) + 1
    squares, expected = (np.bincount(bins, weights * part**2, size) for part in (errors, scales))
    ratios = np.divide(
        squares, expected, out=np.full(size, squares.sum() / expected.sum()), where=expected > 0
    )
    others = others.clip(max=np.quantile(scales, _top(len(scales))))
    return float(np.sqrt(np.mean(ratios[edges.searchsorted(others)] * others**2)))


def without_rarest(sizes: Floats, count: int) -> Floats:
    """The sizes, with those cut down that `count` more cells are likelier than not to lack."""
    rare = min(int(np.log(2) * len(sizes) / max(count, 1)), len(sizes) // 400)
    return sizes.clip(max=np.partition(sizes, -rare - 1)[-rare - 1])


def _top(count: int) -> float:
    """The highest quantile of so many scales that has a few cells above it."""
    return max(0.9, 1 - 5 / count)


def line_spreads(ratios: Floats, lines: Integers, use: Mask, size: int) -> tuple[Floats, Floats]:
    """Each row's (or column's) shrunken log mean ratio, and each cell's with itself left out.

    The latter are no feature for a regression: in a long line they fall as the cell's own rises.
    """
    ratios = np.minimum(ratios, 8.0) * use
    sums, counts = np.bincount(lines, ratios, size), np.bincount(lines, use, size)
    other_sums, others = sums[lines] - ratios, counts[lines] - use

    def left_out(prior: float) -> Floats:
        return np.log((other_sums + prior) / (others + prior))

    def deviance(prior: float) -> float:
        logs = left_out(prior)
        return float(use @ (logs + ratios * np.exp(-logs)))

    prior = min(_LINE_PRIORS, key=deviance)
    return np.log((sums + prior) / (counts + prior)), left_out(prior)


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
    # A cell whose scale was far too small says nothing about the tails of the large ones.
    bound = np.abs(curve[np.abs(NORMAL_SCORES) <= 2]).max() / stdtrit(2.5, ndtr(2))
    bounds = bound * stdtrit(2.5, ndtr(np.abs(NORMAL_SCORES).clip(min=2)))
    curve = curve.clip(-bounds, bounds)
    # An interval always holds the estimate.
    curve = np.where(NORMAL_SCORES < 0, curve.clip(max=0), curve.clip(min=0)) * (NORMAL_SCORES != 0)
    return np.sort(curve)
