"""Wide data frames as Observations, and back."""

from collections.abc import Sequence
from typing import Any

from rankfill.core.errors import InputError
from rankfill.core.frames import Frame
from rankfill.core.inputs import from_dense
from rankfill.core.labels import LabelColumn, Labels, as_objects, label_text, wide_labels
from rankfill.core.layout import find_columns, find_labels, find_long
from rankfill.core.observations import Observations


def from_wide(data: Any, labels: Any) -> Observations:
    """The cells of a frame with one line a row. `labels` names its label columns."""
    frame = Frame(data)
    places = _label_places(frame) if labels is None else find_columns(labels, frame.names, "labels")
    return wide_observations(frame, places)


def wide_observations(frame: Frame, label_places: Sequence[int]) -> Observations:
    """The cells of all the columns but the label columns."""
    places = sorted(set(range(len(frame.names))) - set(label_places))
    if not places:
        raise InputError("the table has no column of numbers")
    side = [LabelColumn(k, frame.titles[k], frame.cells(k)) for k in sorted(set(label_places))]
    labels = wide_labels(side, as_objects(frame.names[k] for k in places))
    if frame.index is not None and (frame.indexed or not side):
        titles = tuple(label_text(name) or "row" for name in frame.index.names)
        labels = Labels(as_objects(frame.index), labels.columns, titles)
    table = frame.numbers(places, labels.rows)
    return from_dense(table, labels).presented(frame.form(places), ())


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
