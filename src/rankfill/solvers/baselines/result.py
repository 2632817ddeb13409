"""The baselines' common last step."""

import numpy as np

from rankfill.core.driver import Outcome
from rankfill.core.fit import Fit
from rankfill.core.svd import Svd


def fit_in_units(outcome: Outcome[Svd], unit: float) -> Fit:
    """The fit for a run on entries that were divided by `unit`."""
    left, right = outcome.state.balanced()
    rank = left.shape[1]
    if not rank:
        left, right = np.zeros((len(left), 1)), np.zeros((len(right), 1))
    details = {"optimality_residual": outcome.residual}
    return Fit(left * unit, right, rank, outcome.stop_reason, outcome.iterations, details)
