"""Parquet files, whose columns have types of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import narwhals as nw
import numpy as np
import polars as pl

from rankfill.core.axes import Axis, joined_axis, series_axis
from rankfill.core.errors import InputError
from rankfill.core.frames import Frame
from rankfill.core.inputs import from_dense
from rankfill.core.labels import Labels
from rankfill.core.limits import check_size
from rankfill.core.long import long_observations
from rankfill.core.observations import Observations
from rankfill.core.sample import SAMPLE_LINES
from rankfill.core.wide import wide_table
from rankfill.files.atomic import PathLike
from rankfill.files.choice import Roles, choose_labels, choose_roles, labels_note
from rankfill.files.delimited import Line
from rankfill.files.numbers import without_missing
from rankfill.files.options import ReadOptions
from rankfill.files.source import Source, check_cells, naming, open_source
from rankfill.kernels.arrays import Floats

_LEAST_STREAMED = 1_000_000


def read_parquet(source: Source, options: ReadOptions) -> Observations:
    """A wide or long table. A long one is loaded a column at a time, in its own precision."""
    with _scanning(source) as (scan, height):
        sample = Frame(scan.head(SAMPLE_LINES).collect()).sample()
        if (roles := choose_roles(sample, options)) is not None:
            found = _read_long(scan, height, roles, options)
            return found.presented(None, ["Parquet", roles.note(sample.names)])
        check_cells(height, len(sample.names))
        places = choose_labels(sample, options)
        table, labels = wide_table(Frame(scan.collect()), places)
        found = from_dense(without_missing(table, options), labels)
        return found.presented(None, ["Parquet", labels_note(sample.names, places)])


def long_columns(path: PathLike, options: ReadOptions) -> tuple[str, str, str]:
    """The names of the row, column and value columns of a long table, from its first lines."""
    with naming(path):
        if (source := open_source(path)).format != "parquet" or isinstance(source.data, bytes):
            raise InputError("a cluster reads a folder of Parquet files; leave out the cluster")
        with _scanning(source) as (scan, _):
            sample = Frame(scan.head(SAMPLE_LINES).collect()).sample()
        roles = choose_roles(sample, replace(options, layout="long"))
        assert roles is not None
        if len(roles.row + roles.column + roles.weight) > 2 or options.missing_spellings:
            raise InputError("a cluster takes one --row and --column, and no --weight or --missing")
        return (
            sample.names[roles.row[0]],
            sample.names[roles.column[0]],
            sample.names[roles.value[0]],
        )


def parquet_lines(source: Source) -> list[Line]:
    """The names of the columns, then each row, as text."""
    with _scanning(source) as (scan, height):
        names = scan.collect_schema().names()
        check_cells(height, len(names))
        rows = scan.select(pl.all().cast(pl.String).fill_null("")).collect().iter_rows()
        return list(enumerate([names, *map(list, rows)], start=1))


def _read_long(scan: pl.LazyFrame, height: int, roles: Roles, options: ReadOptions) -> Observations:
    schema = scan.collect_schema()
    names = schema.names()

    def column(place: int) -> pl.DataFrame:
        """Plain numbers go to NumPy a piece at a time, as Polars is slow to give memory back."""
        alone, done = scan.select(pl.nth(place)), 0
        if not schema[names[place]].is_numeric() or height < _LEAST_STREAMED:
            return alone.collect()
        array = np.empty(height, pl.Series(dtype=schema[names[place]]).to_numpy().dtype)
        for batch in alone.collect_batches():
            if (
                piece := batch.to_series().to_numpy()
            ).dtype != array.dtype or piece.dtype == object:
                return alone.collect()
            array[done : (done := done + len(piece))] = piece
        return pl.Series(names[place], array).to_frame()

    def axis(place: int) -> Axis:
        series = nw.from_native(column(place).to_series(), series_only=True)
        return series_axis(series, names[place], lambda at: f"line {at + 1}")

    def numbers(place: int) -> Floats:
        return Frame(column(place)).numbers([0])[:, 0]

    rows, columns = (joined_axis([axis(place) for place in role]) for role in roles[:2])
    values = without_missing(numbers(roles.value[0]), options)
    weights = numbers(roles.weight[0]) if roles.weight else None
    unused = [
        (names[place], lambda place=place: Frame(column(place)).series(0))
        for place in ([] if options.average_repeats else roles.unused)
    ]
    like = Labels(value_title=names[roles.value[0]], kind="polars")
    return long_observations(rows, columns, values, weights, like, unused)


@contextmanager
def _scanning(source: Source) -> Iterator[tuple[pl.LazyFrame, int]]:
    files: object = source.file
    if isinstance(source.data, Path) and source.data.is_dir():
        files = sorted(path for path in source.data.rglob("*.parquet") if path.is_file())
        if not files:
            raise InputError("this folder holds no .parquet files; name a file")
    try:
        scan = pl.scan_parquet(files, glob=False, hive_partitioning=False)  # type: ignore[arg-type]
        height = scan.select(pl.len()).collect().item()
        check_size((1, 1), height)
        yield scan, height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"it cannot be read as Parquet ({reason}); export it again") from error
