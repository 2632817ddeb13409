"""New rows or columns, completed from a fit without refitting it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill.api.alignment import align
from rankfill.api.estimate import Estimate
from rankfill.api.methods import METHODS
from rankfill.api.tables import check_room
from rankfill.core.errors import InputError
from rankfill.core.observations import Observations
from rankfill.inference.diagnosis.blanks import lines
from rankfill.inference.intervals import ErrorBars
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.threads import using


@dataclass(frozen=True)
class Extension:
    """Tables in the form that the new cells came in, and a warning if cells stay blank."""

    tables: list[Any]
    warning: str | None


def extend(
    estimate: Estimate, new: Any, axis: int, labels: Any, fallback: bool, level: float | None
) -> Extension:
    """The filled new lines or, given a `level`, the low and the high ends of their intervals."""
    if axis not in (0, 1):
        raise InputError(f"axis must be 0 for new rows or 1 for new columns, not {axis!r}")
    problem = estimate.problem
    given, restore = align(problem.observations, new, axis, labels)
    check_room(given.shape, 1 if level is None else 8)
    with using(problem.threads):
        entries = LocalEntries(given.pattern, problem.scale.forward(given))
        entries = entries.T if axis else entries
        tables = _tables(estimate, entries, axis, level)
        blank = _blank_cells(estimate, entries, axis)
        if not fallback:
            tables[:, blank] = np.nan
        elif blank.any() and estimate.guess is not estimate:
            tables[:, blank] = _tables(estimate.guess, entries, axis, level)[:, blank]
    tables = problem.scale.backward(tables)
    tables, blank = (tables.transpose(0, 2, 1), blank.T) if axis else (tables, blank)
    if level is None:
        tables[0, given.rows, given.columns] = given.values
    warning = _warning(given, blank) if blank.any() and not fallback else None
    return Extension([restore(table) for table in tables], warning)


def _tables(estimate: Estimate, entries: LocalEntries, axis: int, level: float | None) -> Floats:
    model = estimate.column_model if axis else estimate.row_model
    fit = model.complete(entries, intervals=level is not None)
    if level is None:
        return (fit.left @ fit.right.T)[None]
    rows, columns = np.indices(entries.shape, np.int32).reshape(2, -1)
    return np.reshape(ErrorBars(fit, entries).interval(rows, columns, level), (2, *entries.shape))


def _blank_cells(estimate: Estimate, entries: LocalEntries, axis: int) -> Mask:
    """A new line reaches the groups in which it has an entry, or `rank` of them at a fixed rank."""
    blanks, fixed = estimate.blanks, METHODS[estimate.problem.method].fixed_rank
    groups: Integers = (blanks.groups.columns, blanks.groups.rows)[axis]
    if blanks.slack is not None:
        groups = np.where((blanks.slack.loose_columns, blanks.slack.loose_rows)[axis], -1, groups)
    counts = np.zeros((entries.shape[0], blanks.groups.total + 1), np.int32)
    np.add.at(counts, (entries.rows, groups[entries.columns]), 1)
    counts[:, -1] = 0  # The place of group -1.
    blank = (counts < (max(estimate.fit.rank, 1) if fixed else 1))[:, groups]
    blank[entries.rows, entries.columns] = False
    return blank


def _warning(given: Observations, blank: Mask) -> str:
    missing = np.ones(given.shape, bool)
    missing[given.rows, given.columns] = False
    lost = (np.flatnonzero(blank.any(axis) & (blank == missing).all(axis)) for axis in (1, 0))
    where = lines(given, *lost) or lines(given, np.flatnonzero(blank.any(axis=1)), np.empty(0, int))
    return (
        f"some cells stay blank: the entries say too little about {where}. Measure more cells "
        "there, or ask for the best guess with fallback=True"
    )
