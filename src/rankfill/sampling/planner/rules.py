"""What the planner may ask for, and what it costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask

AUDIT_SHARE = 0.1


class Cells(NamedTuple):
    """Zero-based positions, as two arrays of one length."""

    rows: Integers
    columns: Integers

    def keys(self, width: int) -> Integers:
        """One number a cell, in the order of rows and then columns."""
        return self.rows.astype(np.int64) * width + self.columns

    def at(self, which: Integers | Mask | slice) -> "Cells":
        """Some of the cells."""
        return Cells(self.rows[which], self.columns[which])

    def mirrored(self) -> "Cells":
        """The cells across the diagonal."""
        return Cells(self.columns, self.rows)

    @property
    def size(self) -> int:
        """The number of cells."""
        return len(self.rows)


def joined(*parts: Cells | None) -> Cells:
    """The cells of all the parts, in order."""
    given = [Cells(np.empty(0, np.int64), np.empty(0, np.int64))]
    given += [part for part in parts if part is not None]
    return Cells(*(np.concatenate(side) for side in zip(*given, strict=True)))


def find(sorted_keys: Integers, keys: Integers) -> tuple[Mask, Integers]:
    """Which of `keys` are among `sorted_keys`, and where."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool), np.zeros(len(keys), np.int64)
    places = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return sorted_keys[places] == keys, places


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
        keys, values = self._listed
        listed, places = find(keys, Cells(rows, columns).keys(2**31))
        costs[listed] = values[places[listed]]
        return costs

    @cached_property
    def _listed(self) -> tuple[Integers, Floats]:
        keys = joined(self.cells).keys(2**31)
        order = np.argsort(keys, kind="stable")
        return keys[order], np.empty(0) if self.values is None else self.values[order]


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
