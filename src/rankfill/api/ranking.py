"""Each row's best unmeasured cells, in memory that does not grow with the table."""

import math

import numpy as np

from rankfill.api.distant import DistantObservations
from rankfill.api.estimate import Estimate
from rankfill.api.tables import over_strips
from rankfill.core.connectivity import cells_in_rows
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.pattern import Pattern

Cells = tuple[Integers, Integers, Floats]

_FETCHED_ENTRIES = 5_000_000


def top_cells(
    estimate: Estimate, rows: Integers, count: int, largest: bool, fallback: bool
) -> Cells:
    """Up to `count` unmeasured cells of each of `rows`, best first."""
    table = estimate.problem.table
    count = min(count, table.shape[1])

    def search(pattern: Pattern, rows: Integers) -> list[Cells]:
        def best_of(strip: Integers) -> Cells:
            # Transforms and bounds keep the order, so they are applied to the winners alone.
            scores = estimate.strip(strip, fallback, gap=-np.inf if largest else np.inf)
            if not largest:
                np.negative(scores, out=scores)
            scores[cells_in_rows(pattern, strip)] = -np.inf
            columns = _largest(scores, count)
            scores = np.take_along_axis(scores, columns, 1)
            real = scores > -np.inf
            values = estimate.problem.scale.backward(scores[real] if largest else -scores[real])
            return np.repeat(strip, real.sum(axis=1)), columns[real].astype(np.int32), values

        return over_strips(best_of, estimate, rows, fallback)

    found: list[Cells] = [(rows[:0], rows[:0], np.empty(0))]
    if isinstance(table, DistantObservations):
        blocks = (np.cumsum(table.held.row_counts) // _FETCHED_ENTRIES)[rows]
        for part in filter(len, np.split(rows, np.flatnonzero(np.diff(blocks)) + 1)):
            found += search(table.held.gathered(part.min(), part.max() + 1).pattern, part)
    else:
        found += search(table.pattern, rows)
    found_rows, found_columns, values = map(np.concatenate, zip(*found, strict=True))
    return found_rows, found_columns, values


def _largest(scores: Floats, count: int) -> Integers:
    """The columns of each row's `count` largest scores, in descending order of score."""
    height, width = scores.shape
    depth = math.isqrt(width // count)
    if depth < 3:
        return _sorted_best(scores, count)
    # The winners lie in the `count` piles with the highest tops, and a maximum costs far less
    # than a partition.
    piles = width // depth
    tops = scores[:, : depth * piles].reshape(height, depth, piles).max(axis=1)
    best = np.argpartition(tops, -count, axis=1)[:, None, -count:]
    members = (best + piles * np.arange(depth)[:, None]).reshape(height, -1)
    leftovers = np.tile(np.arange(depth * piles, width), (height, 1))
    columns = np.hstack([members, leftovers])
    return np.take_along_axis(
        columns, _sorted_best(np.take_along_axis(scores, columns, 1), count), 1
    )


def _sorted_best(scores: Floats, count: int) -> Integers:
    best = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
    order = np.argsort(-np.take_along_axis(scores, best, 1), axis=1, kind="stable")
    return np.take_along_axis(best, order, 1)
