"""The measured cells of a table, checked and in one fixed order."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.errors import InputError
from rankfill.core.limits import check_size
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern, sort_entries


class Observations:
    """The measured cells of a table, from zero-based positions. Immutable.

    Cells are held by row, then by column. A NaN value is a missing cell. Repeated cells are
    replicates: `values` holds their mean and `counts` their number (`None` without repeats).
    """

    def __init__(
        self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike, shape: tuple[int, int]
    ) -> None:
        self.shape = _checked_shape(shape)
        numbers = _checked_values(values)
        check_size(self.shape, len(numbers))
        rows = checked_positions(rows, self.shape[0], "row")
        columns = checked_positions(columns, self.shape[1], "column")
        if not rows.shape == columns.shape == numbers.shape:
            raise InputError(
                "rows, columns and values must be flat lists of one length, not of shapes "
                f"{rows.shape}, {columns.shape} and {numbers.shape}"
            )
        if not (finite := np.isfinite(numbers)).all():
            for at in np.flatnonzero(np.isinf(numbers))[:1]:
                raise InputError(
                    f"the cell at row {rows[at]}, column {columns[at]} is infinite; "
                    "correct it, or leave it blank"
                )
            rows, columns, numbers = rows[finite], columns[finite], numbers[finite]
        self.pattern: Pattern
        self.counts: Integers | None
        self.pattern, self.values, self.counts = sort_entries(rows, columns, numbers, self.shape)
        self.values.flags.writeable = False

    @property
    def rows(self) -> Integers:
        """Each cell's row position."""
        return self.pattern.rows

    @property
    def columns(self) -> Integers:
        """Each cell's column position."""
        return self.pattern.columns

    def entries(self, weights: Floats | None = None) -> LocalEntries:
        """The cells as solvers take them."""
        return LocalEntries(self.pattern, self.values, weights)

    def __len__(self) -> int:
        return len(self.values)


def checked_positions(positions: ArrayLike, size: int, axis: str) -> Integers:
    """Zero-based positions along an axis of `size`, as 32-bit integers."""
    array = np.asarray(positions)
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array == array.round()).all())
    if array.size and not whole:
        raise InputError(f"{axis} positions must be whole numbers, counted from zero")
    if array.size and ((low := array.min()) < 0 or array.max() >= size):
        raise InputError(
            f"{axis} position {low if low < 0 else array.max()} is outside 0 to {size - 1}"
        )
    return array.astype(np.int32, copy=False)


def _checked_shape(shape: Any) -> tuple[int, int]:
    try:
        height, width = map(operator.index, shape)
    except (TypeError, ValueError):
        raise InputError(f"the shape must be two whole numbers, not {shape!r}") from None
    if min(height, width) < 1:
        raise InputError(f"a table needs a row and a column, but its shape is {height} by {width}")
    return height, width


def _checked_values(values: ArrayLike) -> Floats:
    array = np.atleast_1d(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"values must be real numbers, not {array.dtype}")
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
