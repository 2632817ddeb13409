"""The matrix e₁e₁ᵀ, which is zero but for one cell and so cannot be found by chance."""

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
)
from rankfill.experiments.paper.trials import sampled
from rankfill.experiments.planted import Planted
from rankfill.experiments.plotting import BOUND, lines
from rankfill.experiments.slides.trials import RECOVERED
from rankfill.solvers import nuclear


def spike_rate(strategy: str, share: float, size: int, trials: int, seed: int) -> list[Record]:
    """A task: how often the one cell is sampled, and how often the nuclear norm recovers."""
    matrix = Planted(np.eye(size, 1), np.eye(size, 1))
    seen = recovered = 0
    for trial in range(trials):
        generator = np.random.default_rng([seed, trial, round(share * size * size)])
        table = sampled(matrix, strategy, round(share * size * size), generator)
        fit = nuclear.solve(table.entries(), Settings(tolerance=RECOVERED / 10))
        seen += bool(table.values.any())
        recovered += matrix.error(fit.left, fit.right) < RECOVERED
    return [{"seen": seen / trials, "rate": recovered / trials}]


def _tasks(effort: Effort) -> list[Task]:
    shared = {"size": effort.choose(100, 40), **effort.repeats(100, 10)}
    return [
        Task(spike_rate, strategy=strategy, share=share, **shared)
        for strategy, share in product(("uniform", "leveraged"), (0.02, 0.2, 0.4, 0.6, 0.8, 1.0))
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    lines(axes, table, "share", "rate", "strategy")
    axes.plot([0, 1], [0, 1], **BOUND, label="|E| / n²")
    axes.set(xlabel="share of the cells sampled", ylabel="share of trials recovered")


SPIKE = Experiment("The matrix e₁e₁ᵀ", _tasks, _draw)
