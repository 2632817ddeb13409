"""New rows or columns in any form, lined up with a fitted table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.inputs import as_observations, from_dense, is_frame
from rankfill.core.labels import Labels, Objects, as_objects, label_text
from rankfill.core.observations import Form, Observations, checked_numbers
from rankfill.kernels.arrays import Floats, Integers


def align(fitted: Observations, new: Any, axis: int, labels: Any) -> tuple[Observations, Form]:
    """The new cells in the fitted table's order, and the way back to the form they came in.

    With `axis=0` they are rows, matched on the fitted columns: by label if both sides have labels.
    """
    across = 1 - axis
    if is_frame(new) and labels is None:
        labels = _label_columns(fitted, new, axis)
    single = isinstance(new, Mapping) or (not is_frame(new) and _dimensions(new) == 1)
    given = _one_line(new, axis) if single else as_observations(new, labels=labels)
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
            return _like_line(new, dense.ravel(), None if whole else ours)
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


def _one_line(new: Any, axis: int) -> Observations:
    keyed = hasattr(new, "keys")
    values = checked_numbers(list(new.values()) if isinstance(new, Mapping) else new, "values")
    names = as_objects(new.keys()) if keyed else None
    if axis:
        return from_dense(values[:, None], Labels(rows=names))
    return from_dense(values[None], Labels(columns=names))


def _like_line(new: Any, values: Floats, names: Objects | None) -> Any:
    if isinstance(new, Mapping):
        return dict(zip(new if names is None else names, values.tolist(), strict=True))
    if hasattr(new, "keys"):
        return type(new)(values, index=new.index if names is None else list(names), name=new.name)
    return values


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
