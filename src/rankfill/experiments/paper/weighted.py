"""Section 5: the weighted nuclear norm against the plain one, under product sampling."""

from itertools import product

import numpy as np
import polars as pl

from rankfill.core.settings import Settings
from rankfill.experiments.experiment import (
    Effort,
    Experiment,
    Panels,
    Record,
    Task,
    trial_generator,
)
from rankfill.experiments.paper.figures import NEEDED, search
from rankfill.experiments.paper.trials import RANK, RECOVERED, threshold_record
from rankfill.experiments.planted import planted
from rankfill.experiments.plotting import lines, plain_log
from rankfill.sampling import weights
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.draws import draw_weighted
from rankfill.solvers.nuclear.recovery import recovers


def samples_needed(
    norm: str, skew: int, size: int, ratio: float, trials: int, seed: int
) -> list[Record]:
    """A task: half of the rows, and half of the columns, weigh `skew` times as much in the draw."""
    shares = np.where(np.arange(size) < size // 2, 1.0, skew)
    settings = {
        "plain": Settings(),
        "true weights": Settings(row_weights=np.sqrt(shares), column_weights=np.sqrt(shares)),
        "empirical weights": Settings(weighting="empirical"),
    }[norm]

    def succeeds(count: int, trial: int) -> bool:
        generator = trial_generator(seed, trial)
        matrix = planted((size, size), RANK, generator)
        grid = OpenCells.of(matrix.shape)
        table = matrix.observe(
            *draw_weighted(grid, weights.product(shares, shares), count, generator)
        )
        return recovers(
            table.entries(), matrix.left, matrix.right, threshold=RECOVERED, settings=settings
        )

    return [threshold_record(succeeds, size, ratio, trials)]


def _tasks(effort: Effort) -> list[Task]:
    norms = ("plain", "true weights", "empirical weights")
    return [
        Task(samples_needed, norm=norm, skew=skew, **search(effort))
        for norm, skew in product(norms, effort.choose((1, 2, 4, 8, 16), (1, 4)))
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    lines(axes, table, "skew", "samples_per_n_ln_n", "norm")
    axes.set(xlabel="weight of the heavy half over the light half", ylabel=NEEDED)
    plain_log(axes, "x")


WEIGHTED = Experiment("The weighted nuclear norm under product sampling", _tasks, _draw)
