"""The entries as a graph, whose nodes are the rows and then the columns.

Entries in memory are followed by kernels. Those held elsewhere are reached through products.
"""

from typing import NamedTuple

import numpy as np

from rankfill.kernels import graph
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern

_MOST_FETCHED = 100_000


class Groups(NamedTuple):
    """Each row's and column's group, from 0 for the group with the most entries; -1 if empty."""

    total: int
    rows: Integers
    columns: Integers


def groups(entries: Entries) -> Groups:
    """The connected groups of rows and columns."""
    if not isinstance(entries, LocalEntries):
        return _distant_groups(entries)
    used_rows, used_columns = entries.row_counts > 0, entries.column_counts > 0
    starts, positions = entries.pattern.starts, np.arange(entries.shape[1], dtype=np.int32)
    parents = positions.copy()
    graph.join_columns(starts, entries.columns, parents, int(np.count_nonzero(used_columns)))
    roots = np.flatnonzero(used_columns & (parents == positions))
    if len(roots) <= 1:
        return Groups(len(roots), used_rows.astype(np.int32) - 1, used_columns.astype(np.int32) - 1)
    rows = np.full(entries.shape[0], -1)
    rows[used_rows] = parents[entries.columns[starts[:-1][used_rows]]]
    return _by_size(entries, rows, np.where(used_columns, parents, -1))


def degrees(entries: Entries) -> Integers:
    """The number of entries of each node."""
    return np.concatenate([entries.row_counts, entries.column_counts], dtype=np.int64)


def reach(entries: Entries, seed: Mask, needs: Integers) -> Mask:
    """The `seed`, grown by each node that has as many neighbours in it as that node `needs`."""
    height, reached = entries.shape[0], seed.copy()
    if not isinstance(entries, LocalEntries):
        reached |= needs <= 0
        while True:
            before, inside = reached.sum(), reached.astype(np.float64)
            reached[:height] |= row_sums(entries, inside[height:]) > needs[:height] - 0.5
            inside = reached.astype(np.float64)
            reached[height:] |= row_sums(entries.T, inside[:height]) > needs[height:] - 0.5
            if reached.sum() == before or reached.all():
                return reached
    by_row, by_column, needs = entries.pattern, entries.pattern.T, needs.astype(np.int64)
    if seed.any():
        rows, columns = reached[:height], reached[height:]
        graph.count_reached(by_row.starts, by_row.columns, rows, columns, needs[:height])
        graph.count_reached(by_column.starts, by_column.columns, columns, rows, needs[height:])
    sides = by_row.starts, by_row.columns, by_column.starts, by_column.columns
    graph.spread(*sides, needs, reached, np.empty(len(needs), np.int64))
    return reached


def row_sums(entries: Entries, values: Floats) -> Floats:
    """Each row's sum of one value a column, over its entries, which must have no weights."""
    # A pass in float64 would make a second copy of float32 entries. Counts stay exact.
    dtype = np.float32 if entries.row_counts.max() <= 2**24 else np.float64
    left: Floats = np.tile(np.array([1, 0], dtype), (entries.shape[0], 1))
    right = np.column_stack([np.ones_like(values), values]).astype(left.dtype)  # One table.
    return entries.model_times(left, right, right)[:, 1].astype(np.float64)


def cells_of(entries: Entries, nodes: Mask) -> Integers:
    """The entries in these rows or columns, as ascending row * width + column."""
    height, width = entries.shape
    if isinstance(entries, LocalEntries):
        by_row, by_column = entries.pattern, entries.pattern.T
    else:
        by_row = only_rows(entries, nodes[:height]).pattern
        by_column = only_rows(entries.T, nodes[height:]).pattern
    keys = []
    for pattern, marked, strides in (
        (by_row, nodes[:height], (width, 1)),
        (by_column, nodes[height:], (1, width)),
    ):
        lines = np.flatnonzero(marked)
        places, partners = cells_in_rows(pattern, lines)
        keys.append(lines[places] * strides[0] + partners * np.int64(strides[1]))
    # A cell in both a marked row and a marked column is listed once.
    return np.sort(np.concatenate([keys[0], keys[1][~nodes[keys[1] // width]]]))


def cells_in_rows(pattern: Pattern, rows: Integers) -> tuple[Integers, Integers]:
    """For each entry of these rows, its row's place in the list, and its column."""
    places, at = runs(pattern.starts[rows], pattern.starts[rows + 1])
    return places, pattern.columns[at]


def runs(firsts: Integers, lasts: Integers) -> tuple[Integers, Integers]:
    """For each position from a first up to its last, the number of that run, and the position."""
    counts = lasts - firsts
    places = np.repeat(np.arange(len(counts)), counts)
    return places, np.arange(len(places)) + (lasts - np.cumsum(counts))[places]


def _distant_groups(entries: Entries) -> Groups:
    """Flood the large groups one at a time, and fetch only the few entries outside them."""
    height, left = entries.shape[0], degrees(entries)
    names = np.full(len(left), -1)
    while (names < 0).all() or left[:height].sum() > _MOST_FETCHED:
        seed = np.arange(len(left)) == left.argmax()
        flooded = reach(entries, seed, np.ones_like(left))
        names[flooded], left[flooded] = names.max() + 1, 0
    if left.any():
        rest = groups(only_rows(entries, left[:height] > 0))
        names = np.where(left > 0, np.r_[rest.rows, rest.columns] + names.max() + 1, names)
    return _by_size(entries, names[:height], names[height:])


def _by_size(entries: Entries, rows: Integers, columns: Integers) -> Groups:
    """Number groups that have any names, with -1 for none, from the largest down."""
    sizes = np.bincount(columns + 1, entries.column_counts)[1:]
    total = np.count_nonzero(sizes)
    numbers = np.full(len(sizes) + 1, -1, np.int32)
    numbers[np.argsort(-sizes, kind="stable")[:total]] = np.arange(total)
    return Groups(int(total), numbers[rows], numbers[columns])


def only_rows(entries: Entries, rows: Mask) -> LocalEntries:
    """The entries of a few rows, in this process and in a table of the same shape."""
    if not isinstance(entries, LocalEntries):
        return entries.within(rows, np.ones(entries.shape[1], bool)).gathered()
    starts = entries.pattern.starts
    at = runs(starts[:-1][rows], starts[1:][rows])[1]
    pattern = Pattern(
        entries.shape, np.r_[0, np.cumsum(entries.row_counts * rows)], entries.columns[at]
    )
    weights = None if entries.weights is None else entries.weights[at]
    return LocalEntries(pattern, entries.values[at], weights)
