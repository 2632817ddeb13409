"""OptSpace's time against |E| r log n."""

import math
import time
from itertools import product

import numpy as np
import polars as pl

from rankfill.experiments.experiment import Effort, Experiment, Panels, Record, Task
from rankfill.experiments.plotting import BOUND, lines
from rankfill.experiments.slides.trials import drawn, solved


def solve_time(size: int, rank: int, per_row: int, trials: int, seed: int) -> list[Record]:
    """A task: the median processor time on one thread, which is the one figure no seed fixes."""
    solved("optspace", drawn(size, rank, per_row, seed, trials)[1], rank)  # Loads the kernels.
    seconds, errors, iterations = [], [], []
    for trial in range(trials):
        matrix, entries = drawn(size, rank, per_row, seed, trial)
        start = time.process_time()
        fit = solved("optspace", entries, rank)
        seconds.append(time.process_time() - start)
        errors.append(matrix.error(fit.left, fit.right))
        iterations.append(fit.iterations)
    return [
        {
            "e_r_ln_n": size * per_row * rank * math.log(size),
            "seconds": np.median(seconds),
            "iterations": np.median(iterations),
            "most_error": max(errors),
        }
    ]


def _tasks(effort: Effort) -> list[Task]:
    sizes = effort.choose((1000, 3000, 10_000, 30_000), (500, 1500, 5000))
    return [
        Task(solve_time, size=size, rank=rank, per_row=40 + 8 * rank, **effort.repeats(3, 1))
        for rank, size in product(effort.choose((2, 5, 10, 20), (2, 10)), sizes)
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    lines(axes, table, "e_r_ln_n", "seconds", "rank", "r = {}")
    work, seconds = table.select("e_r_ln_n", "seconds").sort("e_r_ln_n").to_numpy().T
    each = np.median(seconds / work)
    axes.plot(work, each * work, **BOUND, label=f"{each * 1e9:.2g} ns × |E| r ln n")
    axes.set(xlabel="|E| r ln n", ylabel="seconds on one thread", xscale="log", yscale="log")


TIME = Experiment("OptSpace's running time", _tasks, _draw)
