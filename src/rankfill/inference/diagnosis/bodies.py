"""Cheap ways to see that part of a pattern is rigid: that it fixes a generic matrix of some rank.

Masks here run over the nodes: the rows, then the columns.
"""

import math
from collections.abc import Callable

import numpy as np

from rankfill.core.connectivity import cells_in_rows, degrees, reach, row_sums
from rankfill.kernels import graph
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries

_CHANCE_OF_A_MISS = 0.01
_MOST_WALKS = 40

Walk = Callable[[Floats], Floats]


def core(entries: Entries, row_least: int, column_least: int) -> Mask:
    """The largest sub-table with at least that many entries in every row and every column."""
    spare = degrees(entries)
    spare[: entries.shape[0]] -= row_least
    spare[entries.shape[0] :] -= column_least
    if spare.min() >= 0:
        return np.ones(len(spare), bool)
    return ~reach(entries, np.zeros(len(spare), bool), spare + 1)


def rigid_body(entries: Entries, rank: int, inside: Mask) -> Mask:
    """Nodes that are fixed relative to each other, of those `inside` the core; maybe none."""
    ample = ample_counts(entries, rank)
    least = int(entries.row_counts.min()), int(entries.column_counts.min())
    if least[0] >= ample[0] and least[1] >= ample[1]:
        seed = inside
    else:
        seed, least = core(entries, *ample), ample
    # Two parts hinged on r - 1 rows and r - 1 columns are the best mixed that still flex: a walk
    # leaves either part through its hinge alone.
    hinged = 0.9 * (1 - (rank - 1) / least[0]) * (1 - (rank - 1) / least[1])
    if not (seed.any() and _mixes(entries, seed, hinged)):
        seed = _full_block(entries, rank) if isinstance(entries, LocalEntries) else seed & False
    return seed if np.array_equal(seed, inside) or not seed.any() else grown(entries, seed, rank)


def grown(entries: Entries, body: Mask, rank: int) -> Mask:
    """A rigid body with each line that joins it, by having `rank` entries in it."""
    return reach(entries, body, np.full(len(body), rank))


def ample_counts(entries: Entries, rank: int) -> tuple[int, int]:
    """Counts a for a row and b for a column that most lines have, with r / a + r / b at most 1.

    A sub-table with that many in every line has at least as many entries as unknowns.
    """

    def partner(count: int) -> int:
        return math.ceil(rank * count / (count - rank))

    halves = [entries.count // (2 * size) for size in entries.shape]
    plenty, most = 4 * rank + 4, max(*halves, 2 * rank)
    fewer = max(partner(most), min(*halves, plenty))
    more = max(partner(fewer), min(most, plenty))
    return (fewer, more) if halves[0] <= halves[1] else (more, fewer)


def _mixes(entries: Entries, nodes: Mask, rate: float) -> bool:
    """Whether a random walk among the nodes forgets its start faster than at `rate` a step.

    A pattern with a weak joint cannot: some part of a random vector outlives the walks.
    """
    rows, columns = nodes[: entries.shape[0]], nodes[entries.shape[0] :]
    if isinstance(entries, LocalEntries):
        walk = _sampled_walk(entries, rows, columns)
    else:
        walk = _whole_walk(entries, rows, columns)
    vector: Floats = np.random.default_rng(0).standard_normal(len(columns))
    members, count, length = columns * 1.0, np.count_nonzero(columns), math.inf
    for walks in range(1, _MOST_WALKS):
        vector = walk(vector)
        vector -= vector @ members / count
        vector *= members
        previous, length = length, math.sqrt(vector @ vector)
        if length <= _CHANCE_OF_A_MISS * rate**walks:
            return True
        if length > rate * previous:
            break
    return False


def _sampled_walk(entries: LocalEntries, rows: Mask, columns: Mask) -> Walk:
    """A step from the columns to the rows and back, over a few entries of each line.

    A joint that is weak in the whole pattern is as weak in the sample, which costs far less.
    """
    sides = []
    for pattern, own, other in (entries.pattern, rows, columns), (entries.pattern.T, columns, rows):
        picks = np.zeros((len(own), graph.SAMPLED), np.uint32)
        graph.sample_neighbours(pattern.starts, pattern.columns, own, other, picks)
        sides.append((picks, np.empty(len(own))))

    def walk(vector: Floats) -> Floats:
        for picks, means in sides:
            graph.average_picks(picks, vector, means)
            vector = means
        return vector

    return walk


def _whole_walk(entries: Entries, rows: Mask, columns: Mask) -> Walk:
    """The same step over every entry."""
    row_shares = rows / row_sums(entries, columns * 1.0).clip(min=1)
    column_shares = columns / row_sums(entries.T, rows * 1.0).clip(min=1)
    return lambda vector: (
        column_shares * row_sums(entries.T, row_shares * row_sums(entries, vector * columns))
    )


def _full_block(entries: LocalEntries, rank: int) -> Mask:
    """A fully measured block of `rank` columns and at least `rank` rows, if greed finds one."""
    height, width = entries.shape
    block, by_column = np.zeros(height + width, bool), entries.pattern.T
    rows, counts = np.arange(height), entries.column_counts
    for _ in range(rank):
        best = np.where(block[height:], -1, counts).argmax()
        if counts[best] < rank or block[height + best]:
            return np.zeros_like(block)
        block[height + best] = True
        rows = rows[np.isin(rows, cells_in_rows(by_column, np.array([best]))[1], kind="table")]
        counts = np.bincount(cells_in_rows(entries.pattern, rows)[1], minlength=width)
    block[rows] = True
    return block
