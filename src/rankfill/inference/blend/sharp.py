"""Least squares as a member of the blend, for tables that are of one rank plus noise."""

from dataclasses import replace

import numpy as np

from rankfill.core.convergence import Factors
from rankfill.core.driver import out_of_time
from rankfill.core.fit import Fit, StopReason
from rankfill.core.freedom import used_freedom
from rankfill.core.settings import Settings
from rankfill.core.svd import factor_svd
from rankfill.kernels.local import LocalEntries
from rankfill.solvers import least_squares
from rankfill.solvers.bayes.run import noise_edge
from rankfill.solvers.bayes.sampler import Chain
from rankfill.validation.views import Scale

_FINEST_NOISE = 2e-3  # Under this, the sampler's single precision blurs the answer.
_CLEAR_GAP = 3.0
_ITERATIONS = 20
_LEAST_SPARE = 20  # With fewer entries to spare, a wild fit could win by luck.


def sharp_fit(
    entries: LocalEntries, scale: Scale, chain: Chain, settings: Settings
) -> Factors | None:
    """The fit at the given rank, or at a clear gap in the spectrum, or under next to no noise.

    There the priors do no good: they shrink dominant rows, and idle factors fit the noise.
    """
    if scale.view.power != 1 or out_of_time(settings):
        return None
    settings = replace(settings, start=None, tolerance=None)
    if chain.noise < _FINEST_NOISE:
        settings = replace(settings, max_iterations=3 * _ITERATIONS)
    elif scale.view.axis is not None:
        return None
    else:
        left, right = scale.factors(*(side.astype(np.float64) for side in chain.table()))
        values = factor_svd(left, right).values
        edge = noise_edge(entries, chain.noise * scale.spreads.item())
        rank = settings.rank or int(np.count_nonzero(values > 2 * edge))
        if not settings.rank and not (
            0 < rank < len(values) - 2 and values[rank - 1] > _CLEAR_GAP * values[rank]
        ):
            return None
        # Without priors, the more noise there is, the more entries it takes to do well.
        needed = 1.2 if settings.rank else 1.2 + 8 * chain.noise
        if entries.count < _LEAST_SPARE + needed * used_freedom(entries, rank):
            return None
        start = Fit(left, right, rank, StopReason.CONVERGED)
        settings = replace(
            settings, rank=rank, start=start, tolerance=chain.noise / 30, max_iterations=_ITERATIONS
        )
    fit = least_squares.solve(entries, settings)
    return fit.left, fit.right
