"""A long table of text cells as Observations."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from rankfill.core.axes import Axis, series_axis
from rankfill.core.errors import InputError
from rankfill.core.labels import Labels
from rankfill.core.long import Columns, Roles, long_observations
from rankfill.core.observations import Observations
from rankfill.files.finding.table import Table
from rankfill.files.finding.totals import find_totals, totals_notes
from rankfill.files.values import Values, read_values
from rankfill.files.wide import Original


def read_long(table: Table, roles: Roles) -> Observations:
    """The measured cells. A line with labels and no value adds its row and column alone."""
    read = long_values(table, roles, table.body.column, table.body.lines.__getitem__)
    keys, values = (
        table.body.keeping(columns=roles.row + roles.column),
        read[roles.value[0]].numbers,
    )
    named = keys.filled().all(axis=1)
    totals = ~named & find_totals(values[:, None], keys.joined())
    kept = named | ~(totals | np.isnan(values))
    table = replace(table, notes=(*table.notes, *totals_notes(keys.keeping(totals))))
    if not kept.any():
        raise InputError("no line has both a row and a column label")
    body, titles = table.body.keeping(kept), role_titles(table, roles)

    def axis(place: int) -> Axis:
        cells = _series(_carried_down(body.column(place).replace("", None)))
        return merged(series_axis(cells, titles[place], lambda at: f"line {body.lines[at]}"))

    axes = {place: axis(place) for place in roles.row + roles.column}
    read = {place: x._replace(numbers=x.numbers[kept]) for place, x in read.items()}
    return assemble(table, roles, axes, read, body.column)


def long_values(
    table: Table, roles: Roles, cells: Callable[[int], pl.Series], line: Callable[[int], int]
) -> dict[int, Values]:
    """The values and any weights by place, given each column's cells and each cell's line."""

    def read(place: int) -> Values:
        lines = map(cells, roles.column + roles.row)
        return read_values(cells(place), table, lines, lambda at: (line(at), place))

    return {place: read(place) for place in roles.value + roles.weight}


def assemble(
    table: Table,
    roles: Roles,
    axes: Mapping[int, Axis],
    read: Mapping[int, Values],
    cells: Callable[[int], pl.Series],
) -> Observations:
    """From the label columns, the values and any weights. `cells` fetches an unused column."""
    values, titles = read[roles.value[0]], role_titles(table, roles)
    given = Columns(
        titles, axes.__getitem__, lambda k: read[k].numbers, lambda k: _series(cells(k))
    )
    like = Labels(kind="polars", dialect=table.body.dialect(values.decimal))
    found = long_observations(given, roles, like, table.options.average_repeats)
    notes = [*table.notes, roles.note(table.titles), *values.notes]
    notes += [note for axis in axes.values() for note in axis.notes]
    return found.presented(Original(found.labels, table.body.lookalikes), notes)


def role_titles(table: Table, roles: Roles) -> list[str]:
    """Each column's name, or else its role."""
    parts = {k: role for role in ("row", "column", "value") for k in getattr(roles, role)}
    return [name or parts.get(k) or table.title(k) for k, name in enumerate(table.names)]


def _carried_down(labels: pl.Series) -> pl.Series:
    """The labels on all their lines, if each stands on its first alone, as when merged."""
    given = labels.drop_nulls()
    is_merged = labels.null_count() > 1 and given.is_unique().all()
    return labels.forward_fill() if is_merged else labels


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
