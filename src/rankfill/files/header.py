"""Finding the table within a grid: under any titles, with or without a header."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rankfill.core import titles
from rankfill.core.errors import InputError
from rankfill.core.layout import Sample, sample_height
from rankfill.core.wording import counted
from rankfill.files.grid import Grid, check_widths
from rankfill.files.numbers import loose_numbers
from rankfill.files.options import ReadOptions
from rankfill.kernels.arrays import Floats, Integers, Mask

_TOP = 200  # The header is sought among this many lines.
_REMARK = re.compile(r"#|```|sep=|//")
_FOOTNOTE = re.compile(r"#\D|```|//|\*+ |(data )?(source|note)s?\s*:", re.I)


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
        numbers, words = _numbers(top, self.options)
        # A row of dashes under the header says nothing about the columns.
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
    start, has_header = _find_start(top.keeping(used[: len(top)]), options)
    first, last = rows[start], rows[-1]
    if has_header and first == last:
        raise InputError(f"line {grid.lines[first]} is a header with no rows under it")
    footer = np.count_nonzero(used) - len(rows)
    # A line of separators alone is a row of gaps, which only a table with no labels will keep.
    last = len(grid) - 1 if grid.separator and not footer else last
    first = 0 if grid.separator and not (start or has_header or options.skip) else first
    body, filled = grid.between(first + has_header, last + 1), filled[first + has_header : last + 1]
    names = _header(grid, first, body, filled) if has_header else [""] * grid.width
    kept = filled.any(axis=0) | np.array([bool(name) for name in names])
    if not has_header:  # Without names, a column is known by its place alone.
        kept[0 if grid.separator else kept.argmax() : grid.width - kept[::-1].argmax()] = True
    places = np.flatnonzero(kept).tolist()
    notes = [*grid.notes]
    if start:
        notes.append(f"{counted(int(grid.lines[first]) - 1, 'line')} above the table left out")
    if footer:
        notes.append(f"{counted(footer, 'line')} under the table left out")
    notes += [] if has_header else ["no header"]
    names = [names[place] for place in places]
    return Table(names, body.keeping(columns=kept), places, has_header, options, tuple(notes))


def _numbers(grid: Grid, options: ReadOptions) -> tuple[Floats, Mask]:
    numbers, words = loose_numbers(grid.cells, options)
    return numbers.reshape(-1, grid.width), words.reshape(-1, grid.width)


def _is_padded(cells: pl.Series) -> bool:
    """Whether these are codes such as 007, which no program writes for a measurement."""
    return cells.str.contains(r"^0\d+$").any() and cells.str.contains(r"^\d+$").all()


def _without_footer(grid: Grid, rows: Integers) -> Integers:
    """The rows but for last ones of one cell: comments, sources, or sentences set apart."""
    end = len(rows)
    for k in range(end - 1, max(end - _TOP, 0), -1):
        cells = grid.row(rows[k])
        if any(cells[1:]):
            break
        apart = grid.lines[rows[k]] > grid.lines[rows[k - 1]] + 1
        if _FOOTNOTE.match(cells[0]) or (apart and len(cells[0].split()) > 3):
            end = k
    return rows[:end]


def _header(grid: Grid, row: int, body: Grid, filled: Mask) -> list[str]:
    names, width = grid.row(row), int(grid.widths[row])
    longer = (body.widths[filled.any(axis=1)] == width + 1).all()
    if grid.separator and longer and filled[:, width].any():
        return ["", *names[:-1]]  # As R writes it: no title over the row names.
    check_widths(grid, row, body)
    return names


def _find_start(top: Grid, options: ReadOptions) -> tuple[int, bool]:
    """The table's first row among lines that are not blank, and whether it is a header."""
    numbers, words = _numbers(top, options)
    known, filled = ~np.isnan(numbers), top.filled()
    sizes = filled.sum(axis=1)
    if options.skip is not None:
        start = 0
    else:
        # Data start at the first line that has a number and is no "Temperature, 25" remark.
        data = known.any(axis=1) & ((known.sum(axis=1) > 1) | (sizes >= min(3, sizes.max())))
        first = int(data.argmax()) if data.any() else len(top)
        start = _skip_titles(top, first, numbers, words, sizes, options)
    if options.header is not None:
        return start, options.header
    verdict = _is_header(top.row(start), numbers[start:], words[start:])
    if verdict is None:
        shown = ", ".join(top.row(start)[:4]) + (", ..." if top.width > 4 else "")
        raise InputError(
            f"line {top.lines[start]} ({shown}) may be a header of numbers, or the first row of "
            "values; say which with --header or --no-header"
        )
    return start, verdict


