"""Choosing cells by what they would teach.

Measuring a cell removes its own expected squared error, and lowers that of the other unmeasured
cells in its row and its column. A batch is taken in waves, and each wave counts on what the
earlier ones will reveal, so that the batch does not ask the same question twice.
"""

from dataclasses import dataclass

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.products import apply_blocks
from rankfill.sampling.cells import Cells, joined
from rankfill.sampling.planner.batch import Batch, Reason
from rankfill.sampling.planner.market import chosen, places_within
from rankfill.sampling.planner.model import Model, Side

_WAVES = 8
_POOL, _SMALL_POOL = 1 << 15, 512
_CHUNK = 4096
_JITTER = 0.4


@dataclass(frozen=True)
class _Lines:
    """The rows or the columns, with how much an error in each matters."""

    side: Side
    covariances: Floats  # The side's own, less what the cells to come will reveal.
    importance: Floats
    reach: Floats  # Weighs the other side's factors over the cells that matter.
    unmeasured: Floats

    def doubts(self, lines: Integers, partners: Floats) -> tuple[Floats, Floats]:
        """The variance that each line's factors give a cell, and the gain for the whole line."""
        doubt, gain = np.empty((2, len(lines)))
        for start in range(0, len(lines), _CHUNK):
            part = slice(start, start + _CHUNK)
            shifts = apply_blocks(self.covariances[lines[part]], partners[part])
            doubt[part] = np.einsum("ia,ia->i", shifts, partners[part])
            gain[part] = np.einsum("ia,ia->i", shifts @ self.reach, shifts)
        return doubt.clip(min=0), gain * (self.importance * self.unmeasured)[lines]

    def learn(self, lines: Integers, partners: Floats, noise: Floats) -> None:
        """Shrink the covariances as measuring these cells will."""
        turns = places_within(lines)
        order = np.argsort(turns, kind="stable")
        for part in np.split(order, np.flatnonzero(np.diff(turns[order])) + 1):
            shifts = apply_blocks(self.covariances[lines[part]], partners[part])
            total = np.einsum("ia,ia->i", shifts, partners[part]).clip(min=0) + noise[part]
            self.covariances[lines[part]] -= shifts[:, :, None] * (shifts / total[:, None])[:, None]


def _importance(model: Model, batch: Batch) -> tuple[Floats, Floats]:
    """The model's own, or with target rows one that counts those rows alone."""
    rows, columns = model.importance
    if (targets := batch.rules.target_rows) is None or batch.rules.symmetric:
        return rows, columns
    # Columns may be in different units, so the widest fifth count for no more than the rest.
    factors = model.columns.factors
    spread = np.atleast_2d(np.cov(model.rows.factors.T, bias=True))
    variances = ((factors @ spread) * factors).sum(axis=1)
    variances += model.columns.noise * np.median(model.rows.noise)
    columns = np.minimum(columns, np.quantile(columns * variances, 0.8) / variances)
    # A target row is wanted in the columns that other rows have, and in those that it could have.
    usual, offered = batch.entries.column_counts + 1, batch.spare(1)
    wanted = usual / usual.sum() + offered / max(offered.sum(), 1)
    return np.isin(np.arange(len(rows)), targets) * rows, columns * wanted


