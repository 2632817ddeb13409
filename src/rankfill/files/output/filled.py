"""Writing a filled table, and lists of its cells, with the labels that the table came with."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from rankfill.core.labels import Labels, Objects, split_labels
from rankfill.core.observations import Observations
from rankfill.core.tabulate import label_series, wide_header
from rankfill.files.atomic import PathLike
from rankfill.files.matrices import write_matrix_market
from rankfill.files.numbers import number_text
from rankfill.files.output.sheets import BLOCK_CELLS, Block, Sheet, as_series
from rankfill.files.output.write import opened, output_format, write_sheets
from rankfill.files.units import with_units
from rankfill.files.wide import Original
from rankfill.kernels.arrays import Floats, Integers, Mask


class Cells(NamedTuple):
    """Some cells with one or more numbers each, and which of them were filled."""

    rows: Integers
    columns: Integers
    numbers: Sequence[Floats]
    filled: Mask | None = None


@dataclass(frozen=True)
class FilledTable:
    """Every cell's value, with NaN where it stays blank, and the measured cells among them."""

    values: Floats
    observations: Observations

    def strips(self) -> Iterator[tuple[slice, Floats, Mask]]:
        """Runs of rows: their values, and which of those are exactly as measured."""
        height, width = self.values.shape
        step, given = max(1, BLOCK_CELLS // width), self.observations
        for first in range(0, height, step):
            rows = slice(first, min(first + step, height))
            starts = given.pattern.starts[first : rows.stop + 1]
            cells = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            own, values = slice(starts[0], starts[-1]), self.values[rows]
            measured = np.zeros(values.shape, bool)
            where = cells, given.columns[own]
            measured[where] = values[where] == given.values[own]
            yield rows, values, measured

    def cells(self) -> Iterator[Cells]:
        """Every cell, row by row."""
        for rows, values, measured in self.strips():
            down, across = np.indices(values.shape, np.int32).reshape(2, -1)
            filled = ~measured & ~np.isnan(values)
            yield Cells(down + rows.start, across, [values.ravel()], filled.ravel())


def write_table(
    path: PathLike | None, table: FilledTable, long: bool, others: Sequence[Sheet] = ()
) -> None:
    """Write it wide or long, in the format that the name asks for. A workbook takes `others`."""
    kind, labels = output_format(path), table.observations.labels
    if kind == "npy":
        with opened(path) as file:
            np.lib.format.write_array(file, table.values, allow_pickle=False)
    elif kind == "mtx":
        count = table.values.size - int(np.isnan(table.values).sum())
        with opened(path) as file:
            cells = ((x.rows, x.columns, x.numbers[0]) for x in table.cells())
            write_matrix_market(file, table.observations.shape, count, cells)
    else:
        form = table.observations.form
        original = form if isinstance(form, Original) else Original(labels)
        if long:
            sheet = cells_sheet(labels, [labels.value_title], table.cells())
        else:
            sheet = _wide_sheet(table, None if kind in ("xlsx", "parquet") else original)
        sheets = [replace(x, lookalikes=original.lookalikes) for x in (sheet, *others)]
        write_sheets(path, sheets, labels.dialect)


def cells_sheet(
    labels: Labels, titles: Sequence[str], pieces: Iterable[Cells], name: str = "table"
) -> Sheet:
    """A line for each cell: its labels (or positions from 0), then the numbers with `titles`."""
    axes = [
        _parts(labels.rows, len(labels.row_titles)),
        _parts(labels.columns, len(labels.column_titles)),
    ]
    own = labels.long or len(labels.row_titles) > 1
    header = [*(labels.row_titles if own else ["row"]), *labels.column_titles, *titles]

    def block(cells: Cells) -> Block:
        columns = [
            pl.Series(positions) if part is None else part.gather(positions)
            for parts, positions in zip(axes, cells[:2], strict=True)
            for part in parts
        ]
        shaded = None
        if cells.filled is not None:
            shaded = np.zeros((len(cells.rows), len(header)), bool)
            shaded[:, len(columns)] = cells.filled
        return Block([*columns, *map(as_series, cells.numbers)], shaded)

    return Sheet(header, map(block, pieces), name)


def _parts(labels: Objects | None, count: int) -> list[pl.Series | None]:
    return [None] if labels is None else list(map(label_series, split_labels(labels, count)))


def _wide_sheet(table: FilledTable, original: Original | None) -> Sheet:
    """As in the `original`, a measured cell keeps its very text, and a filled one gets its unit."""
    labels, width = table.observations.labels, table.values.shape[1]
    side = [(place, label_series(cells)) for place, _, cells in labels.label_columns]
    header = wide_header(labels, width)
    valued = sorted(set(range(len(header))) - {place for place, _ in side})

    def blocks() -> Iterator[Block]:
        for rows, values, measured in table.strips():
            if original is None or original.typed is None:
                flat = as_series(values.T.ravel())
            else:
                own = rows.start * width, values.size
                estimates = np.where(measured, np.nan, values).ravel()
                flat = number_text(estimates, labels.dialect.decimal)
                if original.units is not None:
                    flat = with_units(flat, original.units.slice(*own))
                flat = original.typed.slice(*own).zip_with(pl.Series(measured.ravel()), flat)
                flat = flat.gather(np.arange(values.size).reshape(values.shape).T.ravel())
            columns = [flat.slice(k * len(values), len(values)) for k in range(width)]
            for place, cells in side:
                columns.insert(place, cells[rows])
            shaded = np.zeros((len(values), len(header)), bool)
            shaded[:, valued] = ~measured & ~np.isnan(values)
            yield Block(columns, shaded)

    return Sheet(header, blocks(), "table", labels.columns is not None, frozenset(valued))
