"""A long table of text cells as Observations."""

import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.labels import Labels
from rankfill.core.layout import MISSING, SAMPLE_LINES
from rankfill.core.long import Axis, joined_axis, long_observations, series_axis
from rankfill.core.observations import Observations
from rankfill.files.choice import Roles, choose_roles
from rankfill.files.delimited import Delimited
from rankfill.files.formulas import unescaped
from rankfill.files.grid import stripped, text_grid
from rankfill.files.header import Table, find_table
from rankfill.files.numbers import Numbers, read_numbers, without_missing
from rankfill.files.options import ReadOptions
from rankfill.files.wide import Original
from rankfill.kernels.arrays import Floats

QUICK_BYTES = 1 << 19


def read_long(table: Table, roles: Roles) -> Observations:
    """The measured cells. A line with labels and no value adds its row and column alone."""
    body = table.body
    value, *weight = (_numbers(table, place) for place in roles.value + roles.weight)
    keys = body.keeping(columns=roles.row + roles.column).filled()
    kept = keys.all(axis=1) | ~np.isnan(value.values)
    if not kept.any():
        raise InputError("no line has both a row and a column label")
    body = body.keeping(kept)

    def axis(place: int) -> Axis:
        cells = _series(body.column(place).replace("", None))
        title = _title(table, roles, place)
        return _merged(series_axis(cells, title, lambda at: f"line {body.lines[at]}"))

    values, weights = value.values[kept], weight[0].values[kept] if weight else None
    return _observations(table, roles, axis, values, weights, body.column, value.decimal)


def read_long_quickly(text: Delimited, options: ReadOptions) -> Observations | None:
    """The same for a large, regular file, which Polars parses straight into numbers.

    It is None for any other file, which `read_long` then reads or refuses with the cause.
    """
    if len(text.content) < QUICK_BYTES or text.content.find(b"\n", 0, 1 << 16) < 0:
        return None
    if text.content[: 1 << 16].count(b"\n") < 200 or not text.separator.isascii():
        return None
    try:
        top = text_grid(text, SAMPLE_LINES + 200)
        table = find_table(top, options)
        if (roles := choose_roles(table.sample, options)) is None:
            return None
        decimal = _numbers(table, roles.value[0]).decimal
        frame = _parse(text, table, roles, top.width, decimal)
        keys = [frame[str(table.places[place])] for place in roles.row + roles.column]
        numbers = [frame[str(table.places[place])] for place in roles.value + roles.weight]
        if any(key.has_nulls() for key in keys):
            kept = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            keys, numbers = ([x.filter(kept) for x in group] for group in (keys, numbers))
        axes = {
            place: _merged(series_axis(_series(key), _title(table, roles, place)), raw=True)
            for place, key in zip(roles.row + roles.column, keys, strict=True)
        }
    except (InputError, pl.exceptions.PolarsError):
        return None

    def unused(place: int) -> pl.Series:  # Needed only if some cell is repeated.
        others = _parse(
            text, table, roles._replace(row=roles.row + roles.unused), top.width, decimal
        )
        others = others.filter(pl.any_horizontal(pl.col(frame_names).is_not_null()))
        return stripped(others[str(table.places[place])].cast(pl.String))

    frame_names = frame.columns
    del frame, keys
    values = without_missing(numbers[0].to_numpy(), options)
    weights = numbers[1].to_numpy() if roles.weight else None
    del numbers
    return _observations(table, roles, axes.__getitem__, values, weights, unused, decimal)


def _parse(text: Delimited, table: Table, roles: Roles, width: int, decimal: str) -> pl.DataFrame:
    keys = [str(table.places[place]) for place in roles.row + roles.column]
    numbers = [str(table.places[place]) for place in roles.value + roles.weight]
    schema: dict[str, Any] = {str(place): pl.String for place in range(width)}
    schema |= dict.fromkeys(keys, pl.Categorical) | dict.fromkeys(numbers, pl.Float64)
    # Polars takes one spelling of missing a column: the one in the first lines, or R's.
    first = table.body.column(roles.value[0])
    spellings = [*MISSING - {""}, *(x.lower() for x in table.options.missing_spellings)]
    missing = [*first.filter(first.str.to_lowercase().is_in(spellings)).head(1), "NA"][0]
    return pl.read_csv(
        text.content,
        has_header=False,
        separator=text.separator,
        skip_lines=int(table.body.lines[0]) - 1,
        schema=schema,
        null_values=dict.fromkeys(numbers, missing),
        decimal_comma=decimal == ",",
    ).select(keys + numbers)


def _observations(
    table: Table,
    roles: Roles,
    axis: Callable[[int], Axis],
    values: Floats,
    weights: Floats | None,
    column: Callable[[int], pl.Series],
    decimal: str,
) -> Observations:
    rows, columns = (joined_axis([axis(place) for place in role]) for role in roles[:2])
    unused = [] if table.options.average_repeats else roles.unused
    others = [(table.title(k), partial(lambda k: _series(column(k)), k)) for k in unused]
    title = _title(table, roles, roles.value[0])
    like = Labels(value_title=title, kind="polars", dialect=table.body.dialect(decimal))
    found = long_observations(rows, columns, values, weights, like, others)
    titles = [name or f"column {k + 1}" for name, k in zip(table.names, table.places, strict=True)]
    notes = [*table.notes, roles.note(titles), *["decimal commas"] * (decimal == ",")]
    notes += [note for labelled in (rows, columns) for note in _near_twins(labelled)]
    return found.presented(Original(found.labels, table.body.lookalikes), notes)


def _series(cells: pl.Series) -> nw.Series[Any]:
    return nw.from_native(cells, series_only=True)


def _title(table: Table, roles: Roles, place: int) -> str:
    role = "row" if place in roles.row else "column" if place in roles.column else "value"
    return table.names[place] or role


def _numbers(table: Table, place: int) -> Numbers:
    cells = table.body.column(place)
    numbers = read_numbers(cells, table.options, table.body.separator)
    for at in numbers.bad[:1].tolist():
        raise InputError(
            f"line {table.body.lines[at]}, column {table.title(place)} holds {cells[at]!r}, "
            + numbers.fault(cells[at])
        )
    return numbers


def _merged(axis: Axis, raw: bool = False) -> Axis:
    """Join labels that differ only in how accents are stored, or in spaces round `raw` ones."""
    labels = pl.Series(axis.labels.tolist(), dtype=pl.String)
    tidy = unescaped(stripped(labels)) if raw else labels
    if (tidy == "").any():
        raise InputError("a label is blank")
    same = tidy.str.normalize("NFC")
    if same.n_unique() == len(same) and tidy.equals(labels):
        return axis
    merged = pl.DataFrame({"tidy": tidy, "same": same}).select(pl.first("tidy").over("same"))
    few = series_axis(_series(merged.to_series()), axis.titles[0])
    return few._replace(positions=few.positions[axis.positions])


def _near_twins(axis: Axis) -> list[str]:
    """A note if two labels look like slips of each other."""
    seen: dict[str, str] = {}
    for label in axis.labels[:100_000] if len(axis.titles) == 1 else ():
        key = label.removesuffix(".0").rstrip(".").casefold()
        key = key if key.isascii() else unicodedata.normalize("NFKC", key)
        if (twin := seen.setdefault(key, label)) != label:
            return [f"{twin!r} and {label!r} are taken as different labels"]
    return []
