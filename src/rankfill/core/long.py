"""Long tables, with one line a cell, as Observations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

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


def from_long(
    data: Any, row: Any, column: Any, value: Any, weight: Any, average_repeats: bool
) -> Observations:
    """See `Observations.from_long`."""
    frame = Frame(data)
    wanted = {"row": row, "column": column, "value": value, "weight": weight}
    roles = [[] if x is None else find_columns(x, frame.names, key) for key, x in wanted.items()]
    unused = check_roles(roles, len(frame.names))
    rows, columns = (
        joined_axis([series_axis(frame.series(k), frame.titles[k]) for k in places])
        for places in roles[:2]
    )
    values, weights = (frame.numbers(places)[:, 0] if places else None for places in roles[2:])
    assert values is not None
    others = (
        [] if average_repeats else [(frame.titles[k], partial(frame.series, k)) for k in unused]
    )
    like = Labels(value_title=frame.titles[roles[2][0]], kind=frame.kind)
    return long_observations(rows, columns, values, weights, like, others)


def check_roles(roles: Sequence[Sequence[int]], width: int) -> list[int]:
    """Check the columns chosen as row, column, value and weight, and give the unused ones."""
    used = [place for places in roles for place in places]
    if not roles[0] or not roles[1] or len(roles[2]) != 1 or len(roles[3]) > 1:
        raise InputError("a long table needs a row, a column and one column of values")
    if len(set(used)) < len(used):
        raise InputError("the row, column, value and weight must be different columns")
    return [place for place in range(width) if place not in used]


def long_observations(
    rows: Axis,
    columns: Axis,
    values: Floats,
    weights: Floats | None,
    like: Labels,
    unused: Iterable[tuple[str, Callable[[], nw.Series[Any]]]],
) -> Observations:
    """The table of these lines. Repeats of a cell must agree in each `unused` column."""
    labels = replace(like, rows=rows.labels, columns=columns.labels, long=True)
    labels = replace(labels, row_titles=rows.titles, column_titles=columns.titles)
    shape = len(rows.labels), len(columns.labels)
    found = Observations(
        rows.positions, columns.positions, values, shape, weights=weights, labels=labels
    )
    if found.counts is not None and (unused := list(unused)):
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
