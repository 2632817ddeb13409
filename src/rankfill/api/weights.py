"""A user's weights, matched to the measured cells."""

import copy
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.inputs import as_observations, is_frame
from rankfill.core.observations import Observations, checked_numbers
from rankfill.kernels.arrays import Floats


def weighted(table: Observations, weights: Any, labels: Any = None) -> Observations:
    """The table with weights from a table of any kind, or from a list of one a cell."""
    if table.weights is not None:
        raise InputError("the observations have weights already; leave weights= out")
    if isinstance(weights, Observations) or is_frame(weights) or hasattr(weights, "tocoo"):
        matched = _from_table(table, as_observations(weights, labels=_labels_of(weights, labels)))
    else:
        matched = _from_array(table, checked_numbers(weights, "weights"))
    other = copy.copy(table)  # Keeps the counts of replicates, and the notes.
    other.weights = table.with_cells(table.rows, table.columns, table.values, matched).weights
    return other


def in_line_order(table: Observations, given: Any, axis: int, name: str) -> Any:
    """A dict or Series by label as one number for each row (or column), NaN if it lacks one."""
    if not hasattr(given, "keys"):
        return given
    labels, numbers = list(given.keys()), np.full(table.shape[axis], np.nan)
    places = table.locate(*((labels, []), ([], labels))[axis])[axis]
    numbers[places] = checked_numbers([value for _, value in given.items()], name)
    return numbers


def _labels_of(weights: Any, labels: Any) -> Any:
    """The data's label columns, if a frame of weights has them too."""
    names = [labels] if isinstance(labels, str) else labels
    if names is None or not is_frame(weights):
        return None
    return [name for name in names if name in list(weights.columns)]


def _from_array(table: Observations, weights: Floats) -> Floats:
    if weights.shape == table.shape:
        return weights[table.rows, table.columns]
    if weights.ndim == 1 and table.reordered:
        raise InputError(
            "a flat list of weights cannot be matched to cells that were given out of order, "
            "repeated or missing; pass Observations(rows, columns, values, shape, weights=...), "
            "from_long(..., weight=...), or a table of weights"
        )
    if weights.shape != (len(table),):
        raise InputError(
            f"weights must be a table of {table.shape[0]:,} by {table.shape[1]:,}, or a list for "
            f"the {len(table):,} measured cells row by row, but their shape is {weights.shape}"
        )
    return weights.copy()


def _from_table(table: Observations, weights: Observations) -> Floats:
    """Cells are matched by label along an axis where both tables have labels, else by position."""
    cells = []
    for axis, name, ours, theirs, positions in (
        (0, "row", table.row_labels, weights.row_labels, table.rows),
        (1, "column", table.column_labels, weights.column_labels, table.columns),
    ):
        if ours is not None and theirs is not None and not np.array_equal(ours, theirs):
            try:
                positions = weights.labels.find(ours, name)[positions]
            except InputError as error:
                raise InputError(f"in the weights, {error}") from None
        elif weights.shape[axis] != table.shape[axis]:
            raise InputError(
                f"the weights have {weights.shape[axis]:,} {name}s and the data "
                f"{table.shape[axis]:,}; give a weight for each measured cell"
            )
        cells.append(positions)
    width = np.int64(weights.shape[1])
    keys, wanted = (
        np.append(weights.rows * width + weights.columns, -1),
        cells[0] * width + cells[1],
    )
    at = keys[:-1].searchsorted(wanted)
    return np.where(keys[at] == wanted, np.append(weights.values, np.nan)[at], np.nan)
