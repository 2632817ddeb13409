"""The top of the sampled matrix's spectrum, before and after trimming."""

import numpy as np
import polars as pl

from rankfill.experiments.experiment import (
    Effort,
    Experiment,
    Panels,
    Record,
    Task,
    trial_generator,
)
from rankfill.experiments.planted import Planted, planted
from rankfill.experiments.plotting import BOUND, lines
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.draws import draw_weighted
from rankfill.sampling.weights import product
from rankfill.solvers.spectral import project, trim

_RANK = 3
_SHOWN = 15
_CASES = (("uniform", "±1"), ("heavy-tailed", "±1"), ("heavy-tailed", "Gaussian"))


def spectra(rows: str, factors: str, size: int, per_row: int, seed: int) -> list[Record]:
    """A task: singular values in units of |E| / n, which puts the matrix's own near 1.

    Heavy-tailed rows are drawn with weights whose density falls as the inverse cube. Factors of
    ±1 keep the cells bounded, as the theorems assume.
    """
    generator = trial_generator(seed, 0)
    matrix, even = planted((size, size), _RANK, generator), np.ones(size)
    if factors == "±1":
        matrix = Planted(np.sign(matrix.left), np.sign(matrix.right))
    weights = product(even if rows == "uniform" else 1 + generator.pareto(2, size), even)
    cells = draw_weighted(OpenCells.of(matrix.shape), weights, size * per_row, generator)
    entries = matrix.observe(*cells).entries()
    return [
        {
            "matrix": name,
            "entries_kept": int(np.count_nonzero(kept.values)),
            "index": index,
            "value": value,
        }
        for name, kept in (("untrimmed", entries), ("trimmed", trim(entries)))
        for index, value in enumerate(project(kept, _SHOWN, seed).values / size, start=1)
    ]


def _tasks(effort: Effort) -> list[Task]:
    shared = {"size": effort.choose(10_000, 2000), "per_row": 30, "seed": effort.seed}
    return [Task(spectra, rows=rows, factors=factors, **shared) for rows, factors in _CASES]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    for axes, (rows, factors) in zip(panels, _CASES, strict=True):
        lines(axes, table.filter(rows=rows, factors=factors), "index", "value", "matrix")
        axes.axvline(_RANK + 0.5, **BOUND, label=f"rank {_RANK}")
        axes.set(title=f"{rows} rows, {factors} factors", xticks=range(1, _SHOWN + 1, 2))
        axes.set(xlabel="index", ylabel="singular value / (|E| / n)")
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])


TRIMMING = Experiment("Spectra before and after trimming", _tasks, _draw, (1, 3))
