"""The method "least-squares": the best fit of a fixed rank, with no penalty left in it."""

from dataclasses import replace

import numpy as np

from rankfill.core.driver import iterate
from rankfill.core.fit import Fit
from rankfill.core.freedom import used_freedom
from rankfill.core.scaling import equilibrating_factors, unit_of
from rankfill.core.settings import Settings
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.fixed_rank import fit_rank
from rankfill.solvers.least_squares.search import Found, search

OPTIONS = frozenset({"rank", "start", "weights"})


def _search(entries: Entries, settings: Settings) -> Found:
    entries = entries.scaled(1 / unit_of(entries))
    rows, columns = equilibrating_factors(entries)
    steps = search(entries.scaled(rows, columns), np.random.default_rng(settings.seed))
    return iterate(
        steps, replace(settings, max_iterations=None), stage="rank", tolerance=0, limit=300
    ).state


def solve(entries: Entries, settings: Settings) -> Fit:
    """Minimise the weighted squared error on the entries."""
    rank = settings.rank or len(_search(entries, settings).svd.values)
    unit = unit_of(entries)
    scaled = entries.scaled(1 / unit)
    wide = entries.shape[0] < entries.shape[1]
    run = fit_rank(
        scaled.T if wide else scaled, rank, settings, np.random.default_rng(settings.seed)
    )
    left, right = (factor.astype(np.float64) for factor in run.state[:: -1 if wide else 1])
    return Fit(left * unit, right, rank, run.stop_reason, run.iterations)


def exact_fit(entries: Entries, settings: Settings) -> Fit | None:
    """The fit, if the entries are exactly low-rank."""
    found = _search(entries, settings)
    rank = settings.rank or len(found.svd.values)
    if not (found.exact or settings.rank) or used_freedom(entries, rank) >= entries.count:
        return None
    fit = solve(entries, replace(settings, rank=rank))
    return fit if entries.loss(fit.left, fit.right) < 1e-9 * entries.row_squares().sum() else None
