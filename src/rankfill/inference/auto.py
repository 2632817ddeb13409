"""The default method: exact where the entries allow it, and otherwise chosen on held-out cells."""

from rankfill.core.driver import with_share_of_time
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.inference import large
from rankfill.inference.exact import exact_completion
from rankfill.inference.verdict import with_verdict
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.solvers import regularised

OPTIONS = frozenset({"rank", "start", "weights"})

MOST_BLENDED = 2_000_000  # Entries.
_LINE_COST = 40  # The sampler spends as long on a row or column as on so many entries.


def solve(entries: Entries, settings: Settings) -> Fit:
    """Complete the table with no settings needed."""
    if not isinstance(entries, LocalEntries) or entries.count > MOST_BLENDED:
        fit = large.solve(entries, settings)
        return fit if fit.details.get("exact") else with_verdict(fit)
    if (exact := exact_completion(entries, with_share_of_time(settings, 0.5))) is not None:
        return exact
    if is_too_large_to_blend(entries):
        return with_verdict(regularised.solve(entries, settings))
    from rankfill.inference.blend.method import blend

    return blend(entries, settings)


def is_too_large_to_blend(entries: Entries) -> bool:
    """Whether noisy entries get the regularised model alone."""
    return entries.count + _LINE_COST * sum(entries.shape) > MOST_BLENDED
