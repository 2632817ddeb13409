"""Parquet files, whose columns have types of their own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from rankfill.core.axes import Axis, series_axis
from rankfill.core.errors import InputError
from rankfill.core.frames import Frame
from rankfill.core.inputs import from_dense
from rankfill.core.labels import Labels
from rankfill.core.limits import check_size
from rankfill.core.long import Columns, Roles, long_observations
from rankfill.core.observations import Observations
from rankfill.core.sample import SAMPLE_LINES, Sample
from rankfill.core.wide import wide_table
from rankfill.files.atomic import PathLike
from rankfill.files.delimited import Line
from rankfill.files.finding.choice import choose_labels, choose_roles, labels_note
from rankfill.files.numbers import without_missing
from rankfill.files.options import ReadOptions
from rankfill.files.source import Source, check_cells, naming, open_source
from rankfill.kernels.arrays import Floats

_LEAST_STREAMED = 1_000_000


def read_parquet(source: Source, options: ReadOptions) -> Observations:
    """A wide or long table. A long one is loaded a column at a time, in its own precision."""
    with _scanning(source) as (scan, height):
        sample = _sample(source, scan)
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
            sample = _sample(source, scan)
        roles = choose_roles(sample, replace(options, layout="long"))
        assert roles is not None
        if len(roles.row + roles.column + roles.weight) > 2 or options.missing_spellings:
            raise InputError("a cluster takes one --row and --column, and no --weight or --missing")
        row, column, value = (sample.names[places[0]] for places in roles[:3])
        return row, column, value


def parquet_lines(source: Source) -> list[Line]:
    """The names of the columns, then each row, as text."""
    with _scanning(source) as (scan, height):
        names = scan.collect_schema().names()
        check_cells(height, len(names))
        rows = scan.select(pl.all().cast(pl.String).fill_null("")).collect().iter_rows()
        return list(enumerate([names, *map(list, rows)], start=1))


def _sample(source: Source, scan: pl.LazyFrame) -> Sample:
    """The first lines. Columns that pandas says were its index are labels, whatever they hold."""
    sample, index = Frame(scan.head(SAMPLE_LINES).collect()).sample(), []
    with suppress(KeyError, TypeError, ValueError):
        described = json.loads(pl.read_parquet_metadata(_files(source)[0])["pandas"])
        index = [k for k, name in enumerate(sample.names) if name in described["index_columns"]]
    return replace(sample, coded=[*sample.coded, *index])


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
            piece = batch.to_series().to_numpy()
            if piece.dtype != array.dtype or piece.dtype == object:
                return alone.collect()
            array[done : (done := done + len(piece))] = piece
        return pl.Series(names[place], array).to_frame()

    def series(place: int) -> nw.Series[Any]:
        return nw.from_native(column(place).to_series(), series_only=True)

    def axis(place: int) -> Axis:
        return series_axis(series(place), names[place], lambda at: f"line {at + 1}")

    def numbers(place: int) -> Floats:
        found = Frame(column(place)).numbers([0])[:, 0]
        return without_missing(found, options) if place in roles.value else found

    given = Columns(names, axis, numbers, series)
    return long_observations(given, roles, Labels(kind="polars"), options.average_repeats)


def _files(source: Source) -> list[Any]:
    if isinstance(source.data, bytes) or not source.data.is_dir():
        return [source.file]
    if files := sorted(path for path in source.data.rglob("*.parquet") if path.is_file()):
        return files
    raise InputError("this folder holds no .parquet files; name a file")


@contextmanager
def _scanning(source: Source) -> Iterator[tuple[pl.LazyFrame, int]]:
    try:
        scan = pl.scan_parquet(_files(source), glob=False, hive_partitioning=False)
        height = scan.select(pl.len()).collect().item()
        check_size((1, 1), height)
        yield scan, height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"it cannot be read as Parquet ({reason}); export it again") from error
