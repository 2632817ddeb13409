"""A long table of text cells as Observations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from rankfill.core.axes import Axis, joined_axis, series_axis
from rankfill.core.errors import InputError
from rankfill.core.labels import Labels
from rankfill.core.long import long_observations
from rankfill.core.observations import Observations
from rankfill.files.choice import Roles
from rankfill.files.numbers import Numbers, read_numbers
from rankfill.files.table import Table
from rankfill.files.totals import find_totals, totals_notes
from rankfill.files.wide import Original
from rankfill.kernels.arrays import Floats


def read_long(table: Table, roles: Roles) -> Observations:
    """The measured cells. A line with labels and no value adds its row and column alone."""
    read = [column_numbers(table, place) for place in roles.value + roles.weight]
    keys = table.body.keeping(columns=roles.row + roles.column)
    named, values = keys.filled().all(axis=1), read[0].values
    totals = ~named & find_totals(values[:, None], keys.first_text)
    kept = named | ~(np.isnan(values) | totals)
    table = replace(table, notes=(*table.notes, *totals_notes(keys.lines[totals])))
    if not kept.any():
        raise InputError("no line has both a row and a column label")
    body = table.body.keeping(kept)

    def axis(place: int) -> Axis:
        cells = _series(body.column(place).replace("", None))
        title = role_title(table, roles, place)
        return merged(series_axis(cells, title, lambda at: f"line {body.lines[at]}"))

    axes = {place: axis(place) for place in roles.row + roles.column}
    numbers = [column.values[kept] for column in read]
    return assemble(table, roles, axes, numbers, body.column, read[0].decimal)


def assemble(
    table: Table,
    roles: Roles,
    axes: Mapping[int, Axis],
    numbers: Sequence[Floats],
    cells: Callable[[int], pl.Series],
    decimal: str,
) -> Observations:
    """From the label columns, the values and any weights. `cells` fetches an unused column."""
    rows, columns = (joined_axis([axes[place] for place in role]) for role in roles[:2])
    unused = [] if table.options.average_repeats else roles.unused
    others = [(table.title(k), partial(lambda k: _series(cells(k)), k)) for k in unused]
    title = role_title(table, roles, roles.value[0])
    like = Labels(value_title=title, kind="polars", dialect=table.body.dialect(decimal))
    weights = numbers[1] if roles.weight else None
    found = long_observations(rows, columns, numbers[0], weights, like, others)
    notes = [*table.notes, roles.note(table.titles), *["decimal commas"] * (decimal == ",")]
    notes += [note for axis in axes.values() for note in axis.notes]
    return found.presented(Original(found.labels, table.body.lookalikes), notes)


def role_title(table: Table, roles: Roles, place: int) -> str:
    """A column's name, or else its role."""
    role = "row" if place in roles.row else "column" if place in roles.column else "value"
    return table.names[place] or role


def column_numbers(
    table: Table,
    place: int,
    cells: pl.Series | None = None,
    line: Callable[[int], int] | None = None,
) -> Numbers:
    """A column's numbers. `cells` and `line` stand in if the table has only the first lines."""
    cells = table.body.column(place) if cells is None else cells
    numbers = read_numbers(cells, table.options, table.body.separator)
    for at in numbers.bad[:1].tolist():
        raise InputError(
            f"line {line(at) if line else table.body.lines[at]}, column {table.title(place)} "
            f"holds {cells[at]!r}, {numbers.fault(cells[at])}"
        )
    return numbers


def merged(axis: Axis) -> Axis:
    """Join labels that differ only in how accents are stored, and note any that look like slips."""
    labels = pl.Series("label", axis.labels.tolist(), dtype=pl.String)
    accented = (labels.str.len_bytes() != labels.str.len_chars()).any()
    loose = labels.str.normalize("NFKC") if accented else labels
    loose = loose.str.strip_suffix(".0").str.strip_chars_end(".").str.to_lowercase()
    if loose.n_unique() == len(loose):
        return axis
    first = pl.first("label").over(pl.col("label").str.normalize("NFC"))
    frame = labels.to_frame().select(first, loose=loose)
    few = series_axis(_series(frame["label"]), axis.titles[0])
    twins = frame.unique(maintain_order=True).filter(pl.col("loose").is_duplicated())
    pair = twins.filter(pl.col("loose") == pl.first("loose"))["label"].head(2).to_list()
    notes = ("{!r} and {!r} are taken as different labels".format(*pair),) if pair else ()
    return few._replace(positions=few.positions[axis.positions], notes=notes)


def _series(cells: pl.Series) -> nw.Series[Any]:
    return nw.from_native(cells, series_only=True)
