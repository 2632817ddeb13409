"""What the planner may ask for, and what it costs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.sampling.cells import Cells

AUDIT_SHARE = 0.1


@dataclass(frozen=True)
class Costs:
    """A listed cell costs its value; any other costs `base` plus its row's and its column's.

    A cell whose cost is infinite is never asked for, so an infinite `base` leaves only the
    listed cells.
    """

    base: float = 0.0
    rows: Floats | None = None
    columns: Floats | None = None
    cells: Cells | None = None
    values: Floats | None = None

    def of(self, rows: Integers, columns: Integers) -> Floats:
        """The cost of each of these cells."""
        costs = np.full(len(rows), float(self.base))
        if self.rows is not None:
            costs += self.rows[rows]
        if self.columns is not None:
            costs += self.columns[columns]
        listed_keys, values = self._listed
        if len(listed_keys):
            keys = _keys(rows, columns)
            places = np.searchsorted(listed_keys, keys).clip(max=len(listed_keys) - 1)
            costs = np.where(listed_keys[places] == keys, values[places], costs)
        return costs

    @cached_property
    def _listed(self) -> tuple[Integers, Floats]:
        if self.cells is None or self.values is None:
            return np.empty(0, np.int64), np.empty(0)
        keys = _keys(*self.cells)
        order = np.argsort(keys, kind="stable")
        return keys[order], self.values[order]


def _keys(rows: Integers, columns: Integers) -> Integers:
    return np.asarray(rows, np.int64) << 32 | columns


@dataclass(frozen=True)
class Rules:
    """The limits on one batch. `None` sets no limit.

    `budget` is the most that the batch may cost; without `costs`, a cell costs 1. In a
    `symmetric` table a mirrored pair is one cell. With `target_rows`, only cells of those rows
    are chosen, for what they tell about those rows. `rank` is the rank, where it is known.
    """

    allowed: Cells | None = None
    forbidden: Cells | None = None
    costs: Costs | None = None
    budget: float | None = None
    symmetric: bool = False
    target_rows: Integers | None = None
    rank: int | None = None
    audit_share: float = AUDIT_SHARE
