"""Theorem 6: below the leveraged probabilities, two matrices agree on every sampled cell."""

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
from rankfill.experiments.planted import Planted
from rankfill.experiments.plotting import BOUND, lines, plain_log
from rankfill.kernels.arrays import Floats, Integers
from rankfill.sampling.theory import block_matrix, indistinguishable

_BLOCK_SHARES = np.array([0.04, 0.06, 0.1, 0.3, 0.5])
_SAMPLED = ("every cell", "smallest block only")


def twin_rate(thinned: str, multiple: float, size: int, trials: int, seed: int) -> list[Record]:
    """A task: how often a twin exists, with cells sampled at a multiple of the bound (4).

    If only the smallest block is `thinned`, every other cell is measured.
    """
    rank = len(_BLOCK_SHARES)
    scores = 2 / (rank * _BLOCK_SHARES)
    matrix = Planted(*block_matrix(size, scores, scores))
    mu = (matrix.left > 0) @ scores
    bound = np.add.outer(mu, mu) * rank / (4 * size)
    chances = multiple * bound * np.log(2 * size / (np.maximum.outer(mu, mu) * rank))
    if thinned == _SAMPLED[1]:
        chances[np.minimum.outer(mu, mu) < scores[0]] = 1.0
    twins = 0
    for trial in range(trials):
        rows, columns = np.nonzero(trial_generator(seed, trial).random(matrix.shape) < chances)
        # The matrix is symmetric, so a twin may differ in a row or in a column.
        twins += _has_twin(matrix, mu, rows, columns) or _has_twin(matrix, mu, columns, rows)
    return [{"share_sampled": chances.clip(max=1).mean(), "rate": twins / trials}]


def _has_twin(matrix: Planted, mu: Floats, rows: Integers, columns: Integers) -> bool:
    """Whether the proof's second matrix exists, and is all that the theorem says it is."""
    left = indistinguishable(matrix.left, matrix.right, rows, columns)
    if left is None:
        return False
    twin = Planted(left, matrix.right)
    return (
        np.array_equal(twin.measure(rows, columns), matrix.measure(rows, columns))
        and matrix.error(twin.left, twin.right) > 1e-6
        and all((side <= mu + 1e-9).all() for side in factor_scores(twin.left, twin.right))
    )


def _tasks(effort: Effort) -> list[Task]:
    shared = {"size": effort.choose(500, 100), **effort.repeats(200, 50)}
    return [
        Task(twin_rate, thinned=thinned, multiple=multiple, **shared)
        for thinned, multiple in product(_SAMPLED, (0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.0, 6.0))
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    lines(axes, table, "multiple", "rate", "thinned", "at this rate: {}")
    axes.plot([0.5, 1], [0.25, 0.25], **BOUND, label="the theorem's least share")
    axes.set(xlabel="sampling probability / bound (4)", ylabel="share of trials with a twin")
    plain_log(axes, "x")


THEOREM_6 = Experiment("Matrices that no method can tell apart", _tasks, _draw)
