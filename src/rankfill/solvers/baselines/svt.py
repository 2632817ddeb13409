"""Singular value thresholding (Cai, Candès and Shen, 2010)."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step, iterate
from rankfill.core.fit import Fit
from rankfill.core.limits import MAX_RANK
from rankfill.core.settings import Settings
from rankfill.core.svd import Svd, truncated_svd
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.baselines.result import fit_in_units
from rankfill.solvers.nuclear.spectral import svd_above

OPTIONS = frozenset({"rank"})

_SAFE_STEP = 1.9  # The paper proves convergence for steps below 2.


def solve(entries: LocalEntries, settings: Settings) -> Fit:
    """Minimise τ‖X‖* + ½‖X‖² over the matrices that agree with the entries.

    The tolerance bounds its relative misfit on the entries. It is then cut to `settings.rank`.
    """
    unit = entries.typical_size
    steps = _steps(entries.scaled(1 / unit), settings)
    tolerance = settings.tolerance or 1e-6
    return fit_in_units(
        iterate(steps, settings, stage="svt", tolerance=tolerance, limit=2000), unit
    )


def _steps(entries: LocalEntries, settings: Settings) -> Iterator[Step[Svd]]:
    """X = shrink(Y, τ), then Y += δ P(M − X)."""
    generator = np.random.default_rng(settings.seed)
    cells = math.prod(entries.shape)
    most = min(*entries.shape, MAX_RANK)
    # The paper's τ = 5n is for entries of variance r, and ours have variance 1.
    threshold = 5 * math.sqrt(cells / (settings.rank or 1))
    step = 1.2 * cells / entries.count
    size = math.sqrt(entries.count)

    svd = truncated_svd(entries, 1, generator, tolerance=1e-3)
    # Skip the first steps, in which X stays zero.
    dual = math.ceil(threshold / (step * (svd.values[0] or 1.0))) * step * entries.values
    misfit, reached = 1.0, -math.inf
    while True:
        sparse = entries.with_values(dual)
        svd = svd_above(
            sparse.times,
            sparse.T.times,
            svd.right,
            threshold=threshold,
            most=most,
            tolerance=misfit / 100,
            generator=generator,
        )
        estimate = svd._replace(values=svd.values - threshold)
        estimate = estimate.truncated(int((estimate.values > 0).sum()))
        residual = entries.values - entries.predict(*estimate.balanced())
        misfit = float(np.linalg.norm(residual)) / size
        # Only the answer is cut to the rank: cut iterates would let Y grow without bound.
        yield Step(estimate.truncated(settings.rank or most), misfit)

        # The paper's long step can overshoot on few or uneven entries: the dual objective falls.
        objective = float(dual @ entries.values - estimate.values @ estimate.values / 2)
        if objective < reached - 1e-9 * abs(reached) and step > _SAFE_STEP:
            step = max(step / 2, _SAFE_STEP)
        reached = objective
        dual = dual + step * residual
