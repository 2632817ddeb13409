"""New rows and columns at the end of a study's table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from rankfill.api.options import whole
from rankfill.campaign.setup import Setup
from rankfill.core.errors import InputError
from rankfill.core.labels import Labels, Objects, as_objects, label_text, split_labels
from rankfill.core.observations import Observations, checked_numbers, checked_shape
from rankfill.kernels.arrays import Floats
from rankfill.sampling.cells import Cells, joined
from rankfill.sampling.planner.rules import Costs

_AXES = ("row", "column")


def grown(setup: Setup, axis: int, new: Any, costs: Any) -> Setup:
    """The study with more rows (axis 0) or columns, all of whose cells may be measured.

    `new` lists their labels, or counts them where the axis has none.
    """
    if isinstance(new, Iterator):
        new = list(new)
    for side in (0, 1) if setup.rules.symmetric else (axis,):
        setup = _along(setup, side, new, costs)
    return setup


def _along(setup: Setup, axis: int, new: Any, costs: Any) -> Setup:
    outline, rules = setup.outline, setup.rules
    count, labels = _with_labels(outline.labels, axis, new)
    sizes = list(outline.shape)
    sizes[axis] += count
    shape = checked_shape(sizes)
    outline = Observations([], [], [], shape, labels=labels)
    if rules.allowed is not None:
        rules = replace(rules, allowed=joined(rules.allowed, _new_cells(shape, axis, count)))
    priced = _with_costs(rules.costs, shape, axis, count, costs)
    return replace(setup, outline=outline, rules=replace(rules, costs=priced))


def _with_labels(labels: Labels, axis: int, new: Any) -> tuple[int, Labels]:
    name, old = _AXES[axis], (labels.rows, labels.columns)[axis]
    if old is None:
        return whole(f"the {name}s have no labels, so the count of new ones", new, 1), labels
    if isinstance(new, str | tuple) or not isinstance(new, Iterable):
        if isinstance(new, Integral):
            raise InputError(f"the study's {name}s have labels, so give a list of new labels")
        new = [new]
    titles = (labels.row_titles, labels.column_titles)[axis]
    added = _checked_labels(old, new, name, titles)
    labels = replace(labels, dialect=labels.dialect.holding(map(label_text, added)))
    if axis == 1:
        return len(added), replace(labels, columns=as_objects([*old, *added]))
    parts = dict(zip(titles, split_labels(added, len(titles)), strict=True))
    side = []
    for column in labels.side:
        cells = parts.pop(column.title or "row", [None] * len(added))
        side.append(column._replace(cells=as_objects([*column.cells, *cells])))
    return len(added), replace(labels, rows=as_objects([*old, *added]), side=tuple(side))


def _checked_labels(
    old: Objects, new: Iterable[Any], name: str, titles: tuple[str, ...]
) -> Objects:
    added, taken = [], set(map(label_text, old))
    for label in new:
        if len(titles) > 1:
            label = tuple(label.split(" / ")) if isinstance(label, str) else label
            if not isinstance(label, tuple) or len(label) != len(titles):
                raise InputError(
                    f"a {name} is labelled as {label_text(titles)}, unlike {label_text(label)!r}"
                )
        if not (text := label_text(label)).strip():
            raise InputError(f"a new {name} needs a label")
        if text in taken:
            raise InputError(f"there is already a {name} labelled {text!r}")
        taken.add(text)
        added.append(label)
    if not added:
        raise InputError(f"give the label of at least one new {name}")
    return as_objects(added)


def _new_cells(shape: tuple[int, int], axis: int, count: int) -> Cells:
    along, across = np.indices((count, shape[1 - axis]), np.int32).reshape(2, -1)
    along += shape[axis] - count
    return (across, along) if axis else (along, across)


def _with_costs(
    old: Costs | None, shape: tuple[int, int], axis: int, count: int, given: Any
) -> Costs | None:
    name = _AXES[axis]
    if old is None:
        if given is not None:
            raise InputError("the study has no costs; set those of the whole table first")
        return None
    lines: list[Any] = [old.rows, old.columns]
    if given is None and (lines[axis] is not None or old.cells is not None):
        raise InputError(f"the study has costs, so give the cost of a cell in each new {name}")
    prices = _checked_prices(0.0 if given is None else given, count, name)
    known = np.zeros(shape[axis] - count) if lines[axis] is None else lines[axis]
    if given is not None:
        lines[axis] = np.concatenate([known, prices])
    costs = replace(old, rows=lines[0], columns=lines[1])
    if np.isfinite(old.base) or old.cells is None or old.values is None:
        return costs
    # Only listed cells have a price, so the new ones are listed too.
    cells = _new_cells(shape, axis, count)
    values = np.concatenate([old.values, Costs(0.0, *lines).of(*cells)])
    return replace(old, cells=joined(old.cells, cells), values=values)


def _checked_prices(given: Any, count: int, name: str) -> Floats:
    prices = checked_numbers(given, "costs")
    if prices.shape not in ((1,), (count,)) or not (prices >= 0).all():
        raise InputError(f"costs must be one number of zero or more, or one for each new {name}")
    return np.broadcast_to(prices, count)
