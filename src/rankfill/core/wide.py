"""Wide data frames as Observations, and back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rankfill.core.errors import InputError
from rankfill.core.frames import Frame
from rankfill.core.inputs import from_dense
from rankfill.core.labels import LabelColumn, Labels, as_objects, label_text, wide_labels
from rankfill.core.layout import find_columns, find_labels, find_long
from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats


def from_wide(data: Any, labels: Any) -> Observations:
    """The cells of a frame with one line a row. `labels` names its label columns."""
    frame = Frame(data)
    places = _label_places(frame) if labels is None else find_columns(labels, frame.names, "labels")
    table, described = wide_table(frame, places)
    form = frame.form(sorted(set(range(len(frame.names))) - set(places)))
    return from_dense(table, described).presented(form, ())


def wide_table(frame: Frame, label_places: Sequence[int]) -> tuple[Floats, Labels]:
    """The numbers in all the columns but the label columns, and their labels."""
    places = sorted(set(range(len(frame.names))) - set(label_places))
    if not places:
        raise InputError("the table has no column of numbers")
    for place in (k for k in label_places if frame.types[k].is_nested()):
        raise InputError(f"the column {frame.titles[place]} holds lists or records; leave it out")
    side = [LabelColumn(k, frame.titles[k], frame.cells(k)) for k in sorted(set(label_places))]
    labels = wide_labels(side, as_objects(frame.names[k] for k in places))
    if frame.index is not None and (frame.indexed or not side):
        titles = tuple(label_text(name) or "row" for name in frame.index.names)
        labels = Labels(as_objects(frame.index.tolist()), labels.columns, titles)
    return frame.numbers(places, labels.rows), replace(labels, kind=frame.kind)


def _label_places(frame: Frame) -> list[int]:
    sample, names = frame.sample(), frame.names
    found = find_labels(sample)
    if (long := find_long(sample)) is not None:
        row, column, value = (repr(names[k]) for k in long[:3])
        wide = [names[k] for k in sorted({*found.text, *found.ids, long.row, long.column})]
        raise InputError(
            f"the frame looks long, with one line for each {row} and {column}; if so, pass "
            f"Observations.from_long(frame, {row}, {column}, {value}); if it is wide, name its "
            f"label columns, as in labels={wide!r}, or labels=[] for none"
        )
    if numeric := found.ids + found.doubtful:
        with_ids, without = ([names[k] for k in sorted(found.text + x)] for x in (numeric, []))
        raise InputError(
            f"the column {names[numeric[0]]!r} looks like ids rather than values; pass "
            f"labels={with_ids!r} if it is, or labels={without!r} to complete it as data"
        )
    return found.text
