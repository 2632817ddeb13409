"""The best fit of a given rank: the cheap route first, and dearer ones only as needed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from rankfill.core.convergence import Factors, goal
from rankfill.core.driver import Outcome, Step, iterate, out_of_time
from rankfill.core.fit import StopReason
from rankfill.core.freedom import used_freedom
from rankfill.core.settings import Settings
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares import coarse
from rankfill.solvers.least_squares.alternating import spectral_start, sweeps
from rankfill.solvers.least_squares.annealing import Annealed, anneal, pruned
from rankfill.solvers.least_squares.finishing import finish
from rankfill.solvers.least_squares.projection import dense_operations, is_direct
from rankfill.solvers.least_squares.rescaling import Rescaled, rescalings

State = TypeVar("State")

# Below this many entries a degree of freedom, plain sweeps seldom find the optimum.
_AMPLE = 1.8
_RESTARTS = 12
_RESTART_STEPS = 1000
_RESTART_OPERATIONS = 3e10


@dataclass
class Run:
    """One solve of entries of about unit size, with the steps of all its stages counted."""

    settings: Settings
    generator: np.random.Generator
    iterations: int = field(default=0, init=False)

    def fit(self, entries: Entries, rank: int, start: Floats | None) -> Outcome[Factors]:
        """The best fit, from the right factor `start` if there is one."""
        if is_ample(entries, rank):
            cheap = self.sweep(entries, rank, start)
            if cheap.stop_reason is not StopReason.STALLED:
                return cheap
        if start is None:
            guesses = []
            for rescaled, annealed in self.anneal(entries, rank):
                if annealed.nearly_exact:
                    return self._leanest(rescaled, annealed)
                guesses.append(rescaled.undo(*annealed.svd.balanced()))
            start = min(guesses, key=lambda factors: entries.loss(*factors))[1]
        return self._best_of_restarts(entries, start)

    def sweep(self, entries: Entries, rank: int, start: Floats | None) -> Outcome[Factors]:
        """The cheap route, which stalls on a hard problem."""
        start = self._coarse_start(entries, rank) if start is None else start
        cold = start is None
        right = spectral_start(entries, rank, self.generator) if start is None else start
        steps = sweeps(
            entries, right if cold else orthonormal(right), self.settings.tolerance, cold
        )
        return self._drive(steps, "sweeps", 200)

    def anneal(self, entries: Entries, rank: int) -> Iterator[tuple[Rescaled, Annealed]]:
        """The annealed fit under each scaling in turn."""
        for rescaled in rescalings(entries, self.generator):
            steps = anneal(rescaled.entries, rank, self.generator)
            yield rescaled, self._drive(steps, "annealing", 500).state

    def polish(self, rescaled: Rescaled, right: Floats) -> Outcome[Factors]:
        """Take an almost exact fit of rescaled entries to the tolerance, and undo the scaling."""
        outcome = self.descend(rescaled.entries, right)
        return replace(outcome, state=rescaled.undo(*outcome.state))

    def descend(self, entries: Entries, right: Floats) -> Outcome[Factors]:
        """The nearest optimum: by sweeps where they are quick, else by Gauss-Newton."""
        if is_ample(entries, right.shape[1]):
            cheap = self.sweep(entries, right.shape[1], right)
            if cheap.stop_reason is not StopReason.STALLED:
                return cheap
            right = cheap.state[1]
        return self._finish(entries, right)

    def _leanest(self, rescaled: Rescaled, annealed: Annealed) -> Outcome[Factors]:
        """Polish an almost exact fit, with zeros for the components that it can do without.

        Left free, those would take any values that the entries cannot see.
        """
        entries, right = rescaled.entries, annealed.svd.right
        lean = pruned(entries, annealed) if annealed.exact else annealed
        if 0 < lean.active < right.shape[1]:
            outcome = self.descend(entries, lean.svd.right[:, : lean.active])
            allowed = (5 * goal(self.settings.tolerance, 0.0)) ** 2 * annealed.first_loss
            if entries.loss(*outcome.state) <= allowed:
                zeros = (0, 0), (0, right.shape[1] - lean.active)
                padded = (np.pad(factor, zeros) for factor in outcome.state)
                return replace(outcome, state=rescaled.undo(*padded))
        return self.polish(rescaled, right)

    def _coarse_start(self, entries: Entries, rank: int) -> Floats | None:
        if (sample := coarse.row_sample(entries, rank)) is None or not is_ample(sample, rank):
            return None
        settings = replace(self.settings, tolerance=coarse.TOLERANCE, max_iterations=None)
        rough = Run(settings, self.generator).sweep(sample, rank, None)
        settled = rough.stop_reason is StopReason.CONVERGED
        return coarse.steadied(sample, rough.state[0]) if settled else None

    def _finish(self, entries: Entries, right: Floats) -> Outcome[Factors]:
        return self._drive(finish(entries, right, self.settings.tolerance), "Gauss-Newton", 300)

    def _best_of_restarts(self, entries: Entries, start: Floats) -> Outcome[Factors]:
        """Banded patterns have local minima, so a small problem runs until its best recurs."""
        best = self._finish(entries, start)
        least, exact = entries.loss(*best.state), 1e-14 * entries.row_squares().sum()
        steps = min(_RESTART_STEPS, _RESTART_OPERATIONS / dense_operations(entries, start.shape[1]))
        for _ in range(_RESTARTS if is_direct(entries, start.shape[1]) else 0):
            if least <= exact or self.iterations > steps or self._is_spent():
                break
            outcome = self._finish(entries, self.generator.standard_normal(start.shape))
            loss = entries.loss(*outcome.state)
            if math.isclose(loss, least, rel_tol=1e-7):
                break
            if loss < least:
                best, least = outcome, loss
        return best

    def _is_spent(self) -> bool:
        cap = self.settings.max_iterations
        return out_of_time(self.settings) or (cap is not None and self.iterations >= cap)

    def _drive(self, steps: Iterator[Step[State]], stage: str, limit: int) -> Outcome[State]:
        settings = self.settings
        if settings.max_iterations is not None:
            left = max(settings.max_iterations - self.iterations, 1)
            settings = replace(settings, max_iterations=left)
        outcome = iterate(steps, settings, stage=stage, tolerance=1, limit=limit)
        self.iterations += outcome.iterations
        return outcome


def is_ample(entries: Entries, rank: int) -> bool:
    """Whether there are enough entries for plain sweeps."""
    return entries.count > _AMPLE * used_freedom(entries, rank)
