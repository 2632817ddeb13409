"""Passes over a pattern as a graph, whose nodes are rows and columns and whose edges are entries.

`starts` and `columns` give each row's entries, as in a compressed sparse row array. Where one
array covers all the nodes, the rows come first.
"""

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.compile import kernel

SAMPLED = 16
# Knuth's linear congruential generator.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@kernel
def join_columns(starts: Integers, columns: Integers, parents: Integers, groups: int) -> None:
    """Point each column at the first one that a chain of entries joins it to (union-find).

    `parents` starts as 0, 1, 2, ... and `groups` as the number of columns that hold an entry.
    The pass ends as soon as one group is left, which is early in most patterns.
    """
    for row in range(len(starts) - 1):
        if groups <= 1:
            break
        mine = columns[starts[row] : starts[row + 1]]
        # Most rows soon join nothing new, which a loop with no branch finds far sooner.
        differences = 0
        for column in mine:
            differences |= parents[np.uint32(column)] ^ parents[np.uint32(mine[0])]
        if not differences:
            continue
        joined = -1
        for column in mine:
            root = column
            while parents[root] != root:
                parents[root] = parents[parents[root]]
                root = parents[root]
            if joined >= 0 and root != joined:
                parents[max(root, joined)] = min(root, joined)
                groups -= 1
            joined = root if joined < 0 else min(root, joined)
            parents[column] = joined
    for column in range(len(parents)):
        parents[column] = parents[parents[column]]


@kernel
def sample_neighbours(
    starts: Integers, columns: Integers, rows_in: Mask, columns_in: Mask, picks: Integers
) -> None:
    """Fill `picks` (rows, SAMPLED) with evenly spaced entries of each row, from a random phase.

    Only marked rows and columns take part; each such row must have an entry in such a column.
    """
    wide, state = np.uint64, np.uint64(1)
    for row in range(len(starts) - 1):
        if not rows_in[row]:
            continue
        first, count = wide(starts[row]), wide(starts[row + 1] - starts[row])
        state = state * _MULTIPLIER + _INCREMENT
        # Places run in fixed point, with 32 bits of fraction.
        place = (state >> wide(32)) * count // wide(SAMPLED)
        step = (count << wide(32)) // wide(SAMPLED)
        for k in range(SAMPLED):
            column = np.uint32(columns[first + (place >> wide(32))])
            while not columns_in[column]:
                state = state * _MULTIPLIER + _INCREMENT
                column = np.uint32(columns[first + ((state >> wide(32)) * count >> wide(32))])
            picks[row, k] = column
            place += step


@kernel
def average_picks(picks: Integers, values: Floats, means: Floats) -> None:
    """Each row's mean of the `values` that it has picked."""
    for row in range(len(picks)):
        total = 0.0
        for k in range(SAMPLED):
            total += values[picks[row, k]]
        means[row] = total / SAMPLED


@kernel
def count_reached(
    starts: Integers, columns: Integers, rows_in: Mask, columns_in: Mask, needs: Integers
) -> None:
    """Lower each unmarked row's `needs` by its entries in marked columns, as far as zero."""
    for row in range(len(starts) - 1):
        if not rows_in[row]:
            for at in range(starts[row], starts[row + 1]):
                if needs[row] <= 0:
                    break
                needs[row] -= columns_in[columns[at]]


@kernel
def spread(
    row_starts: Integers,
    columns: Integers,
    column_starts: Integers,
    rows: Integers,
    needs: Integers,
    reached: Mask,
    queue: Integers,
) -> None:
    """Mark each further node as `reached` once as many neighbours as it `needs` have been added.

    `needs` and `queue` are overwritten.
    """
    height = len(row_starts) - 1
    head = tail = 0
    for node in range(len(needs)):
        if needs[node] <= 0 and not reached[node]:
            reached[node] = True
            queue[tail] = node
            tail += 1
    while head < tail:
        node = queue[head]
        head += 1
        if node < height:
            neighbours, offset = columns[row_starts[node] : row_starts[node + 1]], height
        else:
            neighbours = rows[column_starts[node - height] : column_starts[node - height + 1]]
            offset = 0
        for neighbour in neighbours:
            other = neighbour + offset
            needs[other] -= 1
            if needs[other] == 0 and not reached[other]:
                reached[other] = True
                queue[tail] = other
                tail += 1
