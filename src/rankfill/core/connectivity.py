"""Which rows and columns are joined by chains of entries."""

from typing import NamedTuple

import numpy as np

from rankfill.kernels.arrays import Integers
from rankfill.kernels.graph import join_columns
from rankfill.kernels.local import LocalEntries


class Groups(NamedTuple):
    """Each row's and column's group, from 0 for the group with the most entries; -1 if empty."""

    total: int
    rows: Integers
    columns: Integers


def groups(entries: LocalEntries) -> Groups:
    """The connected groups of rows and columns."""
    used_rows, used_columns = entries.row_counts > 0, entries.column_counts > 0
    starts, positions = entries.pattern.starts, np.arange(entries.shape[1], dtype=np.int32)
    parents = positions.copy()
    join_columns(starts, entries.columns, parents, int(np.count_nonzero(used_columns)))
    roots = np.flatnonzero(used_columns & (parents == positions))
    if len(roots) <= 1:
        return Groups(len(roots), used_rows.astype(np.int32) - 1, used_columns.astype(np.int32) - 1)
    sizes = np.bincount(parents, entries.column_counts)[roots]
    numbers = np.full(len(parents), -1, np.int32)
    numbers[roots[np.argsort(-sizes, kind="stable")]] = np.arange(len(roots))
    columns = numbers[parents]
    rows = np.full(entries.shape[0], -1, np.int32)
    rows[used_rows] = columns[entries.columns[starts[:-1][used_rows]]]
    return Groups(len(roots), rows, columns)
