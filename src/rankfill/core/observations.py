"""The measured cells of a table, checked and in one fixed order."""

import copy
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.errors import InputError
from rankfill.core.labels import Labels, Objects, as_objects, label_text
from rankfill.core.limits import check_size
from rankfill.core.tabulate import tabulate
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern, sort_entries

Form = Callable[[Floats], Any]


class Observations:
    """The measured cells of a table, from zero-based positions. Immutable.

    Cells are held by row, then by column, and `reordered` says whether that differs from how they
    were given. A NaN value is a missing cell. Repeated cells are replicates: `values` holds their
    (weighted) mean, `weights` their total weight and `counts` their number (`None` without
    repeats). `notes` says how the table was read.
    """

    form: Form | None = None  # Rebuilds the source more exactly than its labels alone can.
    notes: tuple[str, ...] = ()

    def __init__(
        self,
        rows: ArrayLike,
        columns: ArrayLike,
        values: ArrayLike,
        shape: tuple[int, int],
        *,
        weights: ArrayLike | None = None,
        row_labels: Iterable[Any] | None = None,
        column_labels: Iterable[Any] | None = None,
        labels: Labels | None = None,
    ) -> None:
        self.shape = checked_shape(shape)
        self.labels = _checked_labels(labels, row_labels, column_labels, self.shape)
        numbers = checked_numbers(values, "values")
        check_size(self.shape, len(numbers))
        rows = checked_positions(rows, self.shape[0], "row")
        columns = checked_positions(columns, self.shape[1], "column")
        if numbers.ndim != 1 or not rows.shape == columns.shape == numbers.shape:
            raise InputError(
                "rows, columns and values must be flat lists of one length, not of shapes "
                f"{rows.shape}, {columns.shape} and {numbers.shape}"
            )
        shares = None if weights is None else checked_numbers(weights, "weights")
        if shares is not None and shares.shape != numbers.shape:
            raise InputError(f"there are {shares.size} weights for {len(numbers)} values")
        given = len(numbers)
        if not (finite := np.isfinite(numbers)).all():
            for at in np.flatnonzero(np.isinf(numbers))[:1]:
                cell = self.cell_name(rows[at], columns[at])
                raise InputError(f"the cell at {cell} is infinite; correct it, or leave it blank")
            rows, columns, numbers = rows[finite], columns[finite], numbers[finite]
            shares = None if shares is None else shares[finite]
        del finite
        self.pattern: Pattern
        self.counts: Integers | None
        self.weights: Floats | None = None
        self.pattern, self.values, self.counts = sort_entries(rows, columns, numbers, self.shape)
        if shares is not None:
            self._weigh(rows, columns, numbers, shares)
        self.values.flags.writeable = False
        self.reordered = given != len(self) or not _same_order(self.pattern, rows, columns)

    @classmethod
    def from_long(
        cls,
        frame: Any,
        row: Any = "row",
        column: Any = "column",
        value: Any = "value",
        *,
        weight: Any = None,
        average_repeats: bool = False,
    ) -> "Observations":
        """From a frame with one line a cell. `row` and `column` name one column each, or several.

        Labels keep the order in which they first appear, but whole numbers are put in order.
        Repeats of a cell that differ in an unused column need `average_repeats`.
        """
        from rankfill.core.long import from_long

        return from_long(frame, row, column, value, weight, average_repeats)

    @property
    def rows(self) -> Integers:
        """Each cell's row position."""
        return self.pattern.rows

    @property
    def columns(self) -> Integers:
        """Each cell's column position."""
        return self.pattern.columns

    @property
    def row_labels(self) -> Objects | None:
        """Each row's label, if the rows have any."""
        return self.labels.rows

    @property
    def column_labels(self) -> Objects | None:
        """Each column's label, if the columns have any."""
        return self.labels.columns

    def row_name(self, row: Any) -> str:
        """A row's label for a message, or else its position."""
        return str(row) if self.row_labels is None else label_text(self.row_labels[row])

    def column_name(self, column: Any) -> str:
        """A column's label for a message, or else its position."""
        return str(column) if self.column_labels is None else label_text(self.column_labels[column])

    def cell_name(self, row: Any, column: Any) -> str:
        """A cell's place for a message."""
        return f"row {self.row_name(row)}, column {self.column_name(column)}"

    def locate(self, row_labels: Any, column_labels: Any) -> tuple[Integers, Integers]:
        """The positions of labels. Along an axis that has no labels, positions stand for them."""
        return self._find(row_labels, 0), self._find(column_labels, 1)

    def with_cells(
        self,
        rows: ArrayLike,
        columns: ArrayLike,
        values: ArrayLike,
        weights: ArrayLike | None = None,
    ) -> "Observations":
        """A table of the same shape, labels and form, with other cells."""
        other = Observations(rows, columns, values, self.shape, weights=weights, labels=self.labels)
        return other.presented(self.form, ())

    def presented(self, form: Form | None, notes: Iterable[str]) -> "Observations":
        """The same table with another way back to its source's type, and other notes."""
        other = copy.copy(self)
        other.form, other.notes = form, tuple(notes)
        return other

    def restore(self, dense: Floats) -> Any:
        """A whole table of this shape in the type, labels and order that the data came in."""
        return tabulate(self.labels, dense) if self.form is None else self.form(dense)

    def entries(self, weights: Floats | None = None) -> LocalEntries:
        """The cells as solvers take them, with their own weights unless others are given."""
        return LocalEntries(self.pattern, self.values, self.weights if weights is None else weights)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<Observations: {len(self):,} cells of {self.shape[0]:,} by {self.shape[1]:,}>"

    def _find(self, wanted: Any, axis: int) -> Integers:
        name = ("row", "column")[axis]
        if (self.row_labels, self.column_labels)[axis] is None:
            return checked_positions(wanted, self.shape[axis], name)
        return self.labels.find(wanted, name)

    def _weigh(self, rows: Integers, columns: Integers, values: Floats, weights: Floats) -> None:
        for at in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
            raise InputError(
                f"the cell at {self.cell_name(rows[at], columns[at])} has the weight "
                f"{weights[at]}; each measured cell needs a finite weight of zero or more"
            )
        held = sort_entries(rows, columns, weights, self.shape)[1]
        if self.counts is not None:
            products = sort_entries(rows, columns, weights * values, self.shape)[1]
            np.divide(products, held, out=self.values, where=(self.counts > 1) & (held > 0))
            held *= self.counts
        held.flags.writeable = False
        self.weights = held