def _skip_titles(
    top: Grid, first: int, numbers: Floats, words: Mask, sizes: Floats, options: ReadOptions
) -> int:
    """The fullest line of words above the first line of numbers, unless that is a header itself."""
    known = ~np.isnan(numbers)
    if first == len(top):
        return int((sizes >= sizes.max() - 1).argmax()) if sizes.max() > 2 else 0
    valued = known[first:].sum(axis=0) > words[first:].sum(axis=0)
    worded = [row for row in range(first) if 2 * words[row, valued].sum() >= max(valued.sum(), 1)]
    best = max(worded, key=lambda row: (top.filled()[row, valued].sum(), sizes[row]), default=None)
    if best is not None and sizes[best] >= min(sizes[first], sizes.max() - 1):
        return best
    numeric = _is_header(top.row(first), numbers[first:], words[first:])
    if first and (options.header or numeric is not False):
        return first
    if best is not None and sizes[best] > 1:
        return best
    # With no header, a line is a title unless it could be a row with few values or none.
    for row in range(first):
        cells = top.row(row)
        apart = top.lines[row + 1] > top.lines[row] + 1 or top.widths[row] < top.widths[first]
        if known[row].any() or not (apart or _REMARK.match(cells[0]) or words[row, valued].any()):
            return row
    return first


def _is_header(cells: list[str], numbers: Floats, words: Mask) -> bool | None:
    """Whether the first of these lines names the columns; None if that cannot be told."""
    known = ~np.isnan(numbers)
    counts = known[1:].sum(axis=0)
    used = np.array([bool(cell) for cell in cells]) | (counts > 0) | words[1:].any(axis=0)
    valued = used & (counts >= words[1:].sum(axis=0))
    if not known[0].any():
        return bool(words[0, valued].any()) or not valued.any()
    if 2 * words[0, valued].sum() > valued.sum():
        return True
    corner = int(used.argmax())
    titled = words[0, corner] and valued[corner]
    valued[corner] &= bool(known[0, corner])
    head, below = numbers[0, valued & ~words[0]], numbers[1:, valued]
    below = below[~np.isnan(below)]
    if np.isnan(head).any() or not len(head):
        return False
    named = any(titles.is_key(cell) or titles.is_corner(cell) for cell in cells if cell)
    steps = np.diff(head)
    whole, distinct = not (head % 1).any(), len(np.unique(head)) == len(head)
    ordered = len(head) > 1 and bool((steps > 0).all() or (steps < 0).all())
    unlabelled = not cells[corner] and (words[1:, corner].any() or known[1:, corner].all())
    if unlabelled and words[1:, corner].any():
        return True
    if not distinct:
        return None if named else False
    if named or (titled and (whole or ordered)) or not len(below):
        return bool(named or len(numbers) > 1)
    years = whole and head.min() >= 1800 and head.max() <= 2200
    unlike = whole and np.mean(below % 1 > 0) > 0.5
    apart = head.min() > below.max() or head.max() < below.min()
    even = len(head) > 2 and np.allclose(steps, steps[0])
    if ordered and (
        (years and (unlike or apart or even))
        or (unlike and even and (len(head) > 3 or not known[0, corner]))
        or (unlabelled and whole and (even or unlike or head[0] == 0))
    ):
        return True
    if titled or (unlike and len(head) > 2) or (apart and whole and len(below) >= 30):
        return None
    labelled = not known[0, corner]
    if ordered and even and (steps[0] == 1 or not whole) and len(head) >= (3 if labelled else 5):
        return None
    return None if ordered and len(head) >= 4 and _stands_out(numbers[:, valued]) else False


def _stands_out(numbers: Floats) -> bool:
    """Whether the first line, which is in order, is unlike the rest in order or in roundness."""
    head, below = numbers[0], numbers[1:]
    rising = np.sign(head[-1] - head[0]) * np.diff(below, axis=1)
    if len(head) >= 6 and np.mean((rising < 0).any(axis=1)) > 0.9:
        return True
    with np.errstate(all="ignore"):
        leading = numbers / 10 ** np.floor(np.log10(np.abs(numbers)) - 1)
    rough = np.abs(leading - leading.round()) > 1e-6  # More than two significant digits.
    return not rough[0].any() and rough[1:].sum() > 0.7 * np.count_nonzero(~np.isnan(below))
