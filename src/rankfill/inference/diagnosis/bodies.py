"""Cheap ways to see that part of a pattern is rigid: that it fixes a generic matrix of some rank.

Masks here run over the nodes: the rows, then the columns.
"""

import numpy as np

from rankfill.kernels import graph
from rankfill.kernels.arrays import Integers, Mask
from rankfill.kernels.local import LocalEntries

# With 2r entries in every line, two parts hinged on r - 1 rows and r - 1 columns still have a
# second singular value above one half, and parts joined by a few cells have one near 1.
_MIXED = 0.5**2
_CHANCE_OF_A_MISS = 0.01
_MOST_WALKS = 40


def core(entries: LocalEntries, least: int) -> Integers:
    """Each node's entries in the largest sub-table with `least` in every line; 0 outside it."""
    degrees = np.concatenate([entries.row_counts, entries.column_counts]).astype(np.int64)
    if not ((degrees > 0) & (degrees < least)).any():
        return degrees
    needs = degrees - least + 1
    return np.where(_spread(entries, needs), 0, needs + least - 1)


def rigid_body(entries: LocalEntries, rank: int, inside: Mask) -> Mask:
    """Nodes that are fixed relative to each other, of those `inside` the core; maybe none.

    It grows a rigid seed by the rule that a line with `rank` entries in a rigid body joins it.
    """
    degrees = core(entries, 2 * rank)
    seed = degrees > 0 if _mixes(entries, degrees) else _full_block(entries, rank)
    if np.array_equal(seed, inside) or not seed.any():
        return seed
    return _spread(entries, np.where(seed, 0, rank))


def _mixes(entries: LocalEntries, degrees: Integers) -> bool:
    """Whether a random walk among the nodes with `degrees` forgets its start quickly.

    A pattern with a weak joint cannot: some part of a random vector outlives the walks.
    """
    if not degrees.any():
        return False
    shares = np.divide(1.0, degrees, out=np.zeros(len(degrees)), where=degrees > 0)
    row_shares, column_shares = np.split(shares, [entries.shape[0]])
    roots = np.sqrt(column_shares)
    steady = roots * degrees[entries.shape[0] :]
    steady /= np.linalg.norm(steady)
    vector = np.random.default_rng(0).standard_normal(len(roots)) * (roots > 0)
    vector -= steady * (steady @ vector)
    length = np.linalg.norm(vector)
    for walks in range(1, _MOST_WALKS):
        here, vector = vector * roots, np.zeros(len(roots))
        graph.walk(entries.pattern.starts, entries.columns, row_shares, here, vector)
        vector *= roots
        vector -= steady * (steady @ vector)
        previous, length = length, np.linalg.norm(vector)
        if length <= _CHANCE_OF_A_MISS * _MIXED**walks:
            return True
        if length > _MIXED * previous:
            break
    return False


def _full_block(entries: LocalEntries, rank: int) -> Mask:
    """A fully measured block of `rank` columns and at least `rank` rows, if greed finds one."""
    height, width = entries.shape
    block = np.zeros(height + width, bool)
    rows, columns = entries.rows, entries.columns
    for _ in range(rank):
        counts = np.where(block[height:], 0, np.bincount(columns, minlength=width))
        best = counts.argmax()
        if counts[best] < rank:
            return np.zeros_like(block)
        block[:height], block[height + best] = False, True
        block[rows[columns == best]] = True
        kept = block[rows]
        rows, columns = rows[kept], columns[kept]
    return block


def _spread(entries: LocalEntries, needs: Integers) -> Mask:
    by_row, by_column = entries.pattern, entries.T.pattern
    reached, queue = np.empty(len(needs), bool), np.empty(len(needs), np.int64)
    graph.spread(
        by_row.starts, by_row.columns, by_column.starts, by_column.columns, needs, reached, queue
    )
    return reached