class Teacher:
    """Scores cells under a model, and takes the best of them into a batch."""

    def __init__(self, model: Model, batch: Batch, floors: tuple[int, int]) -> None:
        self.batch, self.floors = batch, floors
        self.pool_size, self.waves = _POOL, _WAVES
        if batch.rules.target_rows is not None:
            self.waves *= 4  # Their cells all bear on each other.
        elif model.exact and min(side.min() for side in batch.counts) >= model.rank:
            self.pool_size, self.waves = _SMALL_POOL, 1  # There is nothing left to learn.
        sides = model.rows, model.columns
        importance = _importance(model, batch)
        self.lines = [
            _Lines(
                sides[axis],
                sides[axis].covariances.copy(),
                importance[axis],
                (sides[1 - axis].factors.T * importance[1 - axis]) @ sides[1 - axis].factors,
                1 - batch.counts[axis] / batch.shape[1 - axis],
            )
            for axis in (0, 1)
        ]
        self._learn(batch.coming())

    def teach(self, goal: int) -> None:
        """Grow the batch to `goal` cells."""
        batch = self.batch
        while batch.size < goal and batch.market.lowest_price <= batch.money:
            before = batch.size
            self._take_from(self._pool(goal - before), goal)
            if batch.size == before:
                return

    def _take_from(self, cells: Cells, goal: int) -> None:
        batch = self.batch
        # Chance keeps a line whose noise is underrated from being passed over for good.
        luck = np.exp(_JITTER * batch.generator.standard_normal(len(cells[0])))
        if batch.rules.target_rows is not None:
            luck[:] = 1
        for waves_left in range(self.waves, 0, -1):
            wanted = goal - batch.size
            if wanted <= 0 or not len(cells[0]):
                return
            order = self._ranked(cells, luck)
            bill = np.cumsum(batch.market.prices(*chosen(cells, order[:wanted])))
            wanted = max(int(np.searchsorted(bill, batch.money, side="right")), 1)
            share = -(-wanted // waves_left)
            self._learn(
                batch.mirrored(batch.take(chosen(cells, order[:share]), share, Reason.TEACH))
            )
            rest = order[share:][batch.affordable(chosen(cells, order[share:]))]
            rest = rest[: 3 * wanted + 1000]
            cells, luck = chosen(cells, rest), luck[rest]

    def _ranked(self, cells: Cells, luck: Floats) -> Integers:
        """The cells from best to worst, each marked down for the better ones in its lines."""
        batch, (rows, columns) = self.batch, self.lines
        noise, doubts, gains = self._variances(cells)
        variance = noise + doubts[0] + doubts[1]
        importance = rows.importance[cells[0]] * columns.importance[cells[1]]
        prices = batch.market.prices(*cells)
        worth = luck / (prices + 1e-9 * (prices.max() or 1.0))
        order = np.argsort(-(importance * variance + (gains[0] + gains[1]) / variance) * worth)
        value, lack = importance * noise, np.zeros(len(order), np.int64)
        for axis, (lines, doubt, gain) in enumerate(zip(cells, doubts, gains, strict=True)):
            ahead = np.empty(len(order), np.int64)
            ahead[order] = places_within(lines[order])
            # As if the better cells of the line all asked this same question.
            remains = 1 / (1 + ahead * np.minimum(doubt / (variance - doubt + noise * 1e-6), 1))
            value += importance * doubt * remains + gain / variance * remains**2
            lack = np.maximum(lack, self.floors[axis] - batch.counts[axis][lines] - ahead)
        order = np.argsort(-value * worth)
        return order[np.argsort(-lack[order], kind="stable")] if lack.any() else order

    def _variances(self, cells: Cells) -> tuple[Floats, list[Floats], list[Floats]]:
        rows, columns = self.lines
        by_row = rows.doubts(cells[0], columns.side.factors[cells[1]])
        by_column = columns.doubts(cells[1], rows.side.factors[cells[0]])
        noise = rows.side.noise[cells[0]] * columns.side.noise[cells[1]]
        return noise, [by_row[0], by_column[0]], [by_row[1], by_column[1]]

    def _learn(self, cells: Cells) -> None:
        if len(cells[0]):
            noise, doubts, _ = self._variances(cells)
            for axis in (0, 1):
                partners = self.lines[1 - axis].side.factors[cells[1 - axis]]
                self.lines[axis].learn(cells[axis], partners, noise + doubts[1 - axis])

    def _pool(self, wanted: int) -> Cells:
        """All open cells, or on a large grid many of those in the most promising lines."""
        batch = self.batch
        size = max(self.pool_size, 6 * wanted)
        promise = [self._promise(axis, wanted) for axis in (0, 1)]
        if batch.open.count <= 3 * size:
            return batch.candidates(promise[0], promise[1], 3 * size)
        plain = [np.sqrt(self.lines[axis].importance) + 1e-9 for axis in (0, 1)]
        rows, columns = joined(
            batch.candidates(promise[0], promise[1], size // 3),
            batch.candidates(promise[0], plain[1], size // 3),
            batch.candidates(plain[0], promise[1], size // 3),
        )
        return np.divmod(np.unique(rows * batch.shape[1] + columns), batch.shape[1])

    def _promise(self, axis: int, wanted: int) -> Floats:
        """Weights for drawing candidates, which favour the lines that a batch could reach."""
        batch, own, other = self.batch, self.lines[axis], self.lines[1 - axis]
        doubt = own.covariances.reshape(len(own.importance), -1) @ own.reach.ravel()
        value = own.importance * (doubt + own.side.noise * (other.importance @ other.side.noise))
        if (costs := batch.rules.costs) and (
            prices := (costs.rows, costs.columns)[axis]
        ) is not None:
            value = value / (prices + costs.base + 1e-9 * batch.market.lowest_price + 1e-100)
        lack = (self.floors[axis] - batch.counts[axis]).clip(min=0)
        place = np.empty(len(value))
        place[np.lexsort((-value, -lack))] = np.arange(len(value))
        by_place = 1 / (1 + place / wanted) ** 2
        by_value = value / (value.sum() or 1.0)
        return by_place / by_place.sum() + by_value + lack / (lack.sum() or 1.0)
