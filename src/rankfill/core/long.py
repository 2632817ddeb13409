"""Long tables, with one line a cell, as Observations."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from rankfill.core.errors import InputError
from rankfill.core.frames import Frame
from rankfill.core.labels import Labels, Objects, as_objects
from rankfill.core.layout import find_columns
from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats, Integers

_CHUNK = 1 << 16
_WHOLE = re.compile(r"-?[0-9]{1,18}")


class Axis(NamedTuple):
    """Each line's position along one axis, and each position's label."""

    positions: Integers
    labels: Objects
    titles: tuple[str, ...]


def from_long(
    data: Any, row: Any, column: Any, value: Any, weight: Any, average_repeats: bool
) -> Observations:
    """See `Observations.from_long`."""
    frame = Frame(data)
    wanted = {"row": row, "column": column, "value": value, "weight": weight}
    roles = [[] if x is None else find_columns(x, frame.names, key) for key, x in wanted.items()]
    unused = check_roles(roles, len(frame.names))
    rows, columns = (
        joined_axis([series_axis(frame.series(k), frame.titles[k]) for k in places])
        for places in roles[:2]
    )
    values, weights = (frame.numbers(places)[:, 0] if places else None for places in roles[2:])
    assert values is not None
    others = (
        [] if average_repeats else [(frame.titles[k], partial(frame.series, k)) for k in unused]
    )
    like = Labels(value_title=frame.titles[roles[2][0]], kind=frame.kind)
    return long_observations(rows, columns, values, weights, like, others)


def check_roles(roles: Sequence[Sequence[int]], width: int) -> list[int]:
    """Check the columns chosen as row, column, value and weight, and give the unused ones."""
    used = [place for places in roles for place in places]
    if not roles[0] or not roles[1] or len(roles[2]) != 1 or len(roles[3]) > 1:
        raise InputError("a long table needs a row, a column and one column of values")
    if len(set(used)) < len(used):
        raise InputError("the row, column, value and weight must be different columns")
    return [place for place in range(width) if place not in used]


def long_observations(
    rows: Axis,
    columns: Axis,
    values: Floats,
    weights: Floats | None,
    like: Labels,
    unused: Iterable[tuple[str, Callable[[], nw.Series[Any]]]],
) -> Observations:
    """The table of these lines. Repeats of a cell must agree in each `unused` column."""
    labels = replace(like, rows=rows.labels, columns=columns.labels, long=True)
    labels = replace(labels, row_titles=rows.titles, column_titles=columns.titles)
    shape = len(rows.labels), len(columns.labels)
    found = Observations(
        rows.positions, columns.positions, values, shape, weights=weights, labels=labels
    )
    if found.counts is None or not (unused := list(unused)):
        return found
    cells = rows.positions.astype(np.int64) * shape[1] + columns.positions
    repeated = (found.rows.astype(np.int64) * shape[1] + found.columns)[found.counts > 1]
    lines = np.flatnonzero(np.isin(cells, repeated) & ~np.isnan(values))
    lines = lines[cells[lines].argsort(kind="stable")]
    for title, fetch in unused:
        notes = as_objects(map(str, fetch()[lines].to_list()))
        for at in np.flatnonzero((np.diff(cells[lines]) == 0) & (notes[1:] != notes[:-1]))[:1]:
            raise InputError(
                f"the cell at {found.cell_name(*divmod(cells[lines[at]], shape[1]))} is given "
                f"more than once, with {title} {notes[at]} and {notes[at + 1]}; keep one "
                f"{title}, add {title!r} to the row or the column, or average the repeats with "
                "--average-repeats (average_repeats=True)"
            )
    return found


def series_axis(
    series: nw.Series[Any], title: str, line: Callable[[int], str] = "line {}".format
) -> Axis:
    """The axis whose labels a column holds. `line` names a line, counted from zero."""
    blank = series.is_null() | series.is_nan() if series.dtype.is_float() else series.is_null()
    for at in blank.arg_true().head(1).to_list() if blank.any() else ():
        raise InputError(f"{line(at)} has no {title}; give it one, or remove the line")
    if series.dtype.is_integer():
        return integer_axis(series.to_numpy(), title)
    native = series.to_native()
    if series.implementation.is_pandas_like():
        codes, distinct = native.factorize()
        labels = as_objects(distinct.tolist())
    elif series.implementation.is_polars() and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        coded = series.cast(nw.Categorical).to_native() if series.dtype == nw.String else native
        codes, firsts = _by_appearance(coded.to_physical().to_numpy())
        labels = as_objects(native.gather(firsts).to_list())
    else:
        labels = as_objects(series.unique(maintain_order=True).to_list())
        codes = series.replace_strict(list(labels), range(len(labels))).to_numpy()
    codes = codes.astype(np.int32, copy=False)
    if all(_is_whole(label) for label in labels):
        order = np.argsort([int(label) for label in labels], kind="stable")
        codes, labels = _mapped(order.argsort().astype(np.int32), codes), as_objects(labels[order])
    return Axis(codes, labels, (title,))


def integer_axis(ids: Integers, title: str) -> Axis:
    """The axis of the distinct ids, in ascending order."""
    if ids.min() < 0 or (top := int(ids.max())) > 4 * len(ids) + _CHUNK:
        distinct, positions = np.unique(ids, return_inverse=True)
        return Axis(positions.astype(np.int32), as_objects(distinct), (title,))
    seen = np.zeros(top + 1, bool)
    for start in range(0, len(ids), _CHUNK):
        seen[ids[start : start + _CHUNK].astype(np.intp, copy=False)] = True
    distinct = np.flatnonzero(seen)
    if len(distinct) <= top:
        ids = _mapped(np.cumsum(seen, dtype=np.int32) - np.int32(1), ids)
    return Axis(ids.astype(np.int32, copy=False), as_objects(distinct), (title,))


def joined_axis(parts: Sequence[Axis]) -> Axis:
    """The axis whose labels are the combinations of several columns' labels."""
    if len(parts) == 1:
        return parts[0]
    codes = np.zeros(len(parts[0].positions), np.int64)
    for part in parts:
        codes = np.unique(codes * len(part.labels) + part.positions, return_inverse=True)[1]
    positions, firsts = _by_appearance(codes)
    labels = zip(*(part.labels[part.positions[firsts]] for part in parts), strict=True)
    return Axis(positions, as_objects(labels), tuple(part.titles[0] for part in parts))


