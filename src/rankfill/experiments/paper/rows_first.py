"""Corollary 4: whole rows first, when only the columns' scores are uneven."""

from itertools import product

import numpy as np
import polars as pl

from rankfill.core.leverage import factor_scores
from rankfill.experiments.experiment import (
    Effort,
    Experiment,
    Panels,
    Record,
    Task,
    trial_generator,
)
from rankfill.experiments.paper.figures import NEEDED, search
from rankfill.experiments.paper.trials import RANK, Setup, samples_needed
from rankfill.experiments.plotting import lines, plain_log


def score_errors(size: int, alpha: float, trials: int, seed: int) -> list[Record]:
    """A task: the worst error in the columns' scores, as computed from a few whole rows."""

    def error(whole_rows: int, trial: int) -> float:
        generator = trial_generator(seed, trial)
        matrix = Setup(size, alpha, "rows-first", seed, columns_only=True).matrix(generator)
        rows = generator.choice(matrix.left, whole_rows, replace=False)
        true, found = (factor_scores(left, matrix.right)[1] for left in (matrix.left, rows))
        return float(np.abs(found - true).max() / true.max())

    return [
        {"whole_rows": count, "score_error": max(error(count, trial) for trial in range(trials))}
        for count in range(1, 2 * RANK + 1)
    ]


def _tasks(effort: Effort) -> list[Task]:
    shared = search(effort)
    strategies = ("leveraged", "rows-first", "uniform")
    return [
        Task(samples_needed, strategy=strategy, alpha=alpha, columns_only=True, **shared)
        for strategy, alpha in product(strategies, effort.choose((0.0, 0.5, 1.0, 1.5), (0.0, 1.0)))
    ] + [Task(score_errors, size=shared["size"], alpha=1.0, **effort.repeats(20, 3))]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    needed, scores = panels
    lines(needed, table.drop_nulls("solves"), "alpha", "samples_per_n_ln_n", "strategy")
    needed.set(xlabel="α of the columns", ylabel=NEEDED)
    plain_log(needed, "y")
    lines(scores, table.drop_nulls("whole_rows"), "whole_rows", "score_error", "alpha", "α = {:g}")
    scores.set(xlabel="whole rows measured", ylabel="worst error in ν / largest ν", yscale="log")


COROLLARY_4 = Experiment("Whole rows first, for coherent columns", _tasks, _draw, (1, 2))
