"""A header of several lines, as merged cells and pandas' columns of several levels give."""

from typing import NamedTuple

import numpy as np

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
    return next(filter(None, (_joined(top, *span) for span in spans)), None)


def _joined(top: Top, first: int, last: int) -> Levels | None:
    lines = top.grid.lines
    if first < 0 or last + 1 >= len(top) or lines[last] - lines[first] > last - first:
        return None
    side = np.array(top.words[last + 1 :].any(axis=0) | ~top.filled[first:].any(axis=0))
    side[: top.filled[first].argmax()] = True
    places = np.flatnonzero(~side).tolist()
    rows = [top.grid.row(row) for row in range(first, last + 1)]
    *upper, members = ([row[k] for k in places] for row in rows)
    groups = list(map(carried, upper))
    names = list(zip(*groups, members, strict=True))
    if not all(map(all, names)) or not len(set(groups[0])) < len(set(names)) == len(names):
        return None
    # Under its levels pandas writes a line with only the names of the index.
    indexed = not top.filled[last + 1, places].any() and top.filled[last + 2 :, places].any()
    if len({name[1:] for name in names}) == len(names):  # The first level adds nothing.
        if len(set(groups[0])) > 1 or top.filled[first, 0] or not indexed:
            return None
        names = [name[1:] for name in names]
    for row in range(first + 1, last + 1):  # A row of values has a label and numbers.
        unlabelled = side.any() and not top.filled[row, side].any()
        if not (top.words[row, places].all() or unlabelled or indexed):
            return None
    if indexed and (top.filled[last, 0] or not top.filled[first, 0]):
        rows.append(top.grid.row(last := last + 1))
    titles = [next(filter(None, reversed(column)), "") for column in zip(*rows, strict=True)]
    for place, name in zip(places, names, strict=True):
        titles[place] = label_text(name)
    return Levels(first, last, titles)
