"""Where a table starts, and whether its first line names the columns."""

import re

import numpy as np
import polars as pl

from rankfill.core import titles
from rankfill.core.errors import InputError
from rankfill.core.labels import label_text
from rankfill.core.sample import tamed
from rankfill.files.grid import Grid
from rankfill.files.numbers import loose_numbers
from rankfill.files.options import ReadOptions
from rankfill.kernels.arrays import Floats, Mask

_TWO_TITLES = re.compile(r".+(\\| / ).+")  # Such as "drug \ dose", in the corner.
_REMARK = re.compile(r"#|```|sep=|//")


def grid_numbers(grid: Grid, options: ReadOptions) -> tuple[Floats, Mask]:
    """Each cell as a number with either decimal mark, and which cells are words instead."""
    numbers, words = loose_numbers(grid.cells, options)
    return tamed(numbers).reshape(-1, grid.width), words.reshape(-1, grid.width)


def find_start(top: Grid, options: ReadOptions) -> tuple[int, bool]:
    """The table's first row among lines that are not blank, and whether it is a header."""
    numbers, words = grid_numbers(top, options)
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


def joined_header(top: Grid, row: int, options: ReadOptions) -> list[str] | None:
    """The names that a row of groups and the next one, which repeats in each group, give together.

    Merged cells leave blanks in the upper row, and pandas repeats its names.
    """
    if not 0 <= row < len(top) - 2 or top.lines[row + 1] > top.lines[row] + 1:
        return None
    upper, lower = top.row(row), top.row(row + 1)
    if len(set(lower)) == len(lower) or len({*upper, ""}) > len(upper):
        return None
    words = grid_numbers(top.between(row), options)[1]
    side = np.flatnonzero(words[2:].any(axis=0) | ~top.between(row).filled().any(axis=0))
    places = sorted(set(range(top.width)) - set(side.tolist()))
    groups = pl.Series([upper[k] or None for k in places], dtype=pl.String).forward_fill().to_list()
    members = [lower[k] for k in places]
    pairs = list(zip(groups, members, strict=True))
    if not all(groups + members) or not len(set(members)) < len(set(pairs)) == len(pairs):
        return None
    # A row of values has a label. In pandas' files the levels' names are followed by the index's.
    labelled = any(lower[k] for k in side) and top.filled()[row + 2, places].any()
    worded = words[1, places].all()
    if len(set(groups)) == len(groups) or not (worded or (len(side) and not labelled)):
        return None
    names = [below or above for above, below in zip(upper, lower, strict=True)]
    for place, pair in zip(places, pairs, strict=True):
        names[place] = label_text(pair)
    return names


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
    named = any(titles.is_key(cell) or titles.is_name(cell) for cell in cells if cell)
    named |= bool(words[0, corner]) and _TWO_TITLES.fullmatch(cells[corner]) is not None
    steps = np.diff(head)
    whole, distinct = not (head % 1).any(), len(np.unique(head)) == len(head)
    ordered = len(head) > 1 and bool((steps > 0).all() or (steps < 0).all())
    unlabelled = not cells[corner] and (words[1:, corner].any() or known[1:, corner].all())
    if unlabelled and words[1:, corner].any():
        return True
    # Doses, times or wavelengths, perhaps repeated, are seldom in order by chance.
    graded = len(np.unique(head)) > 2 and bool((steps >= 0).all() or (steps <= 0).all())
    graded &= bool(words[0, corner])
    if not distinct:
        return None if named or graded else False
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
    if ordered and len(head) >= 4 and not titled:
        order, roundness = _stands_out(numbers[:, valued])
        if (even and apart and len(below) >= 30) or (order and (even or roundness)):
            return True
    if titled or graded or (unlike and len(head) > 2) or (apart and whole and len(below) >= 30):
        return None
    labelled = not known[0, corner]
    if ordered and even and (steps[0] == 1 or not whole) and len(head) >= (3 if labelled else 5):
        return None
    return None if ordered and len(head) >= 4 and any(_stands_out(numbers[:, valued])) else False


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
