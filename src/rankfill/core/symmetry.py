"""Symmetric tables, in which a cell and its mirror image are one cell."""

from dataclasses import replace
from typing import cast

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.labels import as_objects, label_text
from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats

_NEGLIGIBLE = 1e-10


def paired(table: Observations) -> Observations:
    """The table with the same item in row i as in column i.

    A long table's rows and columns are put on one list of labels. A wide one must be in order.
    """
    rows, columns = (
        [] if labels is None else [label_text(label) for label in labels]
        for labels in (table.row_labels, table.column_labels)
    )
    if table.labels.long and rows != columns:
        return _on_one_list(table, rows, columns)
    if table.shape[0] != table.shape[1]:
        raise InputError(
            f"symmetric needs a square table, but this one is {table.shape[0]:,} by "
            f"{table.shape[1]:,}; give the same items as rows and as columns"
        )
    if rows != columns and not set(rows).isdisjoint(columns):
        at = next(k for k in range(len(rows)) if rows[k] != columns[k])
        raise InputError(
            f"symmetric needs the same items in the same order along both sides, but row "
            f"{rows[at]} stands where column {columns[at]} does; put them in one order"
        )
    return table


def mirrored(table: Observations) -> Observations:
    """A `paired` table with both cells of each pair. Where both were given, they are replicates."""
    off = table.rows != table.columns
    values, weights = (
        None if part is None else np.concatenate([part, part[off]])
        for part in (table.values, table.weights)
    )
    rows = np.concatenate([table.rows, table.columns[off]])
    columns = np.concatenate([table.columns, table.rows[off]])
    return table.with_cells(rows, columns, cast(Floats, values), weights)


def differing_pairs(table: Observations) -> int:
    """The number of mirrored pairs that were given with two different values."""
    given, flipped = table.entries(), table.entries().T
    ours, theirs = (
        side.rows * np.int64(table.shape[1]) + side.columns for side in (given, flipped)
    )
    _, here, there = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    return int(np.count_nonzero(given.values[here] != flipped.values[there])) // 2


def symmetric_factors(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Factors, equal up to signs, of the mean of `left @ right.T` and its transpose."""
    basis = np.linalg.qr(np.hstack([left, right]))[0]
    core = (basis.T @ left) @ (right.T @ basis)
    values, vectors = np.linalg.eigh((core + core.T) / 2)
    sizes = np.abs(values)
    kept = np.argsort(-sizes)[: np.count_nonzero(sizes > _NEGLIGIBLE * sizes.max(initial=0.0))]
    roots = basis @ (vectors[:, kept] * np.sqrt(sizes[kept]))
    return roots * np.sign(values[kept]), roots


def _on_one_list(table: Observations, rows: list[str], columns: list[str]) -> Observations:
    assert table.row_labels is not None and table.column_labels is not None
    items = dict(zip([*rows, *columns], [*table.row_labels, *table.column_labels], strict=True))
    numbered = all(text.isdecimal() for text in items)
    places = {text: k for k, text in enumerate(sorted(items, key=int) if numbered else items)}
    both = as_objects(items[text] for text in places)
    new_rows, new_columns = (np.array([places[text] for text in side]) for side in (rows, columns))
    cells = new_rows[table.rows], new_columns[table.columns]
    labels = replace(table.labels, rows=both, columns=both)
    other = Observations(
        *cells, table.values, (len(both), len(both)), weights=table.weights, labels=labels
    )
    if table.counts is not None:
        other.counts = table.counts[np.lexsort(cells[::-1])]
    return other.presented(None, table.notes)
