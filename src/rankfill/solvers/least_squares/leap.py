"""Skipping the rest of the annealing, once it shows a rank that plain sweeps can finish."""

from dataclasses import replace

import numpy as np

from rankfill.core.driver import iterate
from rankfill.core.fit import StopReason
from rankfill.core.settings import Settings
from rankfill.core.svd import factor_svd
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.alternating import sweeps
from rankfill.solvers.least_squares.annealing import Annealed
from rankfill.solvers.least_squares.fixed_rank import is_ample

_LEAST_ENTRIES = 20_000
_ROUGH, _FINE = 3e-3, 3e-8


def invites_leap(entries: Entries, fit: Annealed) -> bool:
    """Whether the spare components have collapsed, with the level still well above the noise."""
    rank, values = fit.active, fit.svd.values
    return (
        entries.count >= _LEAST_ENTRIES
        and 0 < rank < len(values)
        and values[rank] < 0.05 * values[rank - 1]
        and fit.level > 1.3 * fit.edge
        and is_ample(entries, rank)
    )


def leap(entries: Entries, fit: Annealed, settings: Settings) -> Annealed:
    """The exact fit at the present rank, or the same fit if sweeps find none."""
    right = np.ascontiguousarray(fit.svd.right[:, : fit.active], np.float32)
    steps = sweeps(entries, right, _FINE, cold=False)
    rough = iterate(steps, settings, stage="sweeps", tolerance=_ROUGH / _FINE, limit=15)
    near = rough.stop_reason is StopReason.CONVERGED
    if not (near and entries.loss(*rough.state) < _ROUGH**2 * fit.first_loss):
        return fit
    factors = iterate(steps, settings, stage="sweeps", tolerance=1, limit=60).state
    landed = replace(fit, svd=factor_svd(*factors), loss=entries.loss(*factors))
    return landed if landed.exact else fit