def checked_positions(positions: ArrayLike, size: int, axis: str) -> Integers:
    """Zero-based positions along an axis of `size`, as 32-bit integers."""
    try:
        array = np.asarray(positions)
    except ValueError:
        raise InputError(f"{axis} positions must be a list of whole numbers") from None
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array == array.round()).all())
    if array.size and not whole:
        raise InputError(f"{axis} positions must be whole numbers, counted from zero")
    if array.size and ((low := array.min()) < 0 or array.max() >= size):
        raise InputError(
            f"{axis} position {low if low < 0 else array.max()} is outside 0 to {size - 1}"
        )
    return array.astype(np.int32, copy=False)


def checked_shape(shape: Any) -> tuple[int, int]:
    """A shape with at least one row and one column, and within the limits."""
    try:
        height, width = map(operator.index, shape)
    except (TypeError, ValueError):
        raise InputError(f"the shape must be two whole numbers, not {shape!r}") from None
    if min(height, width) < 1:
        raise InputError(f"a table needs a row and a column, but its shape is {height} by {width}")
    check_size((height, width))
    return height, width


def checked_numbers(values: Any, name: str) -> Floats:
    """Real numbers as float32 if they are so already, else as float64. None or masked is NaN."""
    try:
        array = np.atleast_1d(np.asarray(values))
        if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray):
            array = np.where(values.mask, np.nan, array)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers in a regular array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def _checked_labels(
    labels: Labels | None, rows: Any, columns: Any, shape: tuple[int, int]
) -> Labels:
    if labels is None:
        labels = Labels(
            None if rows is None else as_objects(rows),
            None if columns is None else as_objects(columns),
        )
    elif rows is not None or columns is not None:
        raise InputError("give either labels, or row_labels and column_labels")
    for name, axis, size in ("row", labels.rows, shape[0]), ("column", labels.columns, shape[1]):
        if axis is not None and len(axis) != size:
            raise InputError(f"there are {len(axis)} {name} labels for {size} {name}s")
    return labels


def _same_order(pattern: Pattern, rows: Integers, columns: Integers) -> bool:
    # The first few settle it for most unsorted input, at no cost.
    return all(
        np.array_equal(columns[part], pattern.columns[part])
        and bool((rows[part][1:] >= rows[part][:-1]).all())
        for part in (slice(64), slice(None))
    )
