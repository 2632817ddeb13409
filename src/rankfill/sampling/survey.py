"""One run of measuring: the only way from a strategy to the user's `measure`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.observations import Observations, checked_numbers
from rankfill.core.symmetry import mirrored
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.sampling.cells import Cells, OpenCells, joined
from rankfill.sampling.planner.audit import AuditedError

Measure = Callable[[Integers, Integers], Any]

BUDGET_SPENT = "budget spent"
NOTHING_LEFT = "nothing left"


@dataclass(frozen=True)
class Ending:
    """Why a strategy stopped, with figures and sentences for the summary."""

    reason: str
    details: Mapping[str, float | int | bool | str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    audited: AuditedError | None = None  # Of the default method, over the whole table.


class Measured(Observations):
    """Observations that remember the cells that failed, so that a resumed run leaves them out."""

    failed: Cells


class Survey:
    """What has been measured and what may still be. It holds every strategy to its limits.

    Of a symmetric table's pair, `measure` is asked for a cell that is among the `sides`.
    """

    def __init__(
        self,
        measure: Measure,
        known: Observations,
        cells: OpenCells,
        budget: float,
        rounds: int,
        sides: OpenCells | None = None,
    ) -> None:
        self.shape = known.shape
        self.known = known
        self.sides = sides or OpenCells.of(self.shape)
        self._failed_before = known.failed if isinstance(known, Measured) else joined()
        self.open = cells.without(known.rows, known.columns).without(*self._failed_before)
        self.budget_left = budget
        self.rounds_left = rounds
        self._measure = measure
        self._batches: list[tuple[Cells, Floats]] = []

    def measure(self, rows: Integers, columns: Integers, cost: float | None = None) -> Floats:
        """Spend one round, and `cost` or else one unit a cell. NaN marks a failed measurement."""
        if not len(rows):
            return np.empty(0)
        stays = self.sides.contains(rows, columns)
        cells = rows, columns = joined(
            (np.where(stays, rows, columns), np.where(stays, columns, rows))
        )
        cost = len(rows) if cost is None else cost
        remaining = self.open.without(rows, columns)
        if remaining.count != self.open.count - len(rows):
            raise RuntimeError("the strategy chose a cell twice, or one that is not allowed")
        if self.rounds_left < 1 or cost > self.budget_left + 1e-9 * cost:
            raise RuntimeError("the strategy went past the budget or the rounds")
        values = _checked_values(self._measure(rows.copy(), columns.copy()), len(rows))
        self._batches.append((cells, np.where(np.isinf(values), np.nan, values)))
        self.open = remaining
        self.budget_left -= cost
        self.rounds_left -= 1
        for at in np.flatnonzero(np.isinf(values))[:1]:
            raise InputError(
                f"measure gave an infinite value at row {rows[at]}, column {columns[at]}; "
                "return NaN for a measurement that failed"
            )
        return values

    def asked(self) -> tuple[Integers, Integers, Floats]:
        """The cells measured in this run, in order, with NaN for those that failed."""
        values = np.concatenate([np.empty(0), *(values for _, values in self._batches)])
        return *joined(*(cells for cells, _ in self._batches)), values

    def observations(self) -> Measured:
        """The known cells and the new ones. Of a mirrored pair, it holds the cell measured."""
        rows, columns, values = self.asked()
        known, weights = self.known, None
        times = 1 if known.counts is None else known.counts
        if known.weights is not None:
            weights = np.append((known.weights / times).repeat(times), np.ones(len(rows)))
        table = Measured(
            np.append(known.rows.repeat(times), rows),
            np.append(known.columns.repeat(times), columns),
            np.append(known.values.repeat(times), values),
            self.shape,
            weights=weights,
            labels=known.labels,
        )
        failed = np.isnan(values)
        table.form = known.form
        table.failed = joined(self._failed_before, (rows[failed], columns[failed]))
        return table

    def entries(self) -> LocalEntries:
        """The observations, with their mirror images if the table is symmetric, unweighted."""
        table = self.observations()
        return (mirrored(table) if self.open.symmetric else table).entries().with_weights(None)


def _checked_values(returned: Any, count: int) -> Floats:
    values = checked_numbers(returned, "what measure returns")
    if returned is None or values.size != count or max(values.shape) != count:
        found = "None" if returned is None else f"the shape {values.shape}"
        raise InputError(
            f"measure must return one number for each of the {count:,} cells (NaN where it "
            f"failed), but it returned {found}"
        )
    return values.astype(np.float64).reshape(count)
