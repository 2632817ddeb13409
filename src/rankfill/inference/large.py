"""What "auto" does with millions of entries, or on a cluster: one model, and one hold-out."""

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.freedom import used_freedom
from rankfill.core.settings import Settings
from rankfill.inference.exact import exact_completion
from rankfill.inference.intervals import uncertainty_of
from rankfill.kernels.entries import Entries
from rankfill.solvers import regularised

# The regularised model can leave this much of an exactly low-rank table's median error, as a
# share of what row and column means leave: with unequal scales, and with few entries.
_LEFT_BY_SCALES = 0.1
_LEFT_BY_FEW = 0.5
_FEW = 2.5  # Entries a degree of freedom.


def solve(entries: Entries, settings: Settings) -> Fit:
    """The regularised fit, or the exact one.

    Looking for an exact fit of noisy entries costs more than fitting them, so it comes second.
    """
    fit = regularised.noisy_fit(entries, settings)
    if fit is not None and _is_plainly_noisy(entries, fit):
        return fit
    return exact_completion(entries, settings) or fit or regularised.solve(entries, settings)


def _is_plainly_noisy(entries: Entries, fit: Fit) -> bool:
    held = uncertainty_of(fit)
    if not held.held_out_count:
        return False
    error, baseline = (
        np.median(np.abs(held.held_out_actual - estimates))
        for estimates in (held.held_out_predicted, held.held_out_baseline)
    )
    few = entries.count < _FEW * used_freedom(entries, max(fit.rank, 1))
    return bool(error > (_LEFT_BY_FEW if few else _LEFT_BY_SCALES) * baseline)
