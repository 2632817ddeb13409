"""A user's arguments to a campaign, checked before anything is stored."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankfill.api.options import between, check_options
from rankfill.api.rules import COST_OPTIONS, as_rules
from rankfill.campaign.ledger import State
from rankfill.campaign.setup import Setup, new_tag
from rankfill.campaign.telling import Result
from rankfill.core.errors import InputError
from rankfill.core.observations import Observations, checked_numbers, checked_positions
from rankfill.core.symmetry import paired
from rankfill.sampling.cells import Cells

MAX_CELLS = 10_000_000  # Of the first table: over a gigabyte on disk.
_LIMITS = ("allowed", "forbidden", *COST_OPTIONS, "budget", "audit_share")
_FITTING = ("rank", "bounds", "transform", "symmetric", "seed", "tolerance", "threads")


def new_setup(
    table: Observations, *, method: str = "auto", target_error: float | None = None, **given: Any
) -> tuple[Setup, Observations]:
    """A new study's settings, and the cells that it starts from."""
    for name in given.keys() - {*_LIMITS, *_FITTING}:
        known = ", ".join(sorted((*_LIMITS, *_FITTING, "labels", "method", "target_error")))
        raise InputError(f"a campaign has no option {name}; its options are {known}")
    if len(table) > MAX_CELLS:
        raise InputError(
            f"{len(table):,} cells are past a campaign's limit of {MAX_CELLS:,}; use suggest, "
            "which keeps no history"
        )
    if table.weights is not None:
        raise InputError("a campaign keeps no weights; give the table without them")
    if given.get("symmetric"):
        table = paired(table)
    options = {"method": method, "seed": 0, "symmetric": False}
    options |= check_options(table.shape, method, **{name: given.get(name) for name in _FITTING})
    limits = {name: given[name] for name in _LIMITS if given.get(name) is not None}
    rules = as_rules(table, symmetric=bool(options["symmetric"]), **limits)
    if target_error is not None:
        target_error = between("target_error", target_error, 0)
    setup = Setup(new_tag(), table, rules, options, target_error)
    setup.scale(table).forward(table)
    return setup.with_budget(rules.budget), _folded(setup, table) if rules.symmetric else table


def _folded(setup: Setup, table: Observations) -> Observations:
    """A symmetric table's cells above the diagonal. A value given on both sides counts once."""
    fields = (*setup.oriented(table.rows, table.columns), table.values)
    kept = np.unique(np.column_stack(fields), axis=0, return_index=True)[1]
    kept = kept if table.counts is None else kept.repeat(table.counts[kept])
    return table.with_cells(*(field[kept] for field in fields))


def checked_cells(shape: tuple[int, int], rows: ArrayLike, columns: ArrayLike) -> Cells:
    """Flat positions in the study's table. Rows and columns broadcast against each other."""
    height, width = shape
    down = checked_positions(rows, height, "row")
    across = checked_positions(columns, width, "column")
    if down.ndim == across.ndim == 1 and len(down) != len(across):
        raise InputError(f"there are {len(down)} rows and {len(across)} columns; give one a cell")
    try:
        down, across = np.broadcast_arrays(down, across)
    except ValueError:
        raise InputError(
            f"rows of shape {down.shape} and columns of shape {across.shape} do not pair up"
        ) from None
    return down.ravel(), across.ravel()


def checked_results(
    setup: Setup, rows: ArrayLike, columns: ArrayLike, values: ArrayLike
) -> list[Result]:
    """One result a cell, in which NaN is a failure."""
    down, across = setup.oriented(*checked_cells(setup.outline.shape, rows, columns))
    numbers = checked_numbers(values, "values").ravel()
    if len(numbers) != len(down):
        raise InputError(f"there are {len(numbers)} values for {len(down)} cells; give one a cell")
    return [
        Result(f"item {place}", row, column, State.FAILED)
        if math.isnan(value)
        else Result(f"item {place}", row, column, State.MEASURED, value)
        for place, (row, column, value) in enumerate(
            zip(down.tolist(), across.tolist(), numbers.tolist(), strict=True)
        )
    ]
