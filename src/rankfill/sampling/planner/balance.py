"""Designs that need no model: every row and column gets its share, and all are joined."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from rankfill.core.connectivity import groups
from rankfill.kernels.arrays import Integers
from rankfill.sampling.cells import Cells, joined
from rankfill.sampling.planner.batch import Batch, Reason
from rankfill.sampling.planner.market import chosen, places_within

_CHOICE = 12  # Candidates for each cell wanted.
_LEAST_POOL = 2048
_MATCHED_PASSES = 5


def spread(batch: Batch, goal: int, reason: Reason = Reason.BALANCE) -> None:
    """Grow the batch to `goal` cells, raising the thinnest rows and columns together."""
    passes = 0
    while batch.size < goal and batch.market.lowest_price <= batch.money:
        wanted = batch.within_means(goal - batch.size)
        quotas = _quotas(batch, wanted)
        size = max(_CHOICE * wanted, _LEAST_POOL)
        passes += 1
        if passes <= _MATCHED_PASSES:
            found = batch.candidates(quotas[0] * 1.0, quotas[1] * 1.0, size)
            cells = _matched(_cheap_first(batch, found), quotas)
        else:
            cells = _half_matched(batch, quotas, size)
        taken = batch.take(_thin_first(batch, cells), wanted, reason)
        if not len(taken[0]) and passes > _MATCHED_PASSES:
            return


def _quotas(batch: Batch, count: int) -> tuple[Integers, Integers]:
    """How many of `count` more cells each row and each column should get."""
    generator = batch.generator
    if not batch.rules.symmetric:
        rows, columns = (
            _levelled(batch.counts[axis], batch.spare(axis), count, generator) for axis in (0, 1)
        )
        return rows, columns
    both = _levelled(batch.counts[0], batch.spare(0), 2 * count, generator)
    return both, both  # One array, as a line has one quota for its row and its column.


def _levelled(
    counts: Integers, spare: Integers, total: int, generator: np.random.Generator
) -> Integers:
    """Share out `total` so that the lowest counts rise to one level, none by more than `spare`."""
    low, high = 0, int((counts + spare).max()) + 1
    while high - low > 1:
        level = (low + high) // 2
        low, high = (
            (level, high) if np.clip(level - counts, 0, spare).sum() <= total else (low, level)
        )
    shares = np.clip(low - counts, 0, spare)
    next_up = generator.permutation(np.flatnonzero(np.clip(high - counts, 0, spare) > shares))
    shares[next_up[: total - shares.sum()]] += 1
    return shares


def _matched(cells: Cells, quotas: tuple[Integers, Integers]) -> Cells:
    """Cells within both their row's and their column's quota, the earlier ones by preference."""
    shared = quotas[0] is quotas[1]
    left = quotas[0].copy() if shared else np.concatenate(quotas)
    ends = np.column_stack([cells[0], cells[1] + (0 if shared else len(quotas[0]))])
    waiting, accepted = np.arange(len(ends)), np.zeros(len(ends), bool)
    while len(waiting := waiting[(left[ends[waiting]] > 0).all(axis=1)]):
        lines = ends[waiting].ravel()
        fits = (places_within(lines) < left[lines]).reshape(-1, 2).all(axis=1)
        fits[0] = True  # A cell on the diagonal would otherwise wait behind itself.
        np.subtract.at(left, ends[waiting[fits]].ravel(), 1)
        accepted[waiting[fits]] = True
        waiting = waiting[~fits]
    return chosen(cells, accepted)


def _half_matched(batch: Batch, quotas: tuple[Integers, Integers], size: int) -> Cells:
    """Cells within the quota of their row or their column; failing that, any cells."""
    found = batch.candidates(quotas[0] + 1e-3, quotas[1] + 1e-3, size)
    rows, columns = found = _thin_first(batch, _cheap_first(batch, found))
    fits = (places_within(rows) < quotas[0][rows]) | (places_within(columns) < quotas[1][columns])
    return chosen(found, fits) if fits.any() else found


def _cheap_first(batch: Batch, cells: Cells) -> Cells:
    return chosen(cells, np.argsort(batch.market.prices(*cells), kind="stable"))


def _thin_first(batch: Batch, cells: Cells) -> Cells:
    rows, columns = (
        1 / (counts[side] + 0.5) for counts, side in zip(batch.counts, cells, strict=True)
    )
    return chosen(cells, np.argsort(-(rows + columns), kind="stable"))


def join(batch: Batch, goal: int) -> None:
    """Join all rows and columns by as few cells as may be, within a batch of `goal` cells."""
    labels = _labels(batch)
    if not labels.any():
        return
    height = batch.shape[0]
    if np.bincount(labels).max() <= len(labels) / 2:
        # There is no main group to hang empty lines on, so let one cell serve two of them.
        empty = max(np.count_nonzero(batch.spare(axis)[batch.counts[axis] == 0]) for axis in (0, 1))
        empty = (empty + 1) // 2 if batch.rules.symmetric else empty
        spread(batch, min(goal, batch.size + int(empty)), Reason.JOIN)
        labels = _merged(labels, batch.coming(), height)
    while batch.size < goal and labels.any():
        cells = _bridges(batch, labels)
        if not len((taken := batch.take(cells, goal - batch.size, Reason.JOIN))[0]):
            return
        labels = _merged(labels, batch.mirrored(taken), height)


def _labels(batch: Batch) -> Integers:
    """The group of each row and then of each column. An empty line is a group of its own."""
    found = groups(batch.entries)
    labels = np.concatenate([found.rows, found.columns])
    empty = labels < 0
    labels[empty] = found.total + np.arange(np.count_nonzero(empty))
    return _merged(labels, batch.coming(), batch.shape[0])


def _merged(labels: Integers, cells: Cells, height: int) -> Integers:
    total = int(labels.max()) + 1
    ends = labels[cells[0]], labels[height + cells[1]]
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(total, total))
    merged: Integers = connected_components(graph, directed=False)[1][labels]
    return merged


def _bridges(batch: Batch, labels: Integers) -> Cells:
    """Cells that each join two groups, between thin lines, and close no cycle."""
    height, total = batch.shape[0], int(labels.max()) + 1
    if batch.open.listed:
        cells = joined(*batch.open.blocks())
        cells = chosen(cells, labels[cells[0]] != labels[height + cells[1]])
        cells = chosen(cells, batch.generator.permutation(np.flatnonzero(batch.affordable(cells))))
    else:
        # Each group weighs the same, however many lines it has.
        rows, columns = (1 / np.bincount(side)[side] for side in np.split(labels, [height]))
        cells = batch.candidates(rows, columns, max(_CHOICE * total, _LEAST_POOL))
        cells = chosen(cells, labels[cells[0]] != labels[height + cells[1]])
    cells = _cheap_first(batch, _thin_first(batch, cells))
    quotas = [np.full(size, -(-total // (2 * size))) for size in batch.shape]
    cells = _matched(cells, (quotas[0], quotas[0 if batch.rules.symmetric else 1]))
    ends = np.sort([labels[cells[0]], labels[height + cells[1]]], axis=0).astype(np.int64)
    first = np.unique(ends[0] * total + ends[1], return_index=True)[1]
    graph = coo_array((first + 1.0, ends[:, first].astype(np.int32)), shape=(total, total))
    return chosen(cells, np.sort(minimum_spanning_tree(graph).data).astype(np.int64) - 1)
