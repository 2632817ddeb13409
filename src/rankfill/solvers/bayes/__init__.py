"""The posterior mean of a factor model with row and column effects, by Gibbs sampling."""

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.bayes.average import FactorMean
from rankfill.solvers.bayes.run import Sampling, interaction_values, sample_into, visible_rank
from rankfill.validation.units import find_units
from rankfill.validation.views import Scale

OPTIONS = frozenset({"rank", "start", "weights"})


def solve(entries: LocalEntries, settings: Settings) -> Fit:
    """Average draws until the Monte Carlo error is small beside the error of prediction.

    The Monte Carlo error is half the difference between the means of the first and the second half
    of the draws. `tolerance`, by default 0.2, bounds its typical ratio to the predictive standard
    deviation over 500 random cells; at 0.2 it adds 2% to the error.
    """
    size = entries.typical_size
    entries = entries.scaled(1 / size)
    scale = Scale(find_units(entries).safest_view, entries)
    mean = FactorMean(settings.rank)
    outcome = sample_into(mean, scale.entries, settings, Sampling(), scale.start(settings.start))
    factors, noise = mean.factors(), outcome.state.noise
    rank = settings.rank or visible_rank(interaction_values(*factors), scale.entries, noise)
    left, right = scale.factors(*factors)
    details = {"noise": size * noise * float(np.median(scale.spreads)), "draws": mean.count}
    return Fit(size * left, right, rank, outcome.stop_reason, outcome.iterations, details)
