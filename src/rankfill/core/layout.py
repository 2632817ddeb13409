"""Telling wide tables from long ones, and labels from values. Frames and files share the rules."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rankfill.core import titles
from rankfill.core.errors import InputError
from rankfill.core.sample import SAMPLE_LINES, Sample

_MOST_KEYS = 30  # Among how many columns of labels a long table's two keys are sought.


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
    varied = [k for k in firm[:_MOST_KEYS] if len(firm) < 3 or len(set(sample.texts(k))) > 1]
    candidates = sorted(varied, key=lambda k: not titles.is_axis(names[k]))[:6] + loose
    pair, distinct = _crossing_pair(sample, candidates)
    rest = [k for k in range(first, len(names)) if k not in firm and k != weight]
    if pair is None:
        # Keys need not cross in a tiny table, nor in the first lines of a huge one.
        huge = len(names) == 3 and height >= 1000 and (sample.counts[rest] == height).all()
        named = len(rest) == 1 and not sample.family[rest[0]]
        candidates = list(dict.fromkeys(candidates + firm))
        if len(candidates) < 2 or not (forced or huge or named):
            return None
        pair = candidates[0], candidates[1]
    row, column = sorted(pair, key=lambda k: (titles.axis_order(names[k]), k))
    if not (rest := [k for k in rest if k not in pair]):
        return None
    named_values = [k for k in rest if titles.is_value(names[k])]
    long = Long(row, column, (named_values or rest)[0], True)
    firm_keys = (row in firm) + (column in firm)
    axes = titles.is_axis(names[row]) and titles.is_axis(names[column])
    plain = axes or titles.is_the_value(names[long.value])
    gappy = np.count_nonzero(sample.counts[rest] < height)
    seldom_repeated = not distinct or distinct >= 0.9 * height
    if forced or (len(rest) == 1 and (plain or (firm_keys == 2 and distinct))):
        return long
    if len(rest) == 1:
        # Read as wide, a table without a blank would have nothing to fill.
        hinted = bool(named_values) or (not gappy and height >= 20)
        sure = hinted and _keys_name_cells(sample, row, column, distinct)
        return long._replace(sure=sure) if sure or seldom_repeated or firm_keys else None
    if sample.family[rest].all() or (gappy >= 2 and firm_keys and not axes):
        return None
    if firm_keys == 2 and len(named_values) == 1 and plain:
        return long
    likely = firm_keys == 2 or (seldom_repeated and height >= 20)
    return long._replace(sure=False) if likely and (len(rest) <= 3 or named_values) else None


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
    cells = {k: sample.texts(k) for k in places} if len(places) > 1 else {}
    for first, second in combinations(places, 2):
        distinct = len(set(zip(cells[first], cells[second], strict=True)))
        if distinct > max(len(set(cells[first])), len(set(cells[second]))):
            return (first, second), distinct
    return None, 0


def _keys_name_cells(sample: Sample, row: int, column: int, distinct: int) -> bool:
    """Whether two columns are more like a row and a column than like an age and a height."""
    rows, columns = map(sample.texts, (row, column))
    pairs, names = (
        Counter(zip(rows, columns, strict=True)),
        (sample.names[row], sample.names[column]),
    )
    untold = max(map(len, names)) < 2 or len(rows) > 0.9 * SAMPLE_LINES
    if untold and len(pairs) >= 0.9 * len(rows):
        return True
    if not distinct:
        return False
    if any(map(titles.is_axis, names)) or min(pairs.values()) == max(pairs.values()) > 1:
        return True
    # With a line for each cell, pairs repeat far less often than they would by chance.
    shuffles = (np.random.default_rng(seed).permutation(columns).tolist() for seed in range(5))
    by_chance = np.mean([len(set(zip(rows, other, strict=True))) for other in shuffles])
    return bool(distinct - by_chance > 2 * np.sqrt(len(rows) - by_chance))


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
    """Whether the first column alone is in order or rises in equal steps, as doses or times do."""
    full = sample.counts[0] == len(sample.numbers) >= 8
    if place > 0 or not full or sample.indexed or sample.family[0]:
        return False
    first = sample.numbers[:, :5]
    steps = np.diff(first, axis=0)
    uneven = np.abs(np.diff(steps, axis=0)) > 1e-3 * np.abs(steps[1:])
    falls, rises = first < np.fmax.accumulate(first), first > np.fmin.accumulate(first)
    wavering = np.array(falls.any(axis=0) & rises.any(axis=0))
    ordered = steps[:, 0].all() and not wavering[0] and 2 * wavering.sum() >= len(wavering)
    return bool(ordered or (steps[0, 0] > 0 and not uneven[:, 0].any() and uneven.any()))


def _has_its_own_unit(sample: Sample, place: int) -> bool:
    """Whether the first column is like 5%, 10% and 20%, beside a column of bare numbers."""
    if place > 0 or sample.counts[0] < len(sample.numbers) or len(sample.names) < 2:
        return False
    first, second = ("".join(sample.texts(k)) for k in (0, 1))
    return "%" in first and "%" not in second


def _numbers_within_groups(sample: Sample, place: int) -> bool:
    """Whether a column such as replicate takes turns through a few numbers after the labels."""
    if place - 1 not in sample.text or not sample.is_key(place) or sample.family[place]:
        return False
    column = sample.numbers[:, place]
    turn = len(np.unique(column))
    return turn > 1 and len(column) >= max(2 * turn, 6) and (column[turn:] == column[:-turn]).all()


def _precedes_a_series(sample: Sample, place: int) -> bool:
    """Whether a full column of whole numbers stands before columns named like q1, q2 and q3."""
    series = np.flatnonzero(sample.family)
    if len(series) < 3 or not place < series[0] <= place + 3 or not sample.is_key(place):
        return False
    return bool(sample.family[series[0] :][sample.counts[series[0] :] > 0].all())


_SIGNS_OF_LABELS = (
    _counts_the_rows,
    _is_a_scale,
    _has_its_own_unit,
    _numbers_within_groups,
    _precedes_a_series,
)
