"""A user's limits on what may be measured, checked and turned into the planner's `Rules`."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from rankfill.api.options import checked_rank, switch
from rankfill.api.weights import in_line_order
from rankfill.core.errors import InputError
from rankfill.core.inputs import as_observations, is_frame
from rankfill.core.observations import Observations, checked_numbers, checked_positions
from rankfill.kernels.arrays import Floats, Integers
from rankfill.sampling.cells import Cells, checked_cells
from rankfill.sampling.planner.rules import AUDIT_SHARE, Costs, Rules

COST_OPTIONS = ("costs", "row_costs", "column_costs")


def as_rules(
    observations: Observations,
    *,
    allowed: Any = None,
    forbidden: Any = None,
    costs: Any = None,
    row_costs: Any = None,
    column_costs: Any = None,
    budget: float | None = None,
    symmetric: bool = False,
    target_rows: Any = None,
    rank: int | None = None,
    audit_share: float = AUDIT_SHARE,
) -> Rules:
    """The rules for this table; `rankfill.suggest` describes the arguments."""
    height, width = observations.shape
    if (symmetric := switch("symmetric", symmetric)) and height != width:
        raise InputError(f"a symmetric table is square, not {height:,} by {width:,}")
    return Rules(
        None if allowed is None else as_cells(observations, allowed, "allowed"),
        None if forbidden is None else as_cells(observations, forbidden, "forbidden"),
        as_costs(observations, costs, row_costs, column_costs),
        None if budget is None else _amount("budget", budget),
        symmetric,
        None if target_rows is None else _target_rows(observations, target_rows),
        None if rank is None else checked_rank(rank, observations.shape),
        _amount("audit_share", audit_share, 1.0),
    )


def as_cells(observations: Observations, cells: Any, name: str) -> Cells:
    """Positions from a Boolean mask, a frame of Booleans, or pairs of positions or of labels."""
    if is_frame(cells) and (mask := _labelled(cells)) is not None:
        rows, columns, values = _matched(observations, mask, name)
        if not np.isin(values, (0, 1)).all():
            raise InputError(f"as a frame, {name} must hold only True and False")
        return rows[values == 1], columns[values == 1]
    if isinstance(cells, list | set) and any(_names_a_cell(cell) for cell in cells):
        if not all(isinstance(cell, tuple | list) and len(cell) == 2 for cell in cells):
            raise InputError(f"{name} must list (row, column) pairs")
        return observations.locate(*(list(side) for side in zip(*cells, strict=True)))
    return checked_cells(cells, observations.shape, name)


def _names_a_cell(cell: Any) -> bool:
    return isinstance(cell, tuple | list) and any(isinstance(part, str) for part in cell)


def _labelled(frame: Any) -> Observations | None:
    """The frame as a table, unless it is a list of positions."""
    return None if list(frame.columns) == ["row", "column"] else as_observations(frame)


def as_costs(
    observations: Observations, costs: Any = None, row_costs: Any = None, column_costs: Any = None
) -> Costs | None:
    """Costs by cell, by row and by column, which add up. A cell with no cost is not offered."""
    if costs is None and row_costs is None and column_costs is None:
        return None
    base, table = 0.0, None
    lines = [
        None if given is None else _line_costs(observations, given, axis)
        for axis, given in enumerate((row_costs, column_costs))
    ]
    if is_frame(costs) or isinstance(costs, Observations) or hasattr(costs, "tocoo"):
        table = _matched(observations, as_observations(costs), "costs")
    elif isinstance(costs, Mapping):
        if not all(isinstance(cell, tuple) for cell in costs):
            raise InputError(
                "as a dict, costs has a (row, column) pair for each key; give costs by label as "
                "row_costs or as column_costs"
            )
        cells = as_cells(observations, list(costs), "costs")
        table = *cells, checked_numbers(list(costs.values()), "costs")
    elif isinstance(costs, Real):
        base = _amount("costs", costs)
    elif costs is not None:
        array = _checked_costs("costs", costs)
        if array.shape == observations.shape:
            listed = np.nonzero(~np.isnan(array))
            table = listed[0], listed[1], array[listed]
        else:
            axis = _axis_of(array.shape, observations.shape)
            added = _line_costs(observations, costs if array.ndim == 1 else array.ravel(), axis)
            lines[axis] = added if (earlier := lines[axis]) is None else earlier + added
    by_line = Costs(base, *lines)  # type: ignore[arg-type]
    if table is None:
        return by_line
    rows, columns, values = table
    values = _checked_costs("costs", values) + by_line.of(rows, columns)
    base = np.inf if row_costs is None and column_costs is None else 0.0
    return Costs(base, lines[0], lines[1], (rows, columns), values)


def _axis_of(given: tuple[int, ...], shape: tuple[int, int]) -> int:
    """Whether costs of this shape are by row (0) or by column (1)."""
    by_row, by_column = given in ((shape[0],), (shape[0], 1)), given in ((shape[1],), (1, shape[1]))
    if by_row and by_column:
        raise InputError(
            f"{shape[0]:,} costs could be by row or by column; give them as row_costs or as "
            "column_costs"
        )
    if not (by_row or by_column):
        raise InputError(
            f"costs must have one number for each cell of the {shape[0]:,} by {shape[1]:,} table, "
            f"each row or each column, not the shape {given}"
        )
    return int(by_column)


def _line_costs(observations: Observations, given: Any, axis: int) -> Floats:
    """A cost for each row or column, from a list in order or from a mapping of labels."""
    name, size = ("row", "column")[axis], observations.shape[axis]
    given = in_line_order(observations, given, axis, f"{name}_costs")
    costs = _checked_costs(f"{name}_costs", given)
    if costs.shape != (size,):
        raise InputError(f"{name}_costs must hold {size:,} numbers, not the shape {costs.shape}")
    for at in np.flatnonzero(np.isnan(costs))[:1]:
        line = (observations.row_name, observations.column_name)[axis](at)
        raise InputError(f"{name} {line} has no cost; give every {name} one, if need be 0")
    return costs


def _checked_costs(name: str, given: Any) -> Floats:
    costs = checked_numbers(given, name).astype(np.float64)
    if (costs < 0).any():
        raise InputError(f"{name} cannot be negative, but one is {np.nanmin(costs):g}")
    return costs


def _matched(
    observations: Observations, other: Observations, name: str
) -> tuple[Integers, Integers, Floats]:
    """Another table's cells at this table's positions: by label where both have labels."""
    places = []
    for axis, (own, labels) in enumerate(
        zip(
            (observations.row_labels, observations.column_labels),
            (other.row_labels, other.column_labels),
            strict=True,
        )
    ):
        if own is not None and labels is not None:
            places.append(observations.labels.find(labels, ("row", "column")[axis]))
        elif other.shape[axis] == observations.shape[axis]:
            places.append(np.arange(other.shape[axis]))
        else:
            raise InputError(
                f"{name} is {other.shape[0]:,} by {other.shape[1]:,}, but the table is "
                f"{observations.shape[0]:,} by {observations.shape[1]:,}"
            )
    return places[0][other.rows], places[1][other.columns], other.values


def _target_rows(observations: Observations, given: Any) -> Integers:
    """Positions from positions, text labels or a Boolean mask."""
    height = observations.shape[0]
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if any(isinstance(item, str | tuple) for item in items):
        rows = observations.locate(items, [])[0]
    elif (array := np.asarray(items)).dtype == bool and array.shape == (height,):
        rows = np.flatnonzero(array)
    else:
        try:
            rows = checked_positions(array, height, "target row")
        except InputError as error:
            raise InputError(f"{error}; a number is a position, and only text is a label") from None
    if not rows.size:
        raise InputError("target_rows names no row; leave it out to plan for the whole table")
    return np.unique(rows)


def _amount(name: str, value: Any, most: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        wanted = "of zero or more" if most == np.inf else f"from 0 to {most:g}"
        raise InputError(f"{name} must be a number {wanted}, not {value!r}")
    return float(value)
