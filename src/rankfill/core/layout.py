"""Telling wide tables from long ones, and labels from values. Frames and files share the rules."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rankfill.core import titles
from rankfill.core.errors import InputError
from rankfill.core.sample import Sample


class Long(NamedTuple):
    """Where a long table has its keys and its value, and whether it could not be wide."""

    row: int
    column: int
    value: int
    sure: bool


class Wide(NamedTuple):
    """A wide table's label columns: words, numbers that are ids, and numbers that may be."""

    text: list[int]
    ids: list[int]
    doubtful: list[int]


def find_long(sample: Sample, *, forced: bool = False, weight: int | None = None) -> Long | None:
    """The long reading of a table, if it has a likely one or is `forced` to."""
    names, height = sample.names, len(sample.numbers)
    if len(names) < 3:
        return None
    named_keys = np.flatnonzero(sample.titled(titles.is_key)).tolist()
    firm = sorted({*sample.text, *(k for k in named_keys if not _measures(sample, k))})
    first = int(not names[0] and all(names[1:]) and len(names) > 3)  # After pandas' line numbers.
    loose = [k for k in range(first, first + 3) if k not in firm and not titles.is_value(names[k])]
    loose = [k for k in loose if forced or (_may_be_key(sample, k) and not sample.indexed)]
    candidates = sorted(firm, key=lambda k: not titles.is_axis(names[k]))[:6] + loose
    pair, distinct = _crossing_pair(sample, candidates)
    rest = [k for k in range(first, len(names)) if k not in firm and k != weight]
    if pair is None:
        # Keys need not cross in a tiny table, nor in the first lines of a huge one.
        huge = len(names) == 3 and height >= 1000 and (sample.counts[rest] == height).all()
        named = len(rest) == 1 and not sample.family[rest[0]]
        if len(candidates) < 2 or not (forced or huge or named):
            return None
        pair, distinct = (candidates[0], candidates[1]), height
    row, column = sorted(pair, key=lambda k: (titles.axis_order(names[k]), k))
    rest = [k for k in rest if k not in pair]
    if not rest:
        return None
    named_values = [k for k in rest if titles.is_value(names[k])]
    value = (named_values or rest)[0]
    keyed = row in firm and column in firm
    axes = titles.is_axis(names[row]) and titles.is_axis(names[column])
    gappy = np.count_nonzero(sample.counts[rest] < height)
    if forced or (len(rest) == 1 and keyed):
        return Long(row, column, value, True)
    if len(rest) == 1:
        # Read as wide, a table without a blank would have nothing to fill.
        sure = len(named_values) == 1 or (not gappy and height >= 20)
        likely = distinct >= 0.9 * height or row in firm or column in firm
        return Long(row, column, value, sure) if likely else None
    if sample.family[rest].all() or (gappy >= 2 and (row in firm or column in firm) and not axes):
        return None
    if keyed and len(named_values) == 1 and (axes or names[value].casefold() == "value"):
        return Long(row, column, value, True)
    likely = keyed or (distinct >= 0.9 * height and height >= 20)
    return Long(row, column, value, False) if likely and len(rest) <= 3 else None


def find_labels(sample: Sample) -> Wide:
    """The label columns of a wide table."""
    text, ids, doubtful = found = Wide(list(sample.text), [], [])
    leading, named_as_ids = True, sample.titled(titles.is_id)
    for place, name in enumerate(sample.names):
        if not (leading or named_as_ids[place]) or place in text:
            continue
        if leading and not sample.counts[place] and place + 1 in text:
            text.append(place)
            continue
        full = sample.counts[place] == len(sample.numbers)
        numbering = leading and place + 1 in text and sample.counts_lines(place)
        if named_as_ids[place] and (sample.whole[place] or titles.is_time(name)):
            (ids if leading or titles.is_index(name) else doubtful).append(place)
        elif numbering or (place == 0 and full and not sample.indexed and _heads_the_rows(sample)):
            ids.append(place)
        elif leading and any(sign(sample, place) for sign in _SIGNS_OF_LABELS):
            doubtful.append(place)
        else:
            leading = False
    return found._replace(text=sorted(text))


