"""Where a table starts, and whether its first line names the columns."""

import re
from typing import NamedTuple

import numpy as np

from rankfill.core import titles
from rankfill.core.errors import InputError
from rankfill.files.finding.levels import are_crossed, find_levels, join_levels
from rankfill.files.finding.top import Top
from rankfill.files.options import ReadOptions
from rankfill.files.units import without_units
from rankfill.kernels.arrays import Floats

_TWO_TITLES = r".(\\| / )."  # Such as "drug \ dose", in the corner.
_REMARK = re.compile(r"#|```|sep=|//")


class Start(NamedTuple):
    """The table's first row, and its first under any header. A header of levels has `names`."""

    first: int
    body: int
    names: list[str] | None = None


def find_start(top: Top, options: ReadOptions) -> Start:
    """Where the table starts among lines that are not blank."""
    if (count := options.header_lines) is not None:
        if count >= len(top):
            raise InputError(f"--header-lines {count} leaves no rows under the header")
        return Start(0, count, join_levels(top, 0, count - 1).names if count > 1 else None)
    start = 0
    if options.skip is None:
        start = _skip_settings(top)
        start += _skip_titles(top.below(start), options)
    verdict = _is_header(top.below(start)) if options.header is None else options.header
    if options.header is not False and (levels := find_levels(top, start, bool(verdict))):
        return Start(levels.first, levels.last + 1, levels.names)
    if verdict is None:
        shown = top.grid.shown(start)
        raise InputError(
            f"line {top.grid.lines[start]} ({shown}) may be a header of numbers, or the first row "
            "of values; say which with --header or --no-header"
        )
    return Start(start, start + verdict)


def _skip_settings(top: Top) -> int:
    """The first full line, if it is a header under short ones such as an instrument's settings."""
    sizes = top.filled[:, 1:].sum(axis=1)
    full = int(sizes.argmax())
    if not (top.known[:full].any() and top.known[full + 1 :].any()):
        return 0
    apart = top.grid.lines[full] > top.grid.lines[full - 1] + 1
    short = 2 * sizes[:full].max() <= sizes[full]
    worded = (top.words[full] == top.filled[full]).all() and len(set(top.grid.row(full)[1:])) > 1
    return full if worded or (apart and short and _is_header(top.below(full))) else 0


def _skip_titles(top: Top, options: ReadOptions) -> int:
    """The best line of words above the first line of numbers, unless that is a header itself."""
    grid, known, words, sizes = top.grid, top.known, top.words, top.sizes
    # Data start at the first line that has a number and is no "Temperature, 25" remark.
    data = known.any(axis=1) & ((known.sum(axis=1) > 1) | (sizes >= min(3, sizes.max())))
    if not data.any():
        return int((sizes >= sizes.max() - 1).argmax()) if sizes.max() > 2 else 0
    first = int(data.argmax())
    valued = top.valued(first)

    def merit(row: int) -> tuple[int, int]:
        return len(set(np.compress(valued & top.filled[row], grid.row(row)))), sizes[row]

    worded = [row for row in range(first) if 2 * words[row, valued].sum() >= max(valued.sum(), 1)]
    best = max(worded, key=merit, default=None)
    if best is not None and sizes[best] >= min(sizes[first], sizes.max() - 1):
        return best
    headed = _is_header(top.below(first)) if options.header is None else options.header
    if first and headed is not False:
        return first
    if best is not None and sizes[best] > 1:
        return best
    # With no header, a line is a title unless it could be a row with few values or none.
    for row in range(first):
        text = grid.row(row)[0]
        apart = grid.lines[row + 1] > grid.lines[row] + 1 or grid.widths[row] < grid.widths[first]
        marked = _REMARK.match(text) and text[0] != grid.row(first)[0][:1]
        remark = apart or marked or words[row, valued].any()
        if known[row].any() or not remark:
            return row
    return first


