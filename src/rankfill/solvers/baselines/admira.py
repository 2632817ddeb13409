"""Atomic decomposition for minimum rank approximation (Lee and Bresler, 2010)."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step, iterate
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.core.svd import Svd, factor_svd, truncated_svd
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.baselines.result import fit_in_units
from rankfill.solvers.rank import estimate_rank

OPTIONS = frozenset({"rank"})


def solve(entries: LocalEntries, settings: Settings) -> Fit:
    """Fit a rank-r matrix greedily, as CoSaMP fits a sparse vector.

    The tolerance bounds the relative misfit on the entries or, where noise keeps that up, the
    share of it that the last step removed.
    """
    unit = entries.typical_size
    entries = entries.scaled(1 / unit)
    rank = settings.rank or estimate_rank(entries, seed=settings.seed)
    steps = _steps(entries, rank, np.random.default_rng(settings.seed))
    tolerance = settings.tolerance or 1e-6
    outcome = iterate(steps, settings, stage="admira", tolerance=tolerance, limit=1000)
    return fit_in_units(outcome, unit)


def _steps(entries: LocalEntries, rank: int, generator: np.random.Generator) -> Iterator[Step[Svd]]:
    """Add the residual's 2r best atoms u vᵀ, fit the weights of all 3r, and prune back to r."""
    estimate = Svd(np.empty((entries.shape[0], 0)), np.empty(0), np.empty((entries.shape[1], 0)))
    residual, misfit = entries.values, math.inf
    while True:
        atoms = truncated_svd(entries.with_values(residual), 2 * rank, generator, limit=3)
        left = np.hstack([estimate.left, atoms.left])
        right = np.hstack([estimate.right, atoms.right])

        grams, sums = entries.normal_equations(right)
        normal = np.einsum("ik,ikl,il->kl", left, grams, left)
        weights = np.linalg.lstsq(normal, np.einsum("ik,ik->k", left, sums), rcond=1e-13)[0]
        previous, estimate = estimate, factor_svd(left * weights, right).truncated(rank)

        residual = entries.values - entries.predict(*estimate.balanced())
        before, misfit = misfit, float(np.linalg.norm(residual)) / math.sqrt(entries.count)
        if misfit > before:  # The paper's own rule: it is done when the misfit no longer falls.
            yield Step(previous, 0.0)
            return
        yield Step(estimate, min(misfit, 1 - misfit / before))
