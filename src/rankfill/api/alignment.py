"""New rows or columns in any form, lined up with a fitted table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.inputs import as_observations, from_dense, is_frame
from rankfill.core.labels import Labels, as_objects, label_text
from rankfill.core.observations import Form, Observations, checked_numbers
from rankfill.kernels.arrays import Floats, Integers


def align(fitted: Observations, new: Any, axis: int, labels: Any) -> tuple[Observations, Form]:
    """The new cells in the fitted table's order, and the way back to the form they came in.

    With `axis=0` they are rows, matched on the fitted columns: by label if both sides have labels.
    """
    across = 1 - axis
    if is_frame(new) and fitted.labels.long and labels is None:
        new = _as_long(fitted.labels, new)
    if is_frame(new) and labels is None:
        labels = _label_columns(fitted, new, axis)
    single = isinstance(new, Mapping) or (not is_frame(new) and _dimensions(new) == 1)
    titles = {column.title for column in fitted.labels.label_columns}
    given = _one_line(new, axis, titles) if single else as_observations(new, labels=labels)
    if given.weights is not None:
        raise InputError("extend takes no weights; pass the new cells without them")
    ours, size = (fitted.row_labels, fitted.column_labels)[across], fitted.shape[across]
    places = _places(fitted, given, across)
    cells, shape = [given.rows, given.columns], list(given.shape)
    cells[across], shape[across] = places[cells[across]], size
    named = given.labels
    if ours is not None:
        named = replace(named, columns=ours) if across else _with_rows(named, fitted.labels)
    table = Observations(cells[0], cells[1], given.values, (shape[0], shape[1]), labels=named)

    def restore(dense: Floats) -> Any:
        whole = len(places) == size
        dense = dense.take(places, across) if whole else dense
        if single:
            return _like_line(new, dense.ravel(), given.labels if whole else named, axis)
        return given.restore(dense) if whole else table.restore(dense)

    return table, restore


def _dimensions(new: Any) -> int:
    if isinstance(new, list | tuple):
        return checked_numbers(new, "the new cells").ndim
    return len(getattr(new, "shape", ()))


def _label_columns(fitted: Observations, frame: Any, axis: int) -> list[Any] | None:
    """A few new lines are too little to guess a layout from, so the fitted table's is used."""
    from rankfill.core.frames import Frame

    view, titles = Frame(frame), {column.title for column in fitted.labels.label_columns}
    known = () if axis or fitted.column_labels is None else fitted.column_labels
    values = set(map(label_text, known))
    words = np.count_nonzero(view.sample().words, axis=0).tolist()
    return [
        name
        for name, title, wordy in zip(view.names, view.titles, words, strict=True)
        if title not in values and (title in titles or wordy)
    ]


def _as_long(labels: Labels, frame: Any) -> Any:
    """A frame with the columns that the fitted long table had is long too."""
    roles = list(labels.row_titles), list(labels.column_titles), labels.value_title
    if {*roles[0], *roles[1], roles[2]} <= set(frame.columns):
        return Observations.from_long(frame, *roles)
    return frame


def _one_line(new: Any, axis: int, label_titles: set[str]) -> Observations:
    """A line taken from a frame brings its label columns along, which are no values."""
    names = None
    if hasattr(new, "keys"):
        cells = [(key, value) for key, value in new.items() if key not in label_titles]
        names, new = as_objects(key for key, _ in cells), [value for _, value in cells]
    values = checked_numbers(new, "the new cells")
    if axis:
        return from_dense(values[:, None], Labels(rows=names))
    return from_dense(values[None], Labels(columns=names))


def _like_line(new: Any, values: Floats, labels: Labels, axis: int) -> Any:
    if not hasattr(new, "keys"):
        return values
    names = labels.rows if axis else labels.columns
    cells = dict(zip(() if names is None else names, values.tolist(), strict=True))
    texts = set(map(label_text, cells))
    cells = {key: value for key, value in new.items() if label_text(key) not in texts} | cells
    return cells if isinstance(new, Mapping) else type(new)(cells, name=new.name)


def _with_rows(labels: Labels, fitted: Labels) -> Labels:
    return replace(labels, rows=fitted.rows, row_titles=fitted.row_titles, side=fitted.side)


def _places(fitted: Observations, given: Observations, axis: int) -> Integers:
    """The fitted position of each given line along the shared axis."""
    name, size = ("row", "column")[axis], fitted.shape[axis]
    ours, theirs = ((table.row_labels, table.column_labels)[axis] for table in (fitted, given))
    if ours is not None and theirs is not None:
        our_texts, texts = list(map(label_text, ours)), list(map(label_text, theirs))
        if our_texts != texts:
            places = Labels(as_objects(our_texts), as_objects(our_texts)).find(texts, name)
            for twice in np.flatnonzero(np.bincount(places) > 1)[:1]:
                raise InputError(f"the {name} {our_texts[twice]} is given twice; keep one")
            return places
    if given.shape[axis] != size:
        raise InputError(
            f"the fitted table has {size:,} {name}s and the new cells have {given.shape[axis]:,}; "
            f"give every {name}, with NaN where it is not known"
        )
    return np.arange(size)