def find_columns(wanted: Any, names: Sequence[Any], option: str) -> list[int]:
    """The places of the columns that an option names, singly or in a list."""
    single = isinstance(wanted, str) or not hasattr(wanted, "__iter__")
    if isinstance(wanted, tuple) and wanted in names:
        single = True
    places = []
    for name in [wanted] if single else wanted:
        if (count := list(names).count(name)) != 1:
            listed = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
            problem = "several columns have" if count else "no column has"
            raise InputError(f"{option}: {problem} the name {name!r}; the columns are {listed}")
        places.append(list(names).index(name))
    return places


def _measures(sample: Sample, place: int) -> bool:
    """Whether a column holds values despite a title such as code: fractions that seldom repeat."""
    column = sample.numbers[:, place]
    column = column[np.isfinite(column)]
    broken = (np.floor(column) < column).any() and not titles.is_axis(sample.names[place])
    return bool(broken and 2 * len(np.unique(column)) > len(column))


def _may_be_key(sample: Sample, place: int) -> bool:
    """Whether a column holds whole numbers, or a few doses or times before one column of values."""
    if sample.is_key(place):
        return True
    column = sample.numbers[:, place]
    inner = len(sample.names) == 3 and place < 2 and sample.counts[place] == len(column) >= 20
    return bool(inner and not sample.family[place] and 3 * len(np.unique(column)) <= len(column))


def _crossing_pair(sample: Sample, places: list[int]) -> tuple[tuple[int, int] | None, int]:
    """The first two columns of which neither fixes the other, and their distinct pairs."""
    cells = {k: list(map(str, sample.cells(k))) for k in places} if len(places) > 1 else {}
    for first, second in combinations(places, 2):
        distinct = len(set(zip(cells[first], cells[second], strict=True)))
        if distinct > max(len(set(cells[first])), len(set(cells[second]))):
            return (first, second), distinct
    return None, 0


def _heads_the_rows(sample: Sample) -> bool:
    """Whether the header sets the first column apart: unnamed, a time, or named among numbers."""
    first, *others = sample.names
    if not others or not any(others):
        return False
    if not first or titles.is_time(first) or (titles.is_name(first) and sample.whole[0]):
        return True
    numeric = [re.fullmatch(r"[-+]?[\d.,]+", name) is not None for name in sample.names]
    return len(others) > 1 and not numeric[0] and all(numeric[1:])


def _counts_the_rows(sample: Sample, place: int) -> bool:
    """Whether a column of distinct whole numbers is unlike the values beside it."""
    column = sample.numbers[:, place]
    if sample.indexed or sample.family[place] or not sample.is_key(place) or len(column) < 3:
        return False
    if sample.counts_lines(place) and 1800 <= column[0] <= 2200:
        return True  # Years, under a title in any language.
    steps = np.diff(column)
    others = sample.counts[place + 1 :] > 0
    if len(np.unique(column)) < len(column) or not others.any():
        return False
    beside = sample.numbers[:, place + 1 :][:, others]
    repeating = (np.diff(np.sort(beside, axis=0), axis=0) == 0).any(axis=0)
    if len(column) >= 10 and ((steps > 0).all() or (any(sample.names) and repeating.all())):
        return place == 0 or bool((steps == 1).all() or repeating.all())
    among_fractions = sample.whole[place + 1 :][others].mean() < 0.5
    apart = column.min() > 10 * np.nanmax(np.abs(beside))
    if place == 0:
        return bool(among_fractions or apart)
    return bool(apart and len(column) >= 10 and np.ptp(np.floor(np.log10(column + 0.5))) == 0)


def _is_a_scale(sample: Sample, place: int) -> bool:
    """Whether the first column alone rises in equal steps, as depths or times do."""
    full = sample.counts[0] == len(sample.numbers) >= 10
    if place > 0 or not full or sample.indexed or sample.family[0]:
        return False
    steps = np.diff(sample.numbers[:, :5], axis=0)
    uneven = np.abs(np.diff(steps, axis=0)) > 1e-3 * np.abs(steps[1:])
    return bool(steps[0, 0] > 0 and not uneven[:, 0].any() and uneven.any())


def _precedes_a_series(sample: Sample, place: int) -> bool:
    """Whether a full column of whole numbers stands before columns named like q1, q2 and q3."""
    series = np.flatnonzero(sample.family)
    if len(series) < 3 or not place < series[0] <= place + 3 or not sample.is_key(place):
        return False
    return bool(sample.family[series[0] :][sample.counts[series[0] :] > 0].all())


_SIGNS_OF_LABELS = _counts_the_rows, _is_a_scale, _precedes_a_series