def _is_whole(label: Any) -> bool:
    if isinstance(label, str):
        return _WHOLE.fullmatch(label) is not None
    return isinstance(label, float) and label.is_integer()


def _by_appearance(codes: Integers) -> tuple[Integers, Integers]:
    """Renumber small codes in order of first appearance, and give the line of each appearance."""
    table = np.full(int(codes.max()) + 1, -1, np.int32)
    positions, firsts, count = np.empty(len(codes), np.int32), [], 0
    for start in range(0, len(codes), _CHUNK):
        chunk, found = codes[start : start + _CHUNK], positions[start : start + _CHUNK]
        table.take(chunk, out=found, mode="clip")
        if len(fresh := np.flatnonzero(found < 0)):
            new = np.sort(fresh[np.unique(chunk[fresh], return_index=True)[1]])
            table[chunk[new]] = np.arange(count, count + len(new))
            found[fresh], count = table[chunk[fresh]], count + len(new)
            firsts.append(start + new)
    return positions, np.concatenate(firsts)


def _mapped(table: NDArray[np.int32], codes: Integers) -> Integers:
    # In pieces, because NumPy widens every index to 64 bits first.
    result = np.empty(len(codes), np.int32)
    for start in range(0, len(codes), _CHUNK):
        chunk = codes[start : start + _CHUNK].astype(np.intp, copy=False)
        table.take(chunk, out=result[start : start + _CHUNK], mode="clip")
    return result
