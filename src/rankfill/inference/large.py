"""What "auto" does with millions of entries, or on a cluster: one model, and one hold-out."""

from dataclasses import replace

import numpy as np

from rankfill.core.driver import with_share_of_time
from rankfill.core.fit import Fit
from rankfill.core.freedom import used_freedom
from rankfill.core.settings import Settings
from rankfill.inference.exact import exact_completion
from rankfill.inference.intervals import held_out_uncertainty, uncertainty_of
from rankfill.inference.verdict import with_verdict
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.solvers import regularised
from rankfill.validation.folds import can_copy, some_rows
from rankfill.validation.gaps import find_gaps

# The regularised model can leave this much of an exactly low-rank table's median error, as a
# share of what row and column means leave: with unequal scales, and with few entries.
_LEFT_BY_SCALES = 0.1
_LEFT_BY_FEW = 0.5
_FEW = 2.5  # Entries a degree of freedom.
_EXAMINED = 500_000  # Entries, in whole rows, among which gaps are looked for.
_MOST_SAMPLED = 10_000_000


def solve(entries: Entries, settings: Settings) -> Fit:
    """The noisy fit, or the exact one.

    Looking for an exact fit of noisy entries costs more than fitting them, so it comes second.
    """
    fit = regularised.noisy_fit(entries, settings)
    may_be_exact = fit is None or not _is_plainly_noisy(entries, fit)
    exact = exact_completion(entries, settings) if may_be_exact else None
    return exact or noisy_fit(entries, settings, fit)


def noisy_fit(entries: Entries, settings: Settings, fit: Fit | None = None) -> Fit:
    """The fit of noisy entries, with its notes. `fit` is the regularised one, if it is at hand."""
    if not isinstance(entries, LocalEntries):  # Its pattern stays on the workers.
        return with_verdict(fit or regularised.solve(entries, settings), None)
    sample = some_rows(entries, _EXAMINED)
    gaps = find_gaps(sample, np.random.default_rng(settings.seed))
    long_gaps = can_copy(sample, gaps)
    if long_gaps and entries.count <= _MOST_SAMPLED:
        return with_verdict(_sampled(entries, settings), gaps)
    return with_verdict(fit or regularised.solve(entries, settings), gaps, untried=long_gaps)


def _sampled(entries: LocalEntries, settings: Settings) -> Fit:
    """The regularised model is tuned and tested on scattered cells, and strays in long gaps."""
    from rankfill.solvers import bayes

    def refit(training: LocalEntries, again: Settings) -> Fit:
        return bayes.solve(training, replace(again, deadline=settings.deadline))

    settings = replace(settings, tolerance=None)
    fit = bayes.solve(entries, with_share_of_time(settings, 0.5))
    uncertainty = held_out_uncertainty(refit, entries, settings, fit)
    return replace(fit, details={"model": "bayes"}, uncertainty=uncertainty)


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