def _is_header(top: Top) -> bool | None:
    """Whether the first of these lines names the columns; None if that cannot be told."""
    cells, numbers, words, known = top.grid.row(0), top.numbers, top.words, top.known
    counts = known[1:].sum(axis=0)
    used = top.filled[0] | (counts > 0) | words[1:].any(axis=0)
    valued = used & (counts >= words[1:].sum(axis=0))
    if not known[0].any():
        return bool(words[0, valued].any()) or not valued.any()
    if _alone_has_units(top):
        return True
    if 2 * words[0, valued].sum() > valued.sum():  # One word over and over may mark gaps.
        return len(set(np.compress(valued & words[0], cells))) > 1 or None
    corner = int(used.argmax())
    titled = words[0, corner] and valued[corner]
    valued[corner] &= bool(known[0, corner])
    head, below = numbers[0, valued & ~words[0]], numbers[1:, valued]
    below = below[~np.isnan(below)]
    if np.isnan(head).any() or not len(head):
        return False
    named = any(titles.is_key(cell) or titles.is_name(cell) for cell in cells if cell)
    paired = top.grid.column(corner).str.contains(_TWO_TITLES)
    two_titles = words[0, corner] and paired[0] and not paired[1:].any()
    steps = np.diff(head)
    whole, distinct = not (head % 1).any(), len(np.unique(head)) == len(head)
    ordered = len(head) > 1 and bool((steps > 0).all() or (steps < 0).all())
    unlabelled = not cells[corner] and (words[1:, corner].any() or known[1:, corner].all())
    # Doses, times or wavelengths, perhaps repeated, are seldom in order by chance.
    monotone = bool((steps >= 0).all() or (steps <= 0).all())
    if unlabelled and words[1:, corner].any():
        return whole or monotone or None
    if unlabelled and len(numbers) > 3 and (np.diff(numbers[1:, corner]) == 1).all():
        return True  # A blank corner over the rows' numbers, as pandas and R write it.
    graded = len(np.unique(head)) > 2 and monotone and words[0, corner]
    if not distinct:
        return None if named or graded or two_titles or are_crossed(top) else False
    # A label may look like a title, as "Private label" and "EU / US" do, so the numbers must agree.
    if two_titles and not named:
        return (ordered and len(head) > 2) or None
    if named and not (whole or ordered):
        return None
    if named or (titled and (whole or ordered)) or not len(below):
        return bool(named or len(numbers) > 1)
    years = whole and head.min() >= 1800 and head.max() <= 2200
    unlike = whole and np.mean(below % 1 > 0) > 0.5
    apart = head.min() > below.max() or head.max() < below.min()
    even = len(head) > 2 and np.allclose(steps, steps[0])
    if ordered and (
        (years and (unlike or apart or even or (words[0, corner] and abs(steps[0]) == 1)))
        or (unlike and even and (len(head) > 3 or not known[0, corner]))
        or (unlabelled and whole and (even or unlike or head[0] == 0))
    ):
        return True
    if ordered and len(head) >= 4 and not titled:
        order, roundness = _stands_out(numbers[:, valued])
        if (even and apart and len(below) >= 30) or (order and (even or roundness)):
            return True
    if unlabelled and ordered and len(head) > 2 and not (numbers[1:, corner] % 1).any():
        return None
    if titled or graded or (unlike and len(head) > 2) or (apart and whole and len(below) >= 30):
        return None
    labelled = not known[0, corner]
    if ordered and even and (steps[0] == 1 or not whole) and len(head) >= (3 if labelled else 5):
        return None
    return None if ordered and len(head) >= 4 and any(_stands_out(numbers[:, valued])) else False


def _alone_has_units(top: Top) -> bool:
    """Whether the first line is like 5%, 10%, 20%, over lines of bare numbers."""
    cells = top.grid.between(0, 20).cells
    marked = (without_units(cells) != cells).to_numpy().reshape(-1, top.grid.width)
    return bool(marked[0].any() and not marked[1:].any())


def _stands_out(numbers: Floats) -> tuple[bool, bool]:
    """Whether the first line, which is in order, is unlike the rest in order, and in roundness."""
    head, below = numbers[0], numbers[1:]
    rising = np.sign(head[-1] - head[0]) * np.diff(below, axis=1)
    order = len(head) >= 6 and len(below) >= 5 and np.mean((rising < 0).any(axis=1)) > 0.7
    with np.errstate(all="ignore"):
        leading = numbers / 10 ** np.floor(np.log10(np.abs(numbers)) - 1)
    rough = np.abs(leading - leading.round()) > 1e-6  # More than two significant digits.
    mostly_rough = rough[1:].sum() > 0.7 * np.count_nonzero(~np.isnan(below))
    return bool(order), bool(mostly_rough and not rough[0].any())
