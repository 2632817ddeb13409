"""`rankfill.read`."""

from dataclasses import replace
from typing import Any

from rankfill.core.errors import InputError
from rankfill.core.observations import Observations
from rankfill.files.atomic import PathLike
from rankfill.files.bulk import read_in_bulk
from rankfill.files.finding.choice import choose_roles
from rankfill.files.finding.table import find_table
from rankfill.files.grid import source_grid
from rankfill.files.long import read_long
from rankfill.files.matrices import read_matrix_market, read_npy
from rankfill.files.options import ReadOptions
from rankfill.files.parquet import read_parquet
from rankfill.files.source import Source, naming, open_source
from rankfill.files.wide import read_wide


def read(path: PathLike, **options: Any) -> Observations:
    """The table in a CSV, TSV, .xlsx, Parquet, Matrix Market or .npy file; "-" is standard input.

    The format and layout are found from the content, and the result's `notes` say how it was read.
    Where a file is ambiguous, the error names the option that settles it. A column is given by its
    name, or by its place counted from 1.

    Args:
        layout: "wide" (a line for each row) or "long" (a line for each cell).
        labels: A wide table's label columns: a list, or how many of the first columns they are.
        row, column, value, weight: The columns of a long table. `row` and `column` may be lists.
        average_repeats: Average repeats of a cell even if they differ in an unused column.
        header: Whether the table's first line names its columns.
        header_lines: How many lines name the columns, from the first that is not skipped.
        skip: The number of lines above the table.
        missing: Further spellings of a missing value, such as 99 or "n.d.".
        sheet: The name or number of a workbook's sheet.
        separator: The character between cells, or "tab" or "space".
        decimal: "." or ",".
        encoding: The text's encoding, such as "cp1251".
    """
    return read_with(path, ReadOptions.from_keywords(options))


def read_with(path: PathLike, options: ReadOptions) -> Observations:
    """See `read`."""
    with naming(path):
        found = _read(open_source(path), options)
    return found.presented(found.form, [f"read as {'; '.join(found.notes)}"])


def read_beside(path: PathLike, options: ReadOptions) -> Observations:
    """A second table, such as weights, that is laid out like the one read with `options`."""
    return read_with(path, replace(options, sheet=None, missing=(), value=None, weight=None))


def _read(source: Source, options: ReadOptions) -> Observations:
    if options.sheet is not None and source.format != "xlsx":
        raise InputError("--sheet is for workbooks, and this is none")
    if source.format in ("npy", "mtx"):
        if options.is_long or options.labels:
            raise InputError("this format has no columns of labels; leave out the options for them")
        return (read_npy if source.format == "npy" else read_matrix_market)(source, options)
    if source.format == "parquet":
        return read_parquet(source, options)
    if source.format == "text" and (found := read_in_bulk(source, options)) is not None:
        return found
    table = find_table(source_grid(source, options), options)
    roles = choose_roles(table.sample, options)
    return read_wide(table) if roles is None else read_long(table, roles)
