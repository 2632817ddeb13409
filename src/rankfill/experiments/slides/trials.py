"""The slides' model: a square matrix U Vᵀ with Gaussian factors, seen at uniform cells."""

import numpy as np

from rankfill.api.methods import METHODS
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.experiments.experiment import trial_generator
from rankfill.experiments.planted import Planted, planted, uniform_pattern
from rankfill.kernels.local import LocalEntries

PER_ROW = "entries a row, |E| / n"
RECOVERED = 1e-4  # The slides' bar for the relative Frobenius error.

# Short of enough entries these two creep on to their cap, so it sets the cost of a trial.
_STEPS = {"svt": 500, "admira": 500}


def drawn(
    size: int, rank: int, per_row: int, seed: int, trial: int
) -> tuple[Planted, LocalEntries]:
    """A trial's matrix and entries. No pattern is drawn again for having thin rows."""
    generator = trial_generator(seed, trial)
    matrix = planted((size, size), rank, generator)
    cells = uniform_pattern(matrix.shape, size * per_row, generator)
    return matrix, matrix.observe(*cells).entries()


def solved(method: str, entries: LocalEntries, rank: int) -> Fit:
    """A method's fit with the rank given, stopped well inside the slides' bar."""
    settings = Settings(rank=rank, tolerance=RECOVERED / 10, max_iterations=_STEPS.get(method))
    return METHODS[method].solve(entries, settings)


def entry_size(matrix: Planted) -> float:
    """The root mean square of the matrix's cells, which turns a relative error into an RMSE."""
    squares = np.vdot(matrix.left.T @ matrix.left, matrix.right.T @ matrix.right)
    return float(np.sqrt(squares / np.prod(matrix.shape)))
