"""Any supported file as a grid of text cells: the one reading path."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.labels import Dialect
from rankfill.files.delimited import CODE_PAGE, SEPARATORS, Delimited, Line, open_delimited
from rankfill.files.formulas import unescaped
from rankfill.files.options import ReadOptions
from rankfill.files.source import Source, check_cells
from rankfill.kernels.arrays import Integers, Mask

_BATCH = 1 << 20


@dataclass(frozen=True)
class Grid:
    """Cells without the spaces around them, row after row. A blank cell is the empty string.

    Lines with no cells at all are left out. `lines` has each row's line number in the file, and
    `widths` the number of cells that it had before it was padded.
    """

    cells: pl.Series
    width: int
    lines: Integers
    widths: Integers
    separator: str | None = None  # None unless the file is text.
    encoding: str = "utf-8"
    notes: tuple[str, ...] = ()
    # In a workbook: the cells that look like numbers or dates, but are text.
    lookalikes: frozenset[str] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def dialect(self, decimal: str) -> Dialect:
        """How to write text for whoever saved this file."""
        if self.separator is None:
            return Dialect()
        if self.encoding == CODE_PAGE:
            return Dialect(self.separator, decimal, encoding=CODE_PAGE)
        return Dialect(self.separator, decimal, self.encoding != "utf-8")

    def row(self, row: int) -> list[str]:
        """One row's cells."""
        return self.cells.slice(row * self.width, self.width).to_list()

    def shown(self, row: int) -> str:
        """The start of a row, for a message."""
        cells = list(filter(None, self.row(row)))
        text = " ".join(", ".join(cells[:4]).split())
        return text[:60] + "..." * (len(cells) > 4 or len(text) > 60)

    def joined(self) -> pl.Series:
        """Each row's cells with spaces between them."""
        columns = map(self.column, range(self.width))
        return pl.select(pl.concat_str(columns, separator=" ").str.strip_chars()).to_series()

    def column(self, column: int) -> pl.Series:
        """One column's cells."""
        return self.cells.gather_every(self.width, column)

    def filled(self) -> Mask:
        """Which cells are not blank."""
        return (self.cells != "").to_numpy().reshape(len(self), self.width)

    def between(self, start: int, stop: int | None = None) -> "Grid":
        """A run of rows."""
        rows = slice(start, stop)
        cells = self.cells[start * self.width : None if stop is None else stop * self.width]
        return replace(self, cells=cells, lines=self.lines[rows], widths=self.widths[rows])

    def keeping(self, rows: Any = None, columns: Any = None) -> "Grid":
        """The rows that a mask marks, and the columns that a mask or an ascending list does."""
        rows = np.ones(len(self), bool) if rows is None else rows
        chosen = np.zeros(self.width, bool)
        chosen[slice(None) if columns is None else columns] = True
        if rows.all() and chosen.all():
            return self
        cells = self.cells.filter(pl.Series(np.outer(rows, chosen).ravel()))
        width = int(chosen.sum())
        return replace(
            self, cells=cells, width=width, lines=self.lines[rows], widths=self.widths[rows]
        )


def source_grid(source: Source, options: ReadOptions) -> Grid:
    """A text file, a workbook's sheet or a Parquet file, whose names become the first row."""
    if source.format == "text":
        return text_grid(open_delimited(source.content, options))
    if source.format == "xlsx":
        from rankfill.files.workbook import read_sheet

        name, lines, lookalikes = read_sheet(source, options)
        return replace(_assemble(lines), notes=(f"the sheet {name!r}",), lookalikes=lookalikes)
    if source.format == "parquet":
        from rankfill.files.parquet import parquet_lines

        return _assemble(parquet_lines(source))
    raise InputError("a table with a header is needed here: CSV, TSV, .xlsx or Parquet")


def text_grid(text: Delimited, limit: int | None = None) -> Grid:
    """The cells of a text file, or of its first `limit` lines."""
    grid = _assemble(islice(text.lines(), limit))
    note = f"text with {SEPARATORS.get(text.separator, repr(text.separator))} between the cells"
    note += "" if text.encoding.startswith("utf-8") else f", decoded as {text.encoding}"
    note += " (for another code page, give --encoding)" * (text.encoding == CODE_PAGE)
    return replace(
        grid,
        cells=unescaped(grid.cells),
        separator=text.separator,
        encoding=text.encoding,
        notes=(note,),
    )


def check_widths(grid: Grid, header: int, body: Grid) -> None:
    """Refuse a line of text that is longer than the header, since its cells may have shifted."""
    width = int(grid.widths[header])
    if grid.separator and width < grid.width:
        for at in np.flatnonzero(body.filled()[:, width:].any(axis=1))[:1]:
            raise InputError(
                f"line {body.lines[at]} has {body.widths[at]} cells, but the header on line "
                f"{grid.lines[header]} has {width}; put quotes round any cell that holds "
                f"{grid.separator!r}, or give the right --separator or --skip"
            )


def _assemble(source: Iterable[Line]) -> Grid:
    lines, widths, pieces = [], [], []
    batch: list[str] = []
    for line, row in source:
        if len(row) > 1 or (row and row[0].strip()):
            lines.append(line)
            widths.append(len(row))
            batch += row
            if len(batch) > _BATCH:
                pieces.append(pl.Series(batch, dtype=pl.String))
                batch = []
    if not lines:
        raise InputError("the file is empty")
    counts = np.array(widths)
    width = int(counts.max())
    check_cells(len(lines), width, int(counts.sum()))
    cells = pl.concat([*pieces, pl.Series(batch, dtype=pl.String)], rechunk=True)
    if counts.min() < width:
        places = np.full((len(lines), width), len(cells), np.uint32)
        places[np.arange(width) < counts[:, None]] = np.arange(len(cells), dtype=np.uint32)
        cells = cells.extend_constant("", 1).gather(places.ravel())
    return Grid(stripped(cells), width, np.array(lines), counts)


def stripped(cells: pl.Series) -> pl.Series:
    """The cells without the spaces and invisible characters around them."""
    return cells.str.strip_chars(" \t\r\n\0\xa0\u202f\u200b\u3000\ufeff")
