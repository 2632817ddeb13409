"""Square tables whose rows and columns are the same items, such as distances or flows."""

import numpy as np

from rankfill.inference.blend.smoothers import additive_part, by_similarity
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.local import LocalEntries

_LEAST_PAIRS = 8


def fixed_diagonal(entries: LocalEntries) -> float | None:
    """The value that every known cell on a square table's diagonal has and few others do.

    Distances have 0 there, and correlations 1. No model of the other cells should try to fit it.
    """
    on = entries.rows == entries.columns
    values = entries.values[on]
    if entries.shape[0] != entries.shape[1] or len(values) < 3 or on.all() or np.ptp(values):
        return None
    by_chance = np.mean(entries.values[~on] == values[0]) ** len(values)
    return float(values[0]) if by_chance < 1e-3 else None


def by_mirror(table: Floats, known: Mask, start: Floats) -> Floats | None:
    """Each cell from its mirror image, or None if mirrored cells have little in common."""
    pairs = known & known.T & ~np.eye(len(known), dtype=bool)
    if pairs.sum() < 2 * _LEAST_PAIRS:
        return None
    # An item may send more than it receives.
    excess = (start - start.T).mean(axis=1, keepdims=True)
    excess = min(
        excess, 0 * excess, key=lambda e: np.median(np.abs(table - table.T - e + e.T)[pairs])
    )
    images = table.T + (excess - excess.T)
    misses = np.abs(table - images) * pairs
    if np.median(misses[pairs]) > np.median(np.abs(table - additive_part(start))[pairs]):
        return None
    # A row that stands where another item's column does has no mirror image.
    by_item = misses.sum(axis=1) / pairs.sum(axis=1).clip(min=1)
    usual = max(4 * np.median(by_item), 2 * np.abs(table - start)[known].mean())
    matched = np.outer(by_item <= usual, by_item <= usual)
    reflected = known.T & matched & ~np.eye(len(known), dtype=bool)
    table, known = np.where(known, table, images), known | reflected
    for _ in range(2):
        start = by_similarity(table, known, start)
        start = np.where(matched, (start + start.T + excess - excess.T) / 2, start)
    return np.where(reflected, images, start)
