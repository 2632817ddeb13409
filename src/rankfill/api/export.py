"""A completion as files: the filled table, listed cells, each row's best cells, and intervals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rankfill.api.completion import Completion
from rankfill.api.tables import check_room, filled_table
from rankfill.core.errors import InputError
from rankfill.files.atomic import PathLike
from rankfill.files.output.filled import Cells, FilledTable, cells_sheet, write_table
from rankfill.files.output.sheets import BLOCK_CELLS, Sheet
from rankfill.files.output.workbook import check_sheet_size, fits_a_sheet
from rankfill.files.output.write import check_labelled, output_format, write_sheets
from rankfill.files.workbook import INTERVALS_SHEET
from rankfill.kernels.arrays import Floats, Integers

# Some gigabytes of text. A table that is a tenth measured is never too large to be given back.
MAX_WRITTEN_CELLS = 100_000_000


def is_too_large(shape: tuple[int, int], measured: int) -> bool:
    """Whether the whole table is too much to write."""
    return shape[0] * shape[1] > max(MAX_WRITTEN_CELLS, 10 * measured)


def check_table(shape: tuple[int, int], measured: int, path: PathLike | None, long: bool) -> None:
    """Refuse, before any work, a whole table that could not be written."""
    height, width = shape
    if is_too_large(shape, measured):
        raise InputError(
            f"the whole table of {height:,} by {width:,} has {height * width:,} cells, past the "
            f"limit of {MAX_WRITTEN_CELLS:,} for writing; list the cells that you need with --at "
            "CELLS, ask for each row's best columns with --top K, or keep the model with --save"
        )
    check_room(shape, 1)
    if output_format(path) == "xlsx":
        check_sheet_size(*((height * width + 1, 3) if long else shape))


@dataclass(frozen=True)
class Export:
    """Where and how to write. With no `path`, data go to standard output.

    A workbook gets the intervals as a second sheet. Each method gives notes for the summary.
    """

    completion: Completion
    path: PathLike | None
    intervals: PathLike | None = None
    level: float = 0.9
    fallback: bool = False
    digits: int | None = None  # Significant ones, of estimates.

    def table(self, long: bool | None = None) -> list[str]:
        """Every cell, and intervals for the filled ones."""
        given, known = self.completion.observations, self.completion.problem.table
        long = given.labels.long if long is None else long
        check_table(given.shape, len(known), self.path, long)
        values = self._rounded(filled_table(self.completion.estimate, self.fallback))
        values[known.rows, known.columns] = known.values
        table = FilledTable(values.astype(given.values.dtype, copy=False), given)
        count = values.size - int(np.isnan(values).sum()) - len(given)

        def filled() -> Iterator[Cells]:
            for rows, columns, (numbers,), chosen in table.cells():
                yield Cells(rows[chosen], columns[chosen], [numbers[chosen]])

        return self._write(partial(write_table, self.path, table, long), filled, count)

    def listed(self, rows: Integers, columns: Integers) -> list[str]:
        """The estimate at these cells, measured or not."""

        def cells() -> Iterator[Cells]:
            for first in range(0, max(len(rows), 1), BLOCK_CELLS):
                where = rows[first : first + BLOCK_CELLS], columns[first : first + BLOCK_CELLS]
                values = self.completion.predict(*where, self.fallback)
                yield Cells(*where, [self._rounded(values)])

        return self._write(partial(self._write_cells, cells), cells, len(rows))

    def top(self, count: int, largest: bool = True) -> list[str]:
        """Each row's best unmeasured cells, best first."""
        height, width = self.completion.shape
        step = max(1, BLOCK_CELLS // min(count, width))

        def cells() -> Iterator[Cells]:
            for first in range(0, height, step):
                strip = np.arange(first, min(first + step, height))
                found = self.completion.top(count, strip, largest=largest, fallback=self.fallback)
                yield Cells(found[0], found[1], [self._rounded(found[2])])

        return self._write(partial(self._write_cells, cells), cells, height * min(count, width))

    def _write(
        self, write: Callable[[list[Sheet]], None], cells: Callable[[], Iterator[Cells]], count: int
    ) -> list[str]:
        notes, sheets = [], []
        if self.intervals is not None:
            check_labelled(self.intervals)
            if self._no_intervals:
                raise InputError(self._no_intervals)
            if output_format(self.intervals) == "xlsx":
                check_sheet_size(count + 1, 5)
        if output_format(self.path) == "xlsx":
            if not fits_a_sheet(count + 1, 5):
                notes.append("The intervals do not fit on a sheet; use --intervals FILE.csv.")
            elif self._no_intervals:
                notes.append(f"There is no sheet of intervals: {self._no_intervals}.")
            else:
                sheets.append(self._interval_sheet(cells()))
        write(sheets)
        if self.intervals is not None:
            sheet = self._interval_sheet(cells())
            write_sheets(self.intervals, [sheet], self.completion.observations.labels.dialect)
        return notes

    def _write_cells(self, cells: Callable[[], Iterator[Cells]], others: list[Sheet]) -> None:
        labels = self.completion.observations.labels
        sheet = cells_sheet(labels, [labels.value_title], cells())
        write_sheets(self.path, [sheet, *others], labels.dialect)

    @cached_property
    def _no_intervals(self) -> str | None:
        """Why this fit has no intervals, found out before anything is written."""
        try:
            _ = self.completion.uncertainty
        except InputError as error:
            return str(error)
        return None

    def _interval_sheet(self, pieces: Iterator[Cells]) -> Sheet:
        def with_ends(cells: Cells) -> Cells:
            ends = self.completion.interval(cells.rows, cells.columns, self.level, self.fallback)
            return cells._replace(numbers=[*cells.numbers, *map(self._rounded, ends)])

        labels = self.completion.observations.labels
        titles = labels.value_title, "low", "high"
        return cells_sheet(labels, titles, map(with_ends, pieces), INTERVALS_SHEET)

    def _rounded(self, values: Floats) -> Floats:
        if self.digits is None:
            return values
        import polars as pl

        rounded = pl.Series(values.ravel()).round_sig_figs(self.digits)
        return rounded.to_numpy(writable=True).reshape(values.shape)
