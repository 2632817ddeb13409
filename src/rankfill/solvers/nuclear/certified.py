"""Iterates with bounds on the optimal value: the duality gap decides when to stop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankfill.core.driver import Step
from rankfill.core.fit import Fit
from rankfill.core.svd import Svd
from rankfill.kernels.arrays import Floats
from rankfill.solvers.nuclear.lagrangian import Sweep, sweeps
from rankfill.solvers.nuclear.polish import polished_bound
from rankfill.solvers.nuclear.program import Program
from rankfill.solvers.nuclear.spectral import spectral_bound
from rankfill.solvers.nuclear.splitting import finished_by_splitting

_POLISH_COST = 20  # In sweeps. Easy problems are done before they could repay it.


@dataclass(frozen=True)
class Iterate:
    """An estimate, with `lower` ≤ the optimal objective ≤ `upper`, all in the data's units.

    `upper` is the objective of a feasible matrix, or above it, and is known at once. `lower`
    costs a few sweeps when first read.
    """

    program: Program
    sweep: Sweep
    seed: int
    tolerance: float
    proved: float = 0.0  # A lower bound that is known already, in the program's units.

    @property
    def rank(self) -> int:
        """The number of components."""
        return len(self.sweep.estimate.values)

    @property
    def left(self) -> Floats:
        """The estimate is `left @ right.T`."""
        return self._factors[0]

    @property
    def right(self) -> Floats:
        """The estimate is `left @ right.T`."""
        return self._factors[1]

    @property
    def nuclear_norm(self) -> float:
        """The estimate's (weighted) nuclear norm."""
        return self._norm * self.program.norm_unit

    @property
    def objective(self) -> float:
        """The estimate's objective."""
        return self._in_data_units(self._value)

    @property
    def upper(self) -> float:
        """At least the optimal objective."""
        return self._in_data_units(self._upper)

    @property
    def lower(self) -> float:
        """At most the optimal objective."""
        return self._in_data_units(self._lower)

    @property
    def gap(self) -> float:
        """The width, over `upper`, of an interval that holds this objective and the optimal one."""
        return self._gap(self._lower)

    @cached_property
    def likely_gap(self) -> float:
        """The gap if the sweep's own estimate of ‖Y‖₂ is right. It is cheap, and no proof."""
        return self._gap(max(self.proved, self._likely_lower))

    @property
    def worth_polishing(self) -> bool:
        """Whether the gap misses the tolerance, and a polished dual could meet it."""
        loss = 2 * self.sweep.tilt**2  # About what a polish leaves, by trial.
        return self._gap(self._value) + loss < self.tolerance < self.likely_gap

    def polished(self) -> "Iterate":
        """With the lower bound that a polished dual proves."""
        generator = np.random.default_rng([self.seed, 2])
        bound = polished_bound(self.program, self.sweep, self.tolerance / 10, generator)
        return replace(self, proved=max(self.proved, bound))

    def pruned(self) -> "Iterate":
        """Without its negligible components, provided that the gap still meets the tolerance."""
        estimate = self.sweep.estimate
        rank = int((estimate.values > self.tolerance * self._norm / max(self.rank, 1)).sum())
        if rank == self.rank:
            return self
        estimate = estimate.truncated(rank)
        sweep = replace(self.sweep, estimate=estimate, residual=self.program.residual(estimate))
        leaner = replace(self, sweep=sweep, proved=self._lower)
        return leaner if leaner._gap(self._lower) <= self.tolerance else self

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        return self.program.to_data(self.sweep.estimate)

    @cached_property
    def _norm(self) -> float:
        # Σ σ ‖u‖ ‖v‖ bounds the norm even if rounding has bent the singular vectors.
        u, values, v = self.sweep.estimate
        return float(values @ np.sqrt(np.einsum("ik,ik->k", u, u) * np.einsum("ik,ik->k", v, v)))

    @cached_property
    def _value(self) -> float:
        return self.program.value(self._norm, self.sweep.residual)

    @cached_property
    def _upper(self) -> float:
        return self._value + self.program.repair_cost(self.sweep.residual)

    @cached_property
    def _likely_lower(self) -> float:
        return self.program.lower_bound(self.sweep.dual, self.sweep.dual_norm)

    @cached_property
    def _lower(self) -> float:
        if self.proved >= self._likely_lower or self._gap(self.proved) <= self.tolerance:
            return self.proved
        estimate, frontier, dual = self.sweep.estimate, self.sweep.frontier, self.sweep.dual
        norm = spectral_bound(
            self.program.entries.with_values(dual),
            np.hstack([estimate.left, frontier.left]),
            np.hstack([estimate.right, frontier.right]),
            np.random.default_rng([self.seed, 1]),
            slack=max(self.likely_gap, self.tolerance / 10) / 4,
        )
        return max(self.proved, self.program.lower_bound(dual, norm))

    def _gap(self, lower: float) -> float:
        return 1 - min(lower, self._value) / self._upper if self._upper else 0.0

    def _in_data_units(self, value: float) -> float:
        program = self.program
        return value * program.norm_unit * (program.penalty * program.penalty_unit or 1.0)


def certified_steps(
    program: Program, start: Fit | None, seed: int, tolerance: float
) -> Iterator[Step[Iterate]]:
    """Steps whose residual is the relative gap; one within `tolerance` is always proved."""
    values, (rows, columns) = program.entries.values, program.entries.shape
    weights = program.entries.weights
    pull = float(np.linalg.norm(values if weights is None else values * weights))
    if program.length(values) <= program.radius or pull <= program.penalty:
        zero = Svd(np.empty((rows, 0)), np.empty(0), np.empty((columns, 0)))
        sweep = Sweep(zero, values, values, zero, pull, 0.0, program.penalty, program.penalty)
        yield Step(Iterate(program, sweep, seed, tolerance), 0.0)
        return

    first = None if start is None else program.from_data(start)
    if first is not None and not program.length(program.residual(first)) < program.length(values):
        first = None  # Zero is a better start.
    proved, next_polish, next_proof, wait = 0.0, 2 * _POLISH_COST, 0, 1
    estimates = sweeps(program, first, np.random.default_rng(seed))
    for count, sweep in enumerate(finished_by_splitting(program, estimates)):
        state = Iterate(program, sweep, seed, tolerance, proved)
        if count >= next_polish and state.worth_polishing:
            state = state.polished()
            proved, next_polish = state.proved, count + max(_POLISH_COST, count // 6)
        if not state.likely_gap <= tolerance:
            yield Step(state, state.likely_gap)
        elif count < next_proof:
            yield Step(state, math.inf)
        else:
            next_proof, wait = count + wait, wait + 2  # A proof costs several sweeps.
            yield Step(state, state.gap)
