"""The best fit of a given rank: the cheap route first, and dearer ones only as needed."""

import math
from dataclasses import replace

import numpy as np

from rankfill.core.driver import Outcome, iterate, out_of_time
from rankfill.core.fit import StopReason
from rankfill.core.freedom import used_freedom
from rankfill.core.scaling import equilibrating_factors
from rankfill.core.settings import Settings
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.alternating import Factors, spectral_start, sweeps
from rankfill.solvers.least_squares.careful import anneal, finish
from rankfill.solvers.least_squares.projection import Point, is_small

# Below this many entries a degree of freedom, plain sweeps seldom find the optimum.
_AMPLE = 1.8
_RESTARTS = 8
EXACT = 1e-10


def fit_rank(
    entries: Entries,
    rank: int,
    settings: Settings,
    generator: np.random.Generator,
    start: Floats | None = None,
) -> Outcome[Factors]:
    """Fit entries of about unit size, from the right factor `start` if there is one."""
    spent = 0
    if start is not None or entries.count > _AMPLE * used_freedom(entries, rank):
        right = spectral_start(entries, rank, generator) if start is None else orthonormal(start)
        steps = sweeps(entries, right, settings.tolerance, warm=start is not None)
        cheap = iterate(steps, settings, stage="sweeps", tolerance=1, limit=200)
        if cheap.stop_reason is not StopReason.STALLED:
            return cheap
        spent = cheap.iterations
    best: Outcome[Point] | None = None
    total = float(entries.row_squares().sum())
    for attempt in range(_RESTARTS if is_small(entries, rank) else 1):
        if attempt:
            right = generator.standard_normal((entries.shape[1], rank))
        elif start is not None:
            right = start
        else:
            right, count = _annealed_start(entries, rank, settings, generator)
            spent += count
        steps_ = finish(entries, right, settings.tolerance)
        run = iterate(steps_, settings, stage="Gauss-Newton", tolerance=1, limit=300)
        spent += run.iterations
        again = best is not None and math.isclose(run.state.loss, best.state.loss, rel_tol=1e-6)
        if best is None or run.state.loss < best.state.loss:
            best = run
        if again or best.state.loss < EXACT * total or out_of_time(settings):
            break
    assert best is not None
    return Outcome((best.state.left, best.state.right), best.residual, best.stop_reason, spent)


def _annealed_start(
    entries: Entries, rank: int, settings: Settings, generator: np.random.Generator
) -> tuple[Floats, int]:
    rows, columns = equilibrating_factors(entries)
    steps = anneal(entries.scaled(rows, columns), rank, generator)
    run = iterate(steps, replace(settings), stage="annealing", tolerance=0, limit=500)
    return run.state.right / columns[:, None], run.iterations
