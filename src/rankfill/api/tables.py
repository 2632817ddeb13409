"""Whole tables from an estimate: the filled one, and draws of it."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from rankfill.api.estimate import Estimate
from rankfill.api.trust import draws
from rankfill.core.errors import InputError
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.threads import run_tasks, using

Result = TypeVar("Result")

_STRIP_CELLS = 2**19
_WORKING_TABLES = 6
_USUAL_MEMORY = 16e9  # Where the system does not say.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def filled_table(estimate: Estimate, fallback: bool) -> Floats:
    """Every cell, the measured ones as they were given."""
    shape, scale = estimate.problem.table.shape, estimate.problem.scale
    check_room(shape, 1)
    dense = np.empty(shape)

    def fill(rows: Integers) -> None:
        strip = dense[rows[0] : rows[-1] + 1]
        if (values := scale.backward(estimate.strip(rows, fallback, strip))) is not strip:
            strip[:] = values

    over_strips(fill, estimate, np.arange(shape[0]), fallback)
    return _with_measured(dense, estimate)


def over_strips(
    task: Callable[[Integers], Result], estimate: Estimate, rows: Integers, fallback: bool
) -> list[Result]:
    """Run a task on `rows`, side by side and a few at a time, so that memory stays bounded."""
    height = max(1, _STRIP_CELLS // estimate.problem.table.shape[1])
    with using(estimate.problem.threads):
        # What is worked out on first use is settled before the threads can race for it.
        if estimate.blanks.exist and fallback:
            _ = estimate.guess.factors
        _ = estimate.factors
        strips = (rows[first : first + height] for first in range(0, len(rows), height))
        return run_tasks([partial(task, strip) for strip in strips])


def drawn_tables(estimate: Estimate, count: int, seed: int, fallback: bool) -> Floats:
    """Joint draws (count, rows, columns) of the filled table."""
    check_room(estimate.problem.table.shape, count + _WORKING_TABLES)
    drawn = draws(estimate, count, seed, fallback)
    for draw in drawn:
        draw[:] = _with_measured(estimate.problem.scale.backward(draw), estimate)
    return drawn


def _with_measured(dense: Floats, estimate: Estimate) -> Floats:
    """Write the measured cells over a table, and make it exactly symmetric if it should be."""
    table = estimate.problem.table
    if estimate.problem.settings.symmetric:
        for row in range(1, len(dense)):
            dense[row, :row] = dense[:row, row]
    dense[table.rows, table.columns] = table.values
    return dense


def check_room(shape: tuple[int, int], tables: int) -> None:
    """Refuse tables that would not fit in memory beside the copy that a frame makes."""
    size = 8 * tables * shape[0] * shape[1]
    if 2 * size > _memory():
        raise InputError(
            f"the whole table of {shape[0]:,} by {shape[1]:,} would take {size / 1e9:,.1f} GB, "
            "too much for this machine's memory; ask for the cells that you need with predict "
            "or at (--at), or for each row's best columns with top (--top)"
        )


@cache
def _memory() -> float:
    """The least of the machine's memory and any limit on this container or process."""
    if not hasattr(os, "sysconf"):
        return _USUAL_MEMORY
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    with suppress(OSError, ValueError):  # The file holds "max" where there is no limit.
        limits.append(int(_CONTAINER_LIMIT.read_text()))
    return min(limit for limit in limits if limit > 0)
