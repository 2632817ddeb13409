"""The RMSE from noisy entries, between the oracle's bound and the theorem's."""

import math
from itertools import product

import numpy as np
import polars as pl

from rankfill.core.settings import Settings
from rankfill.core.svd import truncated_svd
from rankfill.experiments.experiment import Effort, Experiment, Panels, Record, Task
from rankfill.experiments.plotting import lines, plain_log
from rankfill.experiments.slides.trials import PER_ROW, drawn, entry_size, solved
from rankfill.inference.diagnosis.rigidity import degrees_of_freedom
from rankfill.solvers import nuclear
from rankfill.solvers.spectral import trim

_RANK = 2
_LINES = ("oracle bound", "theorem, C = 1", "optspace", "admira", "convex relaxation")


def noisy_rmse(line: str, size: int, per_row: int, trials: int, seed: int) -> list[Record]:
    """A task: the mean RMSE, or its bound, for factors of variance 20 / √n and unit noise."""
    variance, count = 20 / math.sqrt(size), size * per_row

    def rmse(trial: int) -> float:
        if line == "oracle bound":
            return math.sqrt(degrees_of_freedom((size, size), _RANK) / count)
        matrix, clean = drawn(size, _RANK, per_row, seed, trial)
        generator = np.random.default_rng([seed, trial, 1])
        noise = clean.with_values(generator.standard_normal(count))
        if line == "theorem, C = 1":
            norm = truncated_svd(trim(noise), 1, generator, tolerance=1e-2).values[0]
            return size * math.sqrt(_RANK) / count * norm
        entries = clean.with_values(variance * clean.values + noise.values)
        if line == "convex relaxation":
            fit = nuclear.solve(entries, Settings(penalty="auto", tolerance=1e-3))
        else:
            fit = solved(line, entries, _RANK)
        return matrix.error(fit.left / variance, fit.right) * variance * entry_size(matrix)

    return [{"rmse": np.mean([rmse(trial) for trial in range(trials)])}]


def _tasks(effort: Effort) -> list[Task]:
    size, steps = effort.choose((600, (20, 40, 80, 120, 200, 300, 450, 600)), (150, (20, 50, 150)))
    return [
        Task(noisy_rmse, line=line, size=size, per_row=per_row, **effort.repeats(10, 2))
        for line, per_row in product(_LINES, steps)
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    lines(axes, table, "per_row", "rmse", "line")
    axes.set(xlabel=PER_ROW, ylabel="mean RMSE")
    plain_log(axes, "y")


NOISY = Experiment("Noisy entries", _tasks, _draw)
