"""A batch in the making: the one place where cells are taken and paid for."""

from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.sampling.cells import Cells, OpenCells, joined
from rankfill.sampling.draws import draw_weighted
from rankfill.sampling.planner.market import Market, chosen
from rankfill.sampling.planner.rules import Rules
from rankfill.sampling.weights import Weights, product

_CHANCE = 1e-3  # A run of failures that is less likely than this is no bad luck.


class Reason(StrEnum):
    """Why a cell is in the batch."""

    JOIN = "to join the table together"
    BALANCE = "to even out the rows and columns"
    TEACH = "for what they teach"
    AUDIT = "drawn at random"


def spendable(budget: float | None) -> float:
    """The budget with room for rounding, so that 0.3 pays for three cells at 0.1."""
    return np.inf if budget is None else budget * (1 + 1e-12)


class Batch:
    """The cells taken so far. `counts` holds the rows' and the columns' cells, however asked for.

    In a symmetric table `entries` holds both cells of each pair, and so do the counts.
    """

    def __init__(
        self, entries: LocalEntries, rules: Rules, pending: Cells, generator: np.random.Generator
    ) -> None:
        self.entries, self.rules, self.generator = entries, rules, generator
        self.shape = entries.shape
        self.market = Market(self.shape, rules, joined((entries.rows, entries.columns), pending))
        self.money = spendable(rules.budget)
        self.counts = entries.row_counts.copy(), entries.column_counts.copy()
        self.live = [np.ones(size, bool) for size in self.shape]
        self.size = 0
        self.parts: list[tuple[Cells, Reason]] = []
        self._pending = pending
        self._open, self._closed_parts = self.market.open, 0
        self._count(pending)

    @property
    def open(self) -> OpenCells:
        """The cells that may still be taken, whatever they cost."""
        if fresh := self.parts[self._closed_parts :]:
            self._open = self._open.without(*joined(*(cells for cells, _ in fresh)))
            self._closed_parts = len(self.parts)
        return self._open

    def write_off(self, failed: Cells) -> None:
        """Offer no candidates in lines that fail far more often than the table does."""
        failed, entries = self.mirrored(failed), self.entries
        rate = (len(failed[0]) + 1) / (len(failed[0]) + entries.count + 2)
        for axis, successes in enumerate((entries.row_counts, entries.column_counts)):
            failures = np.bincount(failed[axis], minlength=self.shape[axis])
            live = failures < 3 * successes.clip(min=1)
            failures, tries = failures[~live], (failures + successes)[~live]
            live[~live] = bdtrc(failures - 1, tries, rate) > _CHANCE
            self.live[axis] = live

    def coming(self) -> Cells:
        """The cells pending or taken, with their mirror images in a symmetric table."""
        return self.mirrored(joined(self._pending, *(cells for cells, _ in self.parts)))

    def mirrored(self, cells: Cells) -> Cells:
        """The cells that measuring these fills."""
        rows, columns = cells
        if not self.rules.symmetric:
            return cells
        return joined(cells, chosen((columns, rows), rows != columns))

    def spare(self, axis: int) -> Integers:
        """The number of open cells in each row (axis 0) or column (axis 1)."""
        return self.live[axis] * (self._ceilings[axis] - self.counts[axis])

    @cached_property
    def _ceilings(self) -> list[Integers]:
        """The `counts` if every open cell were taken."""
        cells = self.open
        ceilings: list[Integers] = []
        for axis, lines in enumerate(self.mirrored(np.divmod(cells.keys, self.shape[1]))):
            found = np.bincount(lines, minlength=self.shape[axis])
            spare = found if cells.listed else self.shape[1 - axis] - found
            ceilings.append(self.counts[axis] + spare)
        return ceilings

    def candidates(self, row_weights: Floats, column_weights: Floats, size: int) -> Cells:
        """Up to `size` affordable open cells, drawn by the product of their weights."""
        cells, costs = self.open, self.rules.costs
        if cells.count <= size and (cells.listed or len(cells.keys) <= 8 * size):
            found = joined(*cells.blocks())
            found = chosen(found, self.generator.permutation(len(found[0])))
        else:
            row_weights, column_weights = row_weights * self.live[0], column_weights * self.live[1]
            if costs is not None and cells.listed:
                found = joined(*cells.blocks())
                cells = cells.without(*chosen(found, self.market.prices(*found) > self.money))
            elif costs is not None and not cells.symmetric:
                # On a large grid, lean toward the lines that the money can pay for.
                row_weights = row_weights * self._within_reach(costs.rows)
                column_weights = column_weights * self._within_reach(costs.columns)
            weights = product(row_weights, column_weights)
            if cells.symmetric:
                weights = _either_way(row_weights, column_weights)
            found = draw_weighted(cells, weights, size, self.generator)
        return chosen(found, self.affordable(found))

    def affordable(self, cells: Cells) -> Mask:
        """Which of these cells are not written off, and each within the money left."""
        prices = self.market.prices(*cells)
        live = self.live[0][cells[0]] & self.live[1][cells[1]]
        return live & (prices <= self.money) & np.isfinite(prices)

    def within_means(self, wanted: int) -> int:
        """About how many of the cells wanted the money pays for, at the going price."""
        if np.isinf(self.money):
            return wanted
        sample = self.candidates(np.ones(self.shape[0]), np.ones(self.shape[1]), 256)
        price = self.market.prices(*sample).sum() / max(len(sample[0]), 1)
        return wanted if price * wanted <= self.money else max(int(self.money / price), 1)

    def _within_reach(self, prices: Floats | None) -> Floats | float:
        if prices is None:
            return 1.0
        return np.where(prices <= min(self.money, np.finfo(float).max), 1.0, 0.0)

    def take(self, cells: Cells, limit: int, reason: Reason) -> Cells:
        """Take at most `limit` of these open cells in order, passing over those too dear."""
        prices = self.market.prices(*cells)
        waiting, taken = np.flatnonzero(np.isfinite(prices)), np.empty(0, np.int64)
        while len(taken) < limit and len(waiting := waiting[prices[waiting] <= self.money]):
            bill = np.cumsum(prices[waiting[: limit - len(taken)]])
            paid = int(np.searchsorted(bill, self.money, side="right"))
            self.money -= bill[paid - 1]
            taken, waiting = np.append(taken, waiting[:paid]), waiting[paid:]
        cells = chosen(cells, taken)
        if len(taken):
            self.parts.append((cells, reason))
            self.size += len(taken)
            self._count(cells)
        return cells

    def _count(self, cells: Cells) -> None:
        for counts, lines in zip(self.counts, self.mirrored(cells), strict=True):
            np.add.at(counts, lines, 1)


def _either_way(first: Floats, second: Floats) -> Weights:
    """Product weights for pairs, which may be met in either order."""
    larger = np.maximum(first / (first.max() or 1.0), second / (second.max() or 1.0))
    return product(larger, larger)
