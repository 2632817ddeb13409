"""A code for missing, such as -9999, which may stand in any share of the cells."""

import numpy as np

from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.local import LocalEntries

_SAMPLED = 20_000
_LEAST_REPEATS = 3
_ALONE = 25.0  # Times the usual step between the table's values.
_APART = 5.0  # Times the range of a column's other values.
_MOSTLY = 0.6


def coded_entries(entries: LocalEntries) -> Mask:
    """The entries of each repeated value that lies, in most of its cells, far from all others."""
    coded = np.zeros(entries.count, bool)
    if not len(candidates := _candidates(entries.values)):
        return coded
    side = entries if entries.shape[0] >= entries.shape[1] else entries.T
    others = side.subset(~np.isin(side.values, candidates))
    lows, highs = np.full(side.shape[1], np.inf), np.full(side.shape[1], -np.inf)
    np.minimum.at(lows, others.columns, others.values.astype(np.float64))
    np.maximum.at(highs, others.columns, others.values.astype(np.float64))
    for code in candidates:
        # A constant line, or a column of two levels, has nothing for the value to stand out from.
        far = (highs > lows) & (np.maximum(lows - code, code - highs) / _APART > highs - lows)
        at = side.values == code
        if np.mean(far[side.columns[at]] & (others.row_counts[side.rows[at]] > 0)) > _MOSTLY:
            coded |= entries.values == code
    return coded


def _candidates(values: Floats) -> Floats:
    """Repeated values with none near them. A cap that a long tail runs up to is none, nor is 0."""
    if len(values) > _SAMPLED:
        values = values[np.random.default_rng(0).integers(len(values), size=_SAMPLED)]
    levels, counts = np.unique(values.astype(np.float64), return_counts=True)
    if len(levels) < 3:
        return levels[:0]
    steps = np.diff(levels)
    room = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
    alone = room / _ALONE > np.quantile(steps, 0.5, method="lower")
    alone &= room > np.abs(levels - levels[len(levels) // 2]) / 2
    return levels[alone & (counts >= _LEAST_REPEATS) & (levels != 0)]
