"""The default method: exact where the entries allow it, and otherwise chosen on held-out cells."""

from dataclasses import replace

from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.inference.exact import exact_completion
from rankfill.kernels.local import LocalEntries
from rankfill.solvers import bayes
from rankfill.validation.trials import Factors, fit_folds, plan_folds, trial_uncertainty

OPTIONS = frozenset({"rank", "start", "weights"})


def solve(entries: LocalEntries, settings: Settings) -> Fit:
    """Complete the table with no settings needed."""
    if (fit := exact_completion(entries, settings)) is not None:
        return fit

    def refit(training: LocalEntries) -> Factors:
        trial = bayes.posterior_mean(training, replace(settings, progress=None), draws=30)
        return trial.left, trial.right

    gaps, folds = plan_folds(entries, settings.seed, settings.symmetric, most=3)
    fit = bayes.posterior_mean(entries, settings, draws=60)
    final = fit.left, fit.right
    uncertainty = trial_uncertainty(entries, gaps, folds, fit_folds(refit, folds), final)
    return replace(fit, uncertainty=uncertainty)
