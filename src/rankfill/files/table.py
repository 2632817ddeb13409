"""Finding the table within a grid: under any titles, over any footer, with or without a header."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.sample import Sample, sample_height
from rankfill.core.wording import counted
from rankfill.files.grid import Grid, check_widths
from rankfill.files.header import find_start, grid_numbers, joined_header
from rankfill.files.options import ReadOptions
from rankfill.kernels.arrays import Integers, Mask

_TOP = 200  # The header is sought among this many lines.
_COMMENT = re.compile(r"#\D|```|//|\*+ |\(\d+ rows?( affected)?\)|\x1a")
_FOOTNOTE = re.compile(r"(data )?(source|note)s?\s*:", re.I)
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
        top = self.body.between(0, sample_height(self.body.width))
        top = top.keeping(top.filled().any(axis=1))
        numbers, words = grid_numbers(top, self.options)
        # A row of dashes or other gaps says nothing about the columns.
        said = (words | ~np.isnan(numbers)).any(axis=1)
        top, numbers, words = top.keeping(said), numbers[said], words[said]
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
    rows = _without_footer(grid, np.flatnonzero(used))
    if not len(rows):
        raise InputError("the file holds no table")
    top = grid.between(0, rows[:_TOP][-1] + 1)
    top = top.keeping(used[: len(top)])
    start, has_header = find_start(top, options)
    first, last, above, joined = rows[start], rows[-1], int(top.lines[start]) - 1, None
    for upper in (start - 1, start) if has_header else ():
        if joined := joined_header(top, upper, options):
            start, first, above = upper, rows[upper + 1], int(top.lines[upper]) - 1
            break
    footer = int(used.sum()) - len(rows)
    # A line of separators alone is a row of gaps, which only a table with no labels will keep.
    last = len(grid) - 1 if grid.separator and not footer else last
    first = 0 if grid.separator and not (start or has_header or options.skip) else first
    ruled = has_header and _RULE.fullmatch("".join(grid.row(first + 1))) is not None
    below = slice(first + has_header + ruled, last + 1)
    body, filled = grid.between(below.start, below.stop), filled[below]
    if not filled.any():
        raise InputError(f"line {grid.lines[first]} is a header with no rows under it")
    names = joined or (_header(grid, first, body, filled) if has_header else [""] * grid.width)
    kept = filled.any(axis=0) | np.array([bool(name) for name in names])
    if not has_header:  # Without names, a column is known by its place alone.
        kept[0 if grid.separator else kept.argmax() : grid.width - kept[::-1].argmax()] = True
    places = np.flatnonzero(kept).tolist()
    notes = [*grid.notes]
    if start:
        notes.append(f"{counted(above, 'line')} above the table left out")
    if footer:
        notes.append(f"{counted(footer, 'line')} under the table left out")
    notes += [] if has_header else ["no header"]
    names = [names[place] for place in places]
    return Table(names, body.keeping(columns=kept), places, has_header, options, tuple(notes))


def _is_padded(cells: pl.Series) -> bool:
    """Whether these are codes such as 007, which no program writes for a measurement."""
    return cells.str.contains(r"^0\d+$").any() and cells.str.contains(r"^\d+$").all()


def _without_footer(grid: Grid, rows: Integers) -> Integers:
    """The rows but for the last ones, if those are comments, sources, or sentences set apart."""
    end = len(rows)
    for k in range(end - 1, max(end - _TOP, 0), -1):
        cells = grid.row(rows[k])
        # Commas may have split a footnote into cells. If the first row starts alike, it is none.
        footnote = _FOOTNOTE.match(cells[0]) and not _FOOTNOTE.match(grid.row(rows[1])[0])
        if any(cells[1:]) and not footnote:
            break
        apart = grid.lines[rows[k]] > grid.lines[rows[k - 1]] + 1
        if footnote or _COMMENT.match(cells[0]) or (apart and len(cells[0].split()) > 3):
            end = k
    return rows[:end]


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
