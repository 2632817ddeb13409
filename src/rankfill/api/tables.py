"""Whole rows of an estimate, strip by strip: the filled table, and each row's best columns."""

import os
from collections.abc import Iterator

import numpy as np

from rankfill.api.estimate import Estimate
from rankfill.core.errors import InputError
from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.threads import using

_STRIP_CELLS = 2**20
_WORKING_TABLES = 6
_USUAL_MEMORY = 16e9  # Where the system does not say.


def filled_table(estimate: Estimate, fallback: bool) -> Floats:
    """Every cell, the measured ones as they were given."""
    table = estimate.problem.table
    check_room(table.shape, 1)
    dense = np.empty(table.shape)
    for rows in _strips(np.arange(table.shape[0], dtype=np.int32), table.shape[1]):
        dense[rows[0] : rows[-1] + 1] = estimate.strip(rows, fallback)
    return _with_measured(dense, estimate)


def drawn_tables(estimate: Estimate, count: int, seed: int, fallback: bool) -> Floats:
    """Joint draws (count, rows, columns) of the filled table."""
    from rankfill.inference.intervals import sample

    problem, generator = estimate.problem, np.random.default_rng(seed)
    check_room(problem.table.shape, count + _WORKING_TABLES)
    with using(problem.threads):
        draws = sample(estimate.validated, problem.entries, count, generator)
        if estimate.blanks.exist:
            blank = estimate.blanks.in_rows(np.arange(draws.shape[1], dtype=np.int32))
            if not fallback:
                draws[:, blank] = np.nan
            elif estimate.guess is not estimate:
                guesses = sample(estimate.guess.validated, problem.entries, count, generator)
                np.copyto(draws, guesses, where=blank)
    for draw in draws:
        draw[:] = _with_measured(problem.scale.backward(draw), estimate)
    return draws


def _with_measured(dense: Floats, estimate: Estimate) -> Floats:
    """Write the measured cells over a table, and make it exactly symmetric if it should be."""
    table = estimate.problem.table
    if estimate.problem.settings.symmetric:
        for row in range(1, len(dense)):
            dense[row, :row] = dense[:row, row]
    dense[table.rows, table.columns] = table.values
    return dense


def top_cells(
    estimate: Estimate, rows: Integers, count: int, largest: bool, fallback: bool
) -> tuple[Integers, Integers, Floats]:
    """Up to `count` unmeasured cells of each of `rows`, best first."""
    table = estimate.problem.table
    count = min(count, table.shape[1])
    found = [(rows[:0], rows[:0], np.empty(0))]
    for strip in _strips(rows, table.shape[1]):
        costs = estimate.strip(strip, fallback)
        if largest:
            np.negative(costs, out=costs)
        costs[_measured_in(table, strip)] = np.nan  # NaN sorts last.
        best = np.sort(np.argpartition(costs, count - 1, axis=1)[:, :count], axis=1)
        order = np.argsort(np.take_along_axis(costs, best, 1), axis=1, kind="stable")
        best = np.take_along_axis(best, order, 1)
        costs = np.take_along_axis(costs, best, 1)
        real = ~np.isnan(costs)
        values = -costs[real] if largest else costs[real]
        found.append((np.repeat(strip, real.sum(axis=1)), best[real].astype(np.int32), values))
    found_rows, found_columns, values = map(np.concatenate, zip(*found, strict=True))
    return found_rows, found_columns, values


def _strips(rows: Integers, width: int) -> Iterator[Integers]:
    height = max(1, _STRIP_CELLS // width)
    return (rows[first : first + height] for first in range(0, len(rows), height))


def _measured_in(table: Observations, rows: Integers) -> tuple[Integers, Integers]:
    counts = table.pattern.row_counts[rows]
    shifts = table.pattern.starts[rows] - (np.cumsum(counts) - counts)
    at = np.arange(counts.sum()) + np.repeat(shifts, counts)
    return np.repeat(np.arange(len(rows)), counts), table.columns[at]


def check_room(shape: tuple[int, int], tables: int) -> None:
    """Refuse tables that would not fit in memory beside the copy that a frame makes."""
    size = 8 * tables * shape[0] * shape[1]
    known = hasattr(os, "sysconf")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if known else _USUAL_MEMORY
    if 2 * size > memory:
        raise InputError(
            f"the whole table of {shape[0]:,} by {shape[1]:,} would take {size / 1e9:,.1f} GB, "
            "too much for this machine's memory; ask for the cells that you need with predict "
            "or at (--at), or for each row's best columns with top (--top)"
        )
