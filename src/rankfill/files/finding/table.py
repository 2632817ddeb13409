"""Finding the table within a grid: under any titles, over any footer, with or without a header."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.sample import Sample, sample_height
from rankfill.core.wording import counted
from rankfill.files.finding.footer import without_footer
from rankfill.files.finding.header import find_start
from rankfill.files.finding.top import TOP_LINES, Top
from rankfill.files.grid import Grid, check_widths
from rankfill.files.options import ReadOptions
from rankfill.kernels.arrays import Integers, Mask

_MOST_QUOTED = 3
_UNITS = re.compile(r"([(\[]?units?[)\]:]?)?", re.I)
_RULE = re.compile(r"[:+]*---[-:+]*")  # Under the header, as databases and Markdown draw it.


@dataclass(frozen=True)
class Table:
    """The lines under the header. `places` has each column's place in the file, from 0."""

    names: list[str]
    body: Grid
    places: list[int]
    has_header: bool
    options: ReadOptions
    notes: tuple[str, ...]

    @cached_property
    def sample(self) -> Sample:
        """The first lines that are not blank, from which the layout is judged."""
        grid = self.body.between(0, sample_height(self.body.width))
        judged = Top.of(grid, self.options)
        # A row of dashes or other gaps says nothing about the columns.
        said = (judged.words | judged.known).any(axis=1)
        top, numbers, words = grid.keeping(said), judged.numbers[said], judged.words[said]
        coded = []
        for place in range(top.width - 1):
            if _is_padded(top.column(place)):
                coded.append(place)
            elif not words[:, place].any():
                break
        typed = np.zeros(top.width, bool)
        return Sample(
            self.names, numbers, words, lambda k: top.column(k).to_list(), typed, coded=coded
        )

    @property
    def titles(self) -> list[str]:
        """How the summary names the columns."""
        return [name or f"column {k + 1}" for name, k in zip(self.names, self.places, strict=True)]

    def title(self, column: int) -> str:
        """How a message names a column."""
        return self.names[column] or str(self.places[column] + 1)


def find_table(grid: Grid, options: ReadOptions) -> Table:
    """Leave out titles, remarks and empty margins, and take the header if there is one."""
    filled = grid.filled()
    used = filled.any(axis=1) & (grid.lines > (options.skip or 0))
    rows = without_footer(grid, np.flatnonzero(used))
    if not len(rows):
        raise InputError("the file holds no table")
    head = grid.between(0, rows[:TOP_LINES][-1] + 1)
    top = Top.of(head.keeping(used[: len(head)]), options)
    start = find_start(top, options)
    has_header, footer = start.body > start.first, int(used.sum()) - len(rows)
    notes, first = [*grid.notes], rows[start.first]
    if start.first:
        notes.append(_left_out(grid, rows[: start.first], "above the table"))
    if footer:
        notes.append(_left_out(grid, np.flatnonzero(used)[-footer:], "under the table"))
    if start.names:
        notes.append(f"a header of {start.body - start.first} lines")
    if has_header:
        header = rows[start.body - 1]
        first = header + 1 + bool(_RULE.fullmatch("".join(grid.row(header + 1))))
        if _holds_units(top, start.body):
            first = rows[start.body] + 1
            notes.append(_left_out(top.grid, np.array([start.body]), "of units"))
    else:
        notes.append("no header")
        # A line of separators alone is a row of gaps, which only a table with no labels will keep.
        first = 0 if grid.separator and not (start.first or options.skip) else first
    stop = len(grid) if grid.separator and not footer else rows[-1] + 1
    body, filled = grid.between(first, stop), filled[first:stop]
    if not filled.any():
        raise InputError(f"line {top.grid.lines[start.first]} is a header with no rows under it")
    kept = np.array(filled.any(axis=0))
    if has_header:
        names = start.names or _header(grid, header, body, filled)
        _check_one_table(names, body)
        kept |= np.array([bool(name) for name in names])
        if (edge := _right_edge(names, kept)) < grid.width and kept[edge:].any():
            beside = body.keeping(columns=np.arange(edge, grid.width))
            quoted = _quoted(beside, np.flatnonzero(filled[:, edge:].any(axis=1)))
            notes.append(f"the cells to the right of the table left out ({quoted})")
            kept[edge:] = False
    else:  # Without names, a column is known by its place alone.
        names = [""] * grid.width
        kept[0 if grid.separator else kept.argmax() : grid.width - kept[::-1].argmax()] = True
    places = np.flatnonzero(kept).tolist()
    names = [names[place] for place in places]
    return Table(names, body.keeping(columns=kept), places, has_header, options, tuple(notes))


def _left_out(grid: Grid, rows: Integers, where: str) -> str:
    return f"{counted(len(rows), 'line')} {where} left out ({_quoted(grid, rows)})"


def _quoted(grid: Grid, rows: Integers) -> str:
    """The first few rows, so that a reader can see whether they mattered."""
    shown = [repr(grid.shown(row)) for row in rows[:_MOST_QUOTED]]
    return ", ".join(shown) + ", ..." * (len(rows) > _MOST_QUOTED)


def _holds_units(top: Top, row: int) -> bool:
    """Whether a line under the header has words over the numbers, and no label but "unit"."""
    if row + 1 >= len(top) or top.known[row].any():
        return False
    valued = top.valued(row + 1)
    labels = "".join(np.compress(~valued, top.grid.row(row)))
    return bool(top.words[row, valued].any() and not valued.all() and _UNITS.fullmatch(labels))


def _right_edge(names: list[str], kept: Mask) -> int:
    """The first empty column past the last name, beyond which people keep notes and sums."""
    last = max((place for place, name in enumerate(names) if name), default=len(names))
    return next((place for place in range(last, len(names)) if not kept[place]), len(names))


def _check_one_table(names: list[str], body: Grid) -> None:
    """Refuse a second header, which would pass for a row of values if it holds years."""
    named = [place for place, name in enumerate(names) if name]
    if len(named) < 3 or all(len(names[k]) < 4 and names[k].isdigit() for k in named[1:]):
        return
    alike = body.column(named[-1]) == names[named[-1]]
    for row in alike.arg_true().head(TOP_LINES).to_list():
        cells = body.row(row)
        if all(cells[place] == names[place] for place in named[1:]):
            raise InputError(
                f"line {body.lines[row]} repeats the header; remove it if one table goes on "
                "below, or else put each table in a file or on a sheet of its own"
            )


def _is_padded(cells: pl.Series) -> bool:
    """Whether these are codes such as 007, which no program writes for a measurement."""
    return cells.str.contains(r"^0\d+$").any() and cells.str.contains(r"^\d+$").all()


def _header(grid: Grid, row: int, body: Grid, filled: Mask) -> list[str]:
    names, width = grid.row(row), int(grid.widths[row])
    widths = body.widths[filled.any(axis=1)]
    if grid.separator == " " and names[0] == "#" and (widths == width - 1).all():
        return [*names[1:], ""]  # As NumPy writes it: the header is a comment.
    longer = (widths == width + 1).all()
    if grid.separator and longer and filled[:, width].any():
        return ["", *names[:-1]]  # As R writes it: no title over the row names.
    check_widths(grid, row, body)
    return names
