"""A long table's column of labels as positions along an axis."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.labels import Objects, as_objects
from rankfill.kernels.arrays import Integers
from rankfill.kernels.labels import Numbering
from rankfill.kernels.threads import run_ranges

_CHUNK = 1 << 16


class Axis(NamedTuple):
    """Each line's position along one axis, and each position's label."""

    positions: Integers
    labels: Objects
    titles: tuple[str, ...]
    notes: tuple[str, ...] = ()


def series_axis(
    series: nw.Series[Any], title: str, line: Callable[[int], str] = "line {}".format
) -> Axis:
    """The axis whose labels a column holds. `line` names a line, counted from zero."""
    blank = series.is_null() | series.is_nan() if series.dtype.is_float() else series.is_null()
    for at in blank.arg_true().head(1).to_list() if blank.any() else ():
        raise InputError(f"{line(at)} has no {title}; give it one, or remove the line")
    if series.dtype.is_nested():
        raise InputError(f"the column {title} holds {series.dtype} values, which cannot be labels")
    if series.dtype.is_integer():
        return integer_axis(series.to_numpy(), title)
    if series.implementation.is_pandas_like():
        codes, distinct = series.to_native().factorize()
        return ordered_axis(codes.astype(np.int32), as_objects(distinct.tolist()), title)
    native = series.to_polars()
    codes, firsts = _by_appearance(len(native), lambda part: label_keys(native[part]))
    return ordered_axis(codes, as_objects(native.gather(firsts).to_list()), title)


def label_keys(labels: Any) -> Any:
    """Stand-ins for a Polars series or expression, ten times as quick to number as categories.

    Among a million labels, two share a 64-bit hash in one table of thirty million.
    """
    return labels.hash()


def ordered_axis(codes: Integers, labels: Objects, title: str) -> Axis:
    """Labels stay in order of appearance unless they are whole numbers. `codes` are used up."""
    kinds = set(map(type, labels))
    if kinds == {str} or (kinds == {float} and all(label.is_integer() for label in labels)):
        with suppress(ValueError, OverflowError):
            order = labels.astype(np.int64).argsort(kind="stable")
            if (np.diff(order) < 0).any():
                renumber(order.argsort(), codes, codes)
                labels = as_objects(labels[order])
    return Axis(codes, labels, (title,))


def integer_axis(ids: Integers, title: str) -> Axis:
    """The axis of the distinct ids, in ascending order."""
    if ids.min() < 0 or (top := int(ids.max())) > len(ids) + _CHUNK:
        codes, firsts = _by_appearance(len(ids), lambda part: ids[part].astype(np.int64))
        order = ids[firsts].argsort()
        return Axis(
            renumber(order.argsort(), codes, codes), as_objects(ids[firsts[order]]), (title,)
        )
    seen = np.zeros(top + 1, bool)
    for start in range(0, len(ids), _CHUNK):
        seen[ids[start : start + _CHUNK].astype(np.intp, copy=False)] = True
    distinct = np.flatnonzero(seen)
    if len(distinct) <= top:
        ids = renumber(np.cumsum(seen, dtype=np.int32) - 1, ids, np.empty(len(ids), np.int32))
    return Axis(ids.astype(np.int32, copy=False), as_objects(distinct), (title,))


def joined_axis(parts: Sequence[Axis]) -> Axis:
    """The axis whose labels are the combinations of several columns' labels."""
    if len(parts) == 1:
        return parts[0]
    positions = parts[0].positions
    for part in parts[1:]:
        pairs = positions * np.int64(len(part.labels)) + part.positions
        positions, firsts = _by_appearance(len(pairs), pairs.__getitem__)
    labels = zip(*(part.labels[part.positions[firsts]] for part in parts), strict=True)
    return Axis(positions, as_objects(labels), tuple(part.titles[0] for part in parts))


def renumber(table: Integers, codes: Integers, result: Integers) -> Integers:
    """Put `table[codes]` in `result`, which may be `codes` itself."""
    table = table.astype(np.int32, copy=False)

    def task(first: int, last: int) -> None:
        for start in range(first, last, _CHUNK):  # NumPy widens every index to 64 bits first.
            part = slice(start, min(start + _CHUNK, last))
            table.take(codes[part].astype(np.intp), out=result[part], mode="clip")

    run_ranges(task, len(codes), 2)
    return result


def _by_appearance(count: int, keys: Callable[[slice], Any]) -> tuple[Integers, Integers]:
    """Number 64-bit keys in order of first appearance, and give the line of each appearance."""
    numbering, codes = Numbering(), np.empty(count, np.int32)
    parts = (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK))
    firsts = [part.start + numbering.number(np.asarray(keys(part)), codes[part]) for part in parts]
    return codes, np.concatenate(firsts)
