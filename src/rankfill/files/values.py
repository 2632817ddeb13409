"""A table's cells of text as its values, or an error that names the cell at fault."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from rankfill.core.errors import InputError
from rankfill.files.finding.table import Table
from rankfill.files.numbers import read_numbers
from rankfill.files.units import PLAIN, groups_by_commas, shared_units, units_of, without_units
from rankfill.kernels.arrays import Floats


class Values(NamedTuple):
    """Numbers with NaN for gaps, and how they were written."""

    numbers: Floats
    decimal: str = "."
    units: pl.Series | None = None  # Each cell's, a gap's too, if any cell has one.

    @property
    def notes(self) -> list[str]:
        """What the summary says about them."""
        notes = ["decimal commas"] * (self.decimal == ",")
        if self.units is not None:
            signs = self.units.unique().str.replace(PLAIN, "").str.strip_chars().unique().sort()
            notes.append(f"numbers in {' and '.join(filter(None, signs))} taken as they are shown")
        return notes


def read_values(
    cells: pl.Series,
    table: Table,
    lines: Iterable[pl.Series],
    where: Callable[[int], tuple[int, int]],
) -> Values:
    """`lines` is as for `shared_units`, and `where` gives a cell's line and column."""

    def holds(at: int) -> str:
        line, place = where(at)
        return f"line {line}, column {table.title(place)} holds {cells[at]!r}"

    options, separator, bare = table.options, table.body.separator, cells
    found = read_numbers(cells, options, separator)
    if len(found.bad) and not (bare := without_units(cells)).equals(cells):
        if options.decimal is None and separator != ";" and groups_by_commas(cells):
            options = replace(options, decimal=".")
        found = read_numbers(bare, options, separator)
    for at in found.bad[:1].tolist():
        more = f" ({len(found.bad) - 1:,} more cannot be read)" * (len(found.bad) > 1)
        raise InputError(f"{holds(at)}, {found.fault(bare[at])}{_advice(table, *where(at))}{more}")
    if bare is cells:
        return Values(found.values, found.decimal)
    units = shared_units(units_of(cells, found.values), lines)
    if isinstance(units, tuple):
        raise InputError(
            f"{holds(units[0])} but {holds(units[1])}; give each column, or each row, one unit"
        )
    return Values(found.values, found.decimal, units)


def _advice(table: Table, line: int, place: int) -> str:
    """The remedy for a word that is one of a whole line, or a whole column, of them."""
    sample = table.sample
    if (row := int(table.body.lines.searchsorted(line))) < len(table.body):
        cells = pl.Series(table.body.row(row)).filter(sample.counts > 0)
        if len(read_numbers(without_units(cells), table.options).bad) == len(cells) > 1:
            return f"; if it is no row of values, remove line {line}, or give --skip {line - 1}"
    worded = sample.words[:, place].sum()
    first = not sample.counts[:place].any()
    labelling = worded and (first or worded >= sample.counts[place])
    return "; if the column holds labels, name it in --labels" * bool(labelling)
