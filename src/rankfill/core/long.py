"""Long tables, with one line a cell, as Observations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from rankfill.core.axes import Axis, joined_axis, series_axis
from rankfill.core.errors import InputError
from rankfill.core.frames import Frame
from rankfill.core.labels import Labels, as_objects
from rankfill.core.layout import find_columns
from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats, Integers

_FIRST_REPEATS = 1000


class Roles(NamedTuple):
    """The places of a long table's columns."""

    row: list[int]
    column: list[int]
    value: list[int]
    weight: list[int]
    unused: list[int]

    def note(self, titles: Sequence[str]) -> str:
        """How the table was read."""
        row, column, value, weight, unused = (", ".join(titles[k] for k in role) for role in self)
        note = f"long form: rows from {row}, columns from {column}, values from {value}"
        note += f", weights from {weight}" * bool(weight)
        return note + f"; not used: {unused}" * bool(unused)


class Columns(NamedTuple):
    """A long table's columns by place. Each is fetched only if, and when, it is needed."""

    titles: Sequence[str]
    axis: Callable[[int], Axis]
    numbers: Callable[[int], Floats]
    series: Callable[[int], nw.Series[Any]]


def from_long(
    data: Any, row: Any, column: Any, value: Any, weight: Any, average_repeats: bool
) -> Observations:
    """See `Observations.from_long`."""
    frame = Frame(data)
    wanted = {"row": row, "column": column, "value": value, "weight": weight}
    places = [[] if x is None else find_columns(x, frame.names, key) for key, x in wanted.items()]
    given = Columns(
        frame.titles,
        lambda place: series_axis(frame.series(place), frame.titles[place]),
        lambda place: frame.numbers([place])[:, 0],
        frame.series,
    )
    roles = checked_roles(places, len(frame.names))
    return long_observations(given, roles, Labels(kind=frame.kind), average_repeats)


def checked_roles(places: Sequence[list[int]], width: int) -> Roles:
    """The roles, from the columns chosen as row, column, value and weight."""
    row, column, value, weight = places
    used = row + column + value + weight
    if not row or not column or len(value) != 1 or len(weight) > 1:
        raise InputError("a long table needs a row, a column and one column of values")
    if len(set(used)) < len(used):
        raise InputError("the row, column, value and weight must be different columns")
    return Roles(row, column, value, weight, [k for k in range(width) if k not in used])


def long_observations(
    given: Columns, roles: Roles, like: Labels, average_repeats: bool
) -> Observations:
    """The table of these lines. Repeats must agree in the unused columns, unless averaged."""
    rows, columns = (joined_axis(list(map(given.axis, places))) for places in roles[:2])
    values = given.numbers(roles.value[0])
    weights = given.numbers(roles.weight[0]) if roles.weight else None
    labels = replace(
        like,
        rows=rows.labels,
        columns=columns.labels,
        row_titles=rows.titles,
        column_titles=columns.titles,
        value_title=given.titles[roles.value[0]],
        long=True,
    )
    shape = len(rows.labels), len(columns.labels)
    found = Observations(
        rows.positions, columns.positions, values, shape, weights=weights, labels=labels
    )
    if found.counts is not None and roles.unused and not average_repeats:
        unused = [(given.titles[k], partial(given.series, k)) for k in roles.unused]
        repeated = np.flatnonzero(found.counts > 1)
        # Repeats that differ nearly always do so from the first, which is quick to see.
        for cells in (repeated[:_FIRST_REPEATS], repeated[_FIRST_REPEATS:]):
            _check_repeats(found, cells, rows.positions, columns.positions, values, unused)
    return found


def _check_repeats(
    table: Observations,
    repeated: Integers,
    rows: Integers,
    columns: Integers,
    values: Floats,
    unused: Iterable[tuple[str, Callable[[], nw.Series[Any]]]],
) -> None:
    """Refuse lines of one of the `repeated` cells that differ in an unused column."""
    if not len(repeated):
        return
    width = np.int64(table.shape[1])
    their_rows = table.pattern.starts.searchsorted(repeated, "right") - 1
    wanted = np.zeros(table.shape[0], bool)
    wanted[their_rows] = True
    lines = np.flatnonzero(wanted[rows] & ~np.isnan(values))
    cells = rows[lines] * width + columns[lines]
    chosen = np.flatnonzero(np.isin(cells, their_rows * width + table.columns[repeated]))
    chosen = chosen[cells[chosen].argsort(kind="stable")]
    lines, cells = lines[chosen], cells[chosen]
    for title, fetch in unused:
        notes = as_objects(map(str, fetch()[lines].to_list()))
        for at in np.flatnonzero((np.diff(cells) == 0) & (notes[1:] != notes[:-1]))[:1]:
            raise InputError(
                f"the cell at {table.cell_name(*divmod(cells[at], width))} is given more than "
                f"once, with {title} {notes[at]} and {notes[at + 1]}; keep one {title}, add "
                f"{title!r} to the row or the column, or average the repeats with "
                "--average-repeats (average_repeats=True)"
            )
