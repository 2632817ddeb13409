"""A large, long text file, which Polars streams straight into positions and numbers."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankfill.core.axes import Axis, label_keys, ordered_axis
from rankfill.core.errors import InputError
from rankfill.core.labels import as_objects
from rankfill.core.limits import check_size
from rankfill.core.long import Roles
from rankfill.core.observations import Observations
from rankfill.core.sample import MISSING, SAMPLE_LINES
from rankfill.files.delimited import find_encoding, open_delimited
from rankfill.files.finding.choice import choose_roles
from rankfill.files.finding.table import Table, find_table
from rankfill.files.formulas import unescaped
from rankfill.files.grid import stripped, text_grid
from rankfill.files.long import assemble, long_values, merged, role_titles
from rankfill.files.numbers import read_numbers, without_missing
from rankfill.files.options import ReadOptions
from rankfill.files.source import Source
from rankfill.files.values import Values
from rankfill.kernels.arrays import Floats
from rankfill.kernels.labels import Numbering

HEAD_BYTES = 1 << 19


class _IrregularError(Exception):
    """The file has something that only the reader of grids takes, or can name."""


def read_in_bulk(source: Source, options: ReadOptions) -> Observations | None:
    """What `read_long` would give, or None if the file is small, wide or irregular.

    The first lines go through the same steps as any table.
    """
    head = source.head(HEAD_BYTES)
    if len(head) < HEAD_BYTES or head.count(b"\n") < 200:
        return None
    try:
        if not (encoding := find_encoding(head, options)).startswith("utf-8"):
            whole = open_delimited(source.content, options)  # Polars reads UTF-8 alone.
            source, encoding = Source("text", whole.content), whole.encoding
            head = source.head(HEAD_BYTES)
        text = open_delimited(head[: head.rfind(b"\n") + 1], replace(options, encoding="utf-8"))
        if not text.separator.isascii():
            return None
        top = text_grid(replace(text, encoding=encoding), SAMPLE_LINES + 200)
        table = find_table(top, options)
    except InputError:
        return None
    if (roles := choose_roles(table.sample, options)) is None:
        return None
    try:
        return _Stream(source, table, roles, top.width, head).read()
    except (_IrregularError, pl.exceptions.PolarsError):
        return None


class _Stream:
    def __init__(self, source: Source, table: Table, roles: Roles, width: int, head: bytes) -> None:
        self.source, self.table, self.roles, self.width = source, table, roles, width
        self.keys, self.valued = roles.row + roles.column, roles.value + roles.weight
        self.first_line = int(table.body.lines[0])
        self.likely_count = int(1.2 * source.size / len(head) * head.count(b"\n"))
        self.dropped: list[int] = []  # Lines, counted from the first, that name no cell.

    def read(self) -> Observations:
        first = self.table.body.column(self.valued[0])
        sampled = read_numbers(first, self.table.options, self.table.body.separator)
        gathered, read = None, dict.fromkeys(self.valued, Values(np.empty(0)))
        if sampled.decimal == "." and not len(sampled.bad):
            with suppress(pl.exceptions.ComputeError):  # A later number is in another notation.
                gathered = self._gather(None)
        if gathered is None:
            read = long_values(self.table, self.roles, self._cells, self._line)
            gathered = self._gather([values.numbers for values in read.values()])
        axes, numbers = gathered
        numbers[0] = without_missing(numbers[0], self.table.options)
        read = {k: read[k]._replace(numbers=x) for k, x in zip(self.valued, numbers, strict=True)}
        return assemble(self.table, self.roles, axes, read, self._kept_cells)

    def _gather(self, read: list[Floats] | None) -> tuple[dict[int, Axis], list[Floats]]:
        """Each line's positions and numbers. Polars parses the numbers unless they are `read`."""
        numberings = [Numbering() for _ in self.keys]
        labels: list[list[str]] = [[] for _ in self.keys]
        types: list[Any] = [np.int32] * len(self.keys) + [np.float64] * len(self.valued)
        columns, count = [np.empty(self.likely_count, kind) for kind in types], 0
        for batch in self._batches(read):
            part = slice(count, count := count + len(batch))
            check_size((1, 1), count)
            if count > len(columns[0]):
                columns = [np.resize(column, count + count // 2) for column in columns]
            for k, place in enumerate(self.keys):
                news = numberings[k].number(batch[f"key{place}"].to_numpy(), columns[k][part])
                if len(news):  # As a list, because a series would keep the whole batch alive.
                    labels[k] += batch[self._name(place)].gather(news).to_list()
            for k, place in enumerate(self.valued, len(self.keys)):
                columns[k][part] = batch[self._name(place)].to_numpy()
        if not count:
            raise _IrregularError
        axes = {
            place: self._axis(columns[k][:count], labels[k], place)
            for k, place in enumerate(self.keys)
        }
        return axes, [column[:count] for column in columns[len(self.keys) :]]

    def _batches(self, read: list[Floats] | None) -> Iterator[pl.DataFrame]:
        names, value = list(map(self._name, self.keys)), self._name(self.valued[0])
        scan = self._scan(parsed=read is None).with_columns(
            label_keys(pl.col(self._name(place))).alias(f"key{place}") for place in self.keys
        )
        done, self.dropped = 0, []
        # Every column is kept, because Polars notices a line that is too long only then.
        for batch in scan.collect_batches():
            lines = slice(done, done := done + len(batch))
            for place, numbers in zip(self.valued, read or (), strict=False):
                batch = batch.with_columns(pl.Series(self._name(place), numbers[lines]))
            if any(batch[name].has_nulls() for name in names):
                blank = batch.select(pl.any_horizontal(pl.col(names).is_null())).to_series()
                if batch[value].filter(blank).is_not_nan().any():
                    raise _IrregularError
                self.dropped += (blank.arg_true() + lines.start).to_list()
                batch = batch.filter(~blank)
            yield batch

    def _scan(self, parsed: bool) -> pl.LazyFrame:
        numbers = list(map(self._name, self.valued)) if parsed else []
        schema: dict[str, Any] = {str(place): pl.String for place in range(self.width)}
        # Polars takes one spelling of a gap for each column: that of the first lines, or R's.
        first = self.table.body.column(self.valued[0])
        spellings = [*MISSING - {""}, *map(str.lower, self.table.options.missing_spellings)]
        missing = [*first.filter(first.str.to_lowercase().is_in(spellings)).head(1), "NA"][0]
        return pl.scan_csv(
            self.source.data,
            has_header=False,
            separator=self.table.body.separator or ",",
            skip_lines=self.first_line - 1,
            schema=schema | dict.fromkeys(numbers, pl.Float64),
            null_values=dict.fromkeys(numbers, missing) or None,
            glob=False,
        )

    def _axis(self, codes: Any, typed: list[str], place: int) -> Axis:
        labels = pl.Series(typed, dtype=pl.String)
        title = role_titles(self.table, self.roles)[place]
        if labels.cast(pl.Int64, strict=False).cast(pl.String).equals(labels):  # Nothing to tidy.
            return ordered_axis(codes, as_objects(typed), title)
        # Polars keeps quotes that follow a space, which are not part of the label.
        if labels.str.contains(r'^\s*$|^\s+"').any():
            raise _IrregularError
        tidy = unescaped(stripped(labels))
        typed = typed if tidy.equals(labels) else tidy.to_list()
        return merged(ordered_axis(codes, as_objects(typed), title))

    def _cells(self, place: int) -> pl.Series:
        cells = self._scan(parsed=False).select(self._name(place)).collect().to_series()
        return stripped(cells.fill_null(""))

    def _kept_cells(self, place: int) -> pl.Series:
        cells = self._cells(place)
        kept = np.ones(len(cells), bool)
        kept[self.dropped] = False
        return cells.filter(kept)

    def _line(self, at: int) -> int:
        return self.first_line + at

    def _name(self, place: int) -> str:
        return str(self.table.places[place])
