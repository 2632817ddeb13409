"""A header of several lines, as merged cells and pandas' columns of several levels give."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from rankfill.core import titles
from rankfill.core.errors import InputError
from rankfill.core.labels import carried, label_text
from rankfill.files.finding.top import Top

# The first and last lines tried, counted from the one that looks most like a header.
_SPANS = (-1, 0), (0, 1), (-2, 0), (-1, 1), (0, 2)


class Levels(NamedTuple):
    """The header's first and last rows, and the names that they give together."""

    first: int
    last: int
    names: list[str]


def find_levels(top: Top, start: int, is_header: bool) -> Levels | None:
    """The header around the row `start`, if no one line of it tells the columns apart."""
    spans = ((start + up, start + down) for up, down in _SPANS if is_header or up)
    return next(filter(None, (_found(top, start, *span) for span in spans)), None)


def are_crossed(top: Top) -> bool:
    """Whether the first two lines, past any label, are like 5, 5, 10, 10 over 1, 2, 1, 2."""
    if len(top) < 3:
        return False
    upper, lower = (top.grid.row(row)[int(not top.known[0, 0]) :] for row in (0, 1))
    groups, members = dict.fromkeys(upper), dict.fromkeys(lower)
    sized = 1 < len(groups) < len(groups) * len(members) == len(upper) and all([*groups, *members])
    return sized and list(zip(upper, lower, strict=True)) == list(product(groups, members))


def join_levels(top: Top, first: int, last: int) -> Levels:
    """These rows as one header. A label column has the lowest title over it."""
    places = _value_places(top, first, last)
    rows = [top.grid.row(row) for row in range(first, last + 1)]
    joined = [next(filter(None, reversed(column)), "") for column in zip(*rows, strict=True)]
    names = _names([row for row in rows if any(row[k] for k in places)] or rows, places)
    if len({name[1:] for name in names}) == len(names) and len({x[0] for x in names}) == 1:
        names = [name[1:] or name for name in names]  # The first level adds nothing.
    for place, name in zip(places, names, strict=True):
        joined[place] = label_text(tuple(filter(None, name)))
    return Levels(first, last, joined)


def _found(top: Top, start: int, first: int, last: int) -> Levels | None:
    lines = top.grid.lines
    if first < 0 or last + 1 >= len(top) or lines[last] - lines[first] > last - first:
        return None
    places = _value_places(top, first, last)
    names = _names([top.grid.row(row) for row in range(first, last + 1)], places)
    groups = {name[0] for name in names}
    if not all(map(all, names)) or not len(groups) < len(set(names)) == len(names):
        return None
    # Under its levels pandas writes a line with only the names of the index, if it has any.
    blank = bool(not top.filled[last + 1, places].any() and top.filled[last + 2 :, places].any())
    as_pandas = bool(top.filled[last, 0] or not top.filled[first, 0])
    needless = len({name[1:] for name in names}) == len(names)  # The first level may be a title.
    if needless and not (as_pandas and (blank or first == start)):
        return None
    signs = {
        row: _signs_of_level(top, row, places, names) + blank
        for row in range(first + 1, last + 1)
        if not top.words[row, places].all()
    }
    row = min(signs, key=signs.__getitem__, default=last)
    if signs and signs[row] < 2:
        if not signs[row] or row <= start:
            return None
        raise _doubt(top, first, row)
    if blank and as_pandas:
        if not _titles_labels(top, last + 1):
            raise _doubt(top, first, last + 1)
        last += 1
    return join_levels(top, first, last)


def _value_places(top: Top, first: int, last: int) -> list[int]:
    side = np.array(top.words[last + 1 :].any(axis=0) | ~top.filled[first:].any(axis=0))
    side[: top.filled[first].argmax()] = True
    return np.flatnonzero(~side).tolist()


def _names(rows: list[list[str]], places: list[int]) -> list[tuple[str, ...]]:
    *upper, members = ([row[k] for k in places] for row in rows)
    return list(zip(*map(carried, upper), members, strict=True))


def _signs_of_level(top: Top, row: int, places: list[int], names: list[tuple[str, ...]]) -> int:
    """How many things show that a line of numbers is a level, and no row of values."""
    head, below = top.numbers[row, places], top.numbers[row + 1 :, places]
    below = below[~np.isnan(below)]
    apart = len(below) >= 12 and (head.min() > below.max() or head.max() < below.min())
    unlike = not (head % 1).any() and (apart or 2 * np.count_nonzero(below % 1) > len(below))
    members = defaultdict(set)
    for group, *rest in names:
        members[group].add(tuple(rest))
    several = [found for found in members.values() if len(found) > 1]
    crossed = len(several) > 1 and max(several, key=len) == set.union(*several)
    label = " ".join(np.delete(top.grid.row(row), places)).strip()
    unlabelled = not label and top.words[row + 1 :].any()
    return sum(map(bool, (unlike, crossed, unlabelled, titles.is_level(label))))


def _titles_labels(top: Top, row: int) -> bool:
    """Whether a line with no values is surely no row: it is like "id", or "drug" over "Aspirin"."""
    cells = top.grid.row(row)
    if any(titles.is_key(cell) or titles.is_name(cell) for cell in cells if cell):
        return True
    plain = top.grid.between(row).column(0).str.contains(r"^[\p{Ll}_ ]+$")
    return bool(top.filled[row - 1, 0] and plain[0] and not plain[1:].any())


def _doubt(top: Top, first: int, row: int) -> InputError:
    above = top.grid.lines[first] - 1
    option = f"--skip {above} " * bool(above) + "--header-lines"
    return InputError(
        f"line {top.grid.lines[row]} ({top.grid.shown(row)}) may be part of the header, or a row; "
        f"give {option} {row - first + 1} if it ends the header, or {option} {row - first} if it "
        "is the first row"
    )
