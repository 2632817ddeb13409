"""Passes over a pattern as a graph, whose nodes are rows and columns and whose edges are entries.

`starts` and `columns` give each row's entries, as in a compressed sparse row array.
"""

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.compile import kernel


@kernel
def join_columns(starts: Integers, columns: Integers, parents: Integers, groups: int) -> None:
    """Point each column at the first one that a chain of entries joins it to (union-find).

    `parents` starts as 0, 1, 2, ... and `groups` as the number of columns that hold an entry.
    The pass ends as soon as one group is left, which is early in most patterns.
    """
    for row in range(len(starts) - 1):
        if groups <= 1:
            break
        joined = -1
        for at in range(starts[row], starts[row + 1]):
            root = columns[at]
            while parents[root] != root:
                parents[root] = parents[parents[root]]
                root = parents[root]
            if joined < 0:
                joined = root
            elif root != joined:
                parents[max(root, joined)] = min(root, joined)
                joined = min(root, joined)
                groups -= 1
    for column in range(len(parents)):
        parents[column] = parents[parents[column]]


@kernel
def walk(starts: Integers, columns: Integers, shares: Floats, here: Floats, there: Floats) -> None:
    """Add Aᵀ diag(shares) A `here` to `there`, where A has a 1 at each entry."""
    for row in range(len(starts) - 1):
        mine = columns[starts[row] : starts[row + 1]]
        total = 0.0
        for column in mine:
            total += here[np.uint32(column)]
        total *= shares[row]
        for column in mine:
            there[np.uint32(column)] += total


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
    """Mark each node as `reached` once it has as many reached neighbours as it `needs`.

    Nodes are the rows, then the columns. `needs` and `queue`, of that length, are overwritten.
    """
    height = len(row_starts) - 1
    head = tail = 0
    for node in range(len(needs)):
        reached[node] = needs[node] <= 0
        if reached[node]:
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
            if needs[other] == 0:
                reached[other] = True
                queue[tail] = other
                tail += 1
