"""The error of trimming and projection alone, against the theorem's √(n r / |E|)."""

import math
from itertools import product

import numpy as np
import polars as pl

from rankfill.experiments.experiment import Effort, Experiment, Panels, Record, Task
from rankfill.experiments.plotting import BOUND, lines, plain_log
from rankfill.experiments.slides.trials import drawn, entry_size
from rankfill.solvers.spectral import project, trim


def projection_error(size: int, rank: int, per_row: int, trials: int, seed: int) -> list[Record]:
    """A task: the mean RMSE, over the typical cell and, as in the theorem, over the largest."""
    over_typical, over_largest = [], []
    for trial in range(trials):
        matrix, entries = drawn(size, rank, per_row, seed, trial)
        error = matrix.error(*project(trim(entries), rank, seed, tolerance=1e-3).balanced())
        blocks = np.array_split(matrix.left, math.ceil(size / 100))
        largest = max(np.abs(block @ matrix.right.T).max() for block in blocks)
        over_typical.append(error)
        over_largest.append(error * entry_size(matrix) / largest)
    return [
        {
            "root_nr_over_e": math.sqrt(rank / per_row),
            "rmse_over_typical": np.mean(over_typical),
            "rmse_over_largest": np.mean(over_largest),
        }
    ]


def _tasks(effort: Effort) -> list[Task]:
    problems = effort.choose([(1000, 2), (1000, 10), (4000, 2), (4000, 10)], [(400, 2), (400, 5)])
    return [
        Task(
            projection_error, size=size, rank=rank, per_row=rank * multiple, **effort.repeats(5, 2)
        )
        for (size, rank), multiple in product(problems, (2, 4, 8, 16, 32, 64))
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    table = table.with_columns(problem=pl.format("n = {}, r = {}", "size", "rank"))
    ends = table["root_nr_over_e"].sort().gather([0, -1]).to_numpy()
    for axes, cell, slope in zip(panels, ("largest", "typical"), (0.5, 2), strict=True):
        lines(axes, table, "root_nr_over_e", f"rmse_over_{cell}", "problem")
        axes.plot(ends, slope * ends, **BOUND, label=f"{slope} √(n r / |E|)")
        axes.set(xlabel="√(n r / |E|)", ylabel=f"RMSE / {cell} cell")
        plain_log(axes, "x")
        plain_log(axes, "y")


PROJECTION = Experiment("The error of the rank-r projection", _tasks, _draw, (1, 2))
