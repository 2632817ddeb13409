"""The method "least-squares": the best fit of a fixed rank, with no penalty left in it."""

import numpy as np

from rankfill.core.convergence import Factors
from rankfill.core.driver import Outcome
from rankfill.core.fit import Fit
from rankfill.core.scaling import in_own_unit
from rankfill.core.settings import Settings
from rankfill.core.svd import start_basis
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.exact import exact_factors
from rankfill.solvers.least_squares.fixed_rank import Run
from rankfill.solvers.least_squares.search import best_rank, find_rank
from rankfill.solvers.thin import settled
from rankfill.solvers.uneven import best_of_two_starts

OPTIONS = frozenset({"rank", "start", "weights"})


def solve(entries: Entries, settings: Settings) -> Fit:
    """Minimise the weighted squared error on the entries."""
    return best_of_two_starts(_solve, entries, settings)


def _solve(entries: Entries, settings: Settings) -> Fit:
    problem = _Problem(entries, settings)
    entries, run, rank = problem.entries, problem.run, settings.rank
    if (earlier := settings.start) is not None:
        rank = rank or max(earlier.rank, 1)
        start = start_basis(*problem.oriented(earlier.left, earlier.right), rank, run.generator)
        return problem.fit(run.fit(entries, rank, start))
    if rank is None:
        found = find_rank(entries, settings, run.generator)
        rank = best_rank(entries, found, settings)
        if found.fit.exact and rank == found.rank:
            return problem.fit(run.polish(found.rescaled, found.fit.svd.right[:, :rank]))
    return problem.fit(run.fit(entries, rank, None))


def exact_fit(entries: Entries, settings: Settings) -> Fit | None:
    """The fit, if the entries are exactly low-rank and it reproduces held-out cells."""
    problem = _Problem(entries, settings)
    outcome = exact_factors(problem.entries, problem.run)
    return None if outcome is None else problem.fit(outcome)


class _Problem:
    """The entries in their own unit, and tall: variable projection eliminates the rows."""

    def __init__(self, entries: Entries, settings: Settings) -> None:
        # A transpose does not keep its source alive, and the solver needs both.
        self.source, self.unit = in_own_unit(entries)
        self.wide = entries.shape[0] < entries.shape[1]
        self.entries = self.source.T if self.wide else self.source
        self.run = Run(settings, np.random.default_rng(settings.seed))

    def oriented(self, left: Floats, right: Floats) -> Factors:
        return (right, left) if self.wide else (left, right)

    def fit(self, outcome: Outcome[Factors]) -> Fit:
        left, right = self.oriented(*settled(self.entries, *outcome.state))
        return Fit(left * self.unit, right, left.shape[1], outcome.stop_reason, self.run.iterations)
