"""The cells that the rules leave open, and their prices."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.sampling.cells import Cells, OpenCells, joined
from rankfill.sampling.planner.rules import Costs, Rules

_MOST_LISTED = 1 << 22
_MOST_PRICED = 1 << 18  # On a larger grid, only the cells that are drawn get a price.


class Market:
    """The cells that may be asked for once those `closed` are left out."""

    def __init__(self, shape: tuple[int, int], rules: Rules, closed: Cells) -> None:
        self.shape, self.rules = shape, rules
        allowed, costs = rules.allowed, rules.costs
        if allowed is None and costs is not None and np.isinf(costs.base):
            allowed = joined(costs.cells or joined())
        if allowed is None and rules.target_rows is not None:
            allowed = _cells_of_rows(rules.target_rows, shape[1], len(closed[0]))
        cells = OpenCells.of(shape, allowed, symmetric=rules.symmetric)
        cells = cells.without(*joined(closed, rules.forbidden or joined()))
        if cells.listed or (costs is not None and shape[0] * shape[1] <= _MOST_PRICED):
            cells = self._narrowed(cells)
        self.open = cells

    def _narrowed(self, cells: OpenCells) -> OpenCells:
        rows, columns = joined(*cells.blocks())
        keep = np.isfinite(self.prices(rows, columns))
        if (targets := self.rules.target_rows) is not None:
            keep &= np.isin(rows, targets) | (cells.symmetric & np.isin(columns, targets))
        return replace(cells, keys=(rows * self.shape[1] + columns)[keep], listed=True)

    def prices(self, rows: Integers, columns: Integers) -> Floats:
        """What these cells cost."""
        if self.rules.costs is None:
            return np.ones(len(rows))
        return self.rules.costs.of(*self.oriented(rows, columns))

    def oriented(self, rows: Integers, columns: Integers) -> Cells:
        """Of each mirrored pair, the cell to ask for: the allowed, cheaper or targeted one."""
        if not self.rules.symmetric:
            return rows, columns
        flip = np.zeros(len(rows), bool)
        if (targets := self.rules.target_rows) is not None:
            flip = ~np.isin(rows, targets)
        if (costs := self.rules.costs) is not None:
            here, there = costs.of(rows, columns), costs.of(columns, rows)
            flip = np.where(here == there, flip, there < here)
        if self.rules.allowed is not None:
            flip = self._as_allowed.contains(columns, rows) & flip
            flip |= ~self._as_allowed.contains(rows, columns)
        return np.where(flip, columns, rows), np.where(flip, rows, columns)

    @cached_property
    def _as_allowed(self) -> OpenCells:
        return OpenCells.of(self.shape, self.rules.allowed)

    @cached_property
    def lowest_price(self) -> float:
        """The price of the cheapest open cell; infinite if there is none."""
        if (costs := self.rules.costs) is None:
            return 1.0 if self.open.count else np.inf
        cells = joined(*self.open.blocks()) if self.open.listed else self._bargains(costs)
        return float(self.prices(*cells).min(initial=np.inf))

    def _bargains(self, costs: Costs) -> Cells:
        """Open cells of a large grid, among which lies the cheapest."""
        listed = costs.cells or joined()
        # A row's cheapest open cell is among its cheapest columns, one more than it has closed.
        rows, columns = np.divmod(self.open.without(*listed).keys, self.shape[1])
        lines = np.append(rows, columns) if self.rules.symmetric else rows
        tries = (np.bincount(lines, minlength=self.shape[0]) + 1).clip(max=self.shape[1])
        order = np.argsort(np.zeros(self.shape[1]) if costs.columns is None else costs.columns)
        rows = np.repeat(np.arange(self.shape[0]), tries)
        rows, columns = joined(listed, (rows, order[places_within(rows)]))
        if self.rules.symmetric:
            rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
        return chosen((rows, columns), self.open.contains(rows, columns))


def chosen(cells: Cells, which: Integers | Mask | slice) -> Cells:
    """Some of the cells."""
    return cells[0][which], cells[1][which]


def places_within(lines: Integers) -> Integers:
    """For each item, how many earlier items lie in the same line."""
    order = np.argsort(lines, kind="stable")
    positions = np.arange(len(lines))
    starts = np.where(np.diff(lines[order], prepend=-1) > 0, positions, 0)
    places = np.empty(len(lines), np.int64)
    places[order] = positions - np.maximum.accumulate(starts)
    return places


def _cells_of_rows(rows: Integers, width: int, closed: int) -> Cells:
    """The cells of these rows; if they are too many, a run of columns in each."""
    each = min(width, max(_MOST_LISTED, 2 * closed) // max(len(rows), 1) + 1)
    starts = np.random.default_rng(closed).integers(width, size=(len(rows), 1))
    return np.repeat(rows, each), ((starts + np.arange(each)) % width).ravel()
