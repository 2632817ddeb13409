"""Entries that would give each other away, and so are held out together."""

import numpy as np

from rankfill.kernels.arrays import Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.validation.gaps import Gaps, missing_count

# Shares of pairs that arise by chance: among scattered gaps, and where a block meets the diagonal.
_CHANCE_SHARE, _BLOCK_SHARE = 0.25, 0.5
_LUCK = 0.05


def find_twins(entries: LocalEntries, gaps: Gaps, symmetric: bool) -> Integers | None:
    """For each entry, the position of the first of its twins; None if no entry has any.

    A gap in a repeated row or column is a gap in every copy, and where cells were measured in
    mirrored pairs, a gap lacks its mirror image. A held-out cell must be no better off.
    """
    rows, columns = _originals(entries), _originals(entries.T)
    own = first = np.arange(entries.count)
    if (rows != np.arange(len(rows))).any() or (columns != np.arange(len(columns))).any():
        found = entries.pattern.find(rows[entries.rows], columns[entries.columns])
        first = np.where(found < 0, own, found)
    if entries.shape[0] == entries.shape[1]:
        mirror = entries.pattern.find(entries.columns, entries.rows)
        share = 1.0 if symmetric else _paired_share(entries, mirror)
        if share > (_CHANCE_SHARE if gaps.random else _BLOCK_SHARE):
            pairs = np.minimum(first, first[np.where(mirror < 0, own, mirror)])
            first = np.where(np.random.default_rng(0).random(len(own))[pairs] < share, pairs, first)
    return None if np.array_equal(first, own) else first


def with_mirrors(entries: LocalEntries, marked: Mask) -> Mask:
    """The marked entries of a symmetric table, and their mirror images."""
    return marked | (entries.with_values(marked.astype(np.float32)).T.values > 0)


def _paired_share(entries: LocalEntries, mirror: Integers) -> float:
    """The share of pairs to hide whole, so that held-out cells keep a mirror as often as gaps."""
    off = entries.rows != entries.columns
    live = (entries.row_counts > 0) & (entries.column_counts > 0)
    missing = missing_count(entries) - (np.count_nonzero(live) - np.count_nonzero(~off))
    paired = np.count_nonzero(off & (mirror >= 0))
    if not (missing and paired):
        return 0.0
    single = np.count_nonzero((mirror < 0) & live[entries.rows] & live[entries.columns])
    ratio = (single / missing) / (paired / np.count_nonzero(off))
    return float(1 - ratio)


def _originals(entries: LocalEntries) -> Integers:
    """For each row, the first with the same gaps and values, unless luck could explain that."""
    height, width = entries.shape
    own, values = np.arange(height), entries.values / np.float64(entries.typical_size)
    slopes, offsets = np.random.default_rng(0).random((2, width))
    prints = np.bincount(
        entries.rows, values * slopes[entries.columns] + offsets[entries.columns], height
    )
    _, firsts, kinds = np.unique(prints, return_index=True, return_inverse=True)
    if np.array_equal(firsts[kinds], own):
        return own
    # Short rows of ratings or of 0 and 1 often agree without being copies.
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    log_chances = np.bincount(entries.rows, np.log(counts / entries.count)[levels], height)
    return np.where(log_chances < np.log(_LUCK / height), firsts[kinds], own)
