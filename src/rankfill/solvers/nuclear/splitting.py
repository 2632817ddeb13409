"""The same augmented Lagrangian with dense, exact steps, for where those cost less than sweeps.

That is on small tables, and on well-filled ones whose optimum has nearly full rank. A step shrinks
the singular values of Z = X + μ Y outright (Douglas–Rachford splitting).
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq

from rankfill.core.svd import Svd
from rankfill.kernels.arrays import Floats
from rankfill.solvers.nuclear.anderson import Anderson
from rankfill.solvers.nuclear.lagrangian import Sweep, dual_tilt
from rankfill.solvers.nuclear.program import Program
from rankfill.solvers.nuclear.spectral import root_of_largest

_MOST_CELLS = 4_000_000
_LEAST_SPENT = 2e7  # About 30 sweeps of a small table, which find the scale of the ridge.
_STEPS = 5  # Between two estimates.
_SETTLING = 4  # Estimates between two changes of the ridge, each of which ends the acceleration.
_BALANCE = 1 / 30  # The primal infeasibility wanted, over the dual one.
_EPSILON = float(np.finfo(float).eps)


def finished_by_splitting(program: Program, sweeps: Iterator[Sweep]) -> Iterator[Sweep]:
    """The sweeps until their rank makes them dearer than exact steps, and then those."""
    shape, count = program.entries.shape, program.entries.count
    cells, side = math.prod(shape), min(shape)
    # Costs are counted in nominal nanoseconds, since a clock would make results vary.
    step_cost = 1e5 + cells * (40 + 0.15 * side) + 0.2 * side**3
    spent = 0.0
    for sweep in sweeps:
        yield sweep
        rank = len(sweep.estimate.values)
        sweep_cost = 6e5 + count * (40 + 2 * rank) + sum(shape) * rank**2 / 2
        spent += sweep_cost
        if sweep_cost > step_cost and spent > _LEAST_SPENT and cells <= _MOST_CELLS:
            yield from _exact_steps(program, sweep)


def _exact_steps(program: Program, sweep: Sweep) -> Iterator[Sweep]:
    entries = program.entries
    cells = entries.rows * np.int64(entries.shape[1]) + entries.columns
    weights = 1.0 if entries.weights is None else entries.weights

    def spread(dual: Floats) -> Floats:
        table = np.zeros(entries.shape)
        table.put(cells, weights * dual)
        return table

    ridge, slack, nothing = sweep.ridge, 1e-4, sweep.estimate.truncated(0)
    state: Floats = sweep.estimate.left * sweep.estimate.values @ sweep.estimate.right.T
    state += ridge * spread(sweep.dual)
    mixer, settled = Anderson(state.size), 0
    while True:
        for _ in range(_STEPS):
            estimate = _shrunk(state, ridge, slack / 100)
            image = estimate.left * estimate.values @ estimate.right.T
            fitted = image.take(cells)
            reflected = entries.values - 2 * fitted + state.take(cells)
            penalty = _penalty(program, reflected, ridge * weights)
            dual = reflected / (penalty + ridge * weights)
            image.put(cells, fitted + ridge * weights * dual)
            last, state = state, mixer.next(state, image)

        residual, table = entries.values - fitted, spread(dual)
        dual_norm, tilt = _spectral_norm(table), dual_tilt(estimate, table @ estimate.right)
        penalty = 0.0 if math.isinf(penalty) else penalty
        yield Sweep(estimate, residual, dual, nothing, dual_norm, tilt, penalty, ridge)

        slack, settled = max(abs(dual_norm - 1), _EPSILON), settled + 1
        violation = program.nuclear_bound(residual - penalty * dual)
        excess = violation / (_BALANCE * slack * estimate.values.sum() or math.inf)
        if settled >= _SETTLING and excess and not 1 / 3 < excess < 3:
            factor = float(np.clip(excess**-0.5, 1 / 4, 4))
            table = estimate.left * estimate.values @ estimate.right.T
            state, ridge, settled = table + factor * (last - table), factor * ridge, 0
            mixer.forget()


def _penalty(program: Program, misses: Floats, ridges: Floats | float) -> float:
    """The program's penalty, or the one that shrinks these misses to the bound on the noise."""
    if not program.radius:
        return program.penalty
    share = program.radius / (program.length(misses) or math.ulp(0))
    if share >= 1:
        return math.inf

    def excess(penalty: float) -> float:
        return program.length(misses * (penalty / (penalty + ridges))) - program.radius

    low, high = share / (1 - share) * np.array([np.min(ridges) / 2, np.max(ridges) * 2])
    if excess(low) * excess(high) >= 0:  # The share is 1 but for rounding.
        return float(high)
    return math.exp(brentq(lambda log: excess(math.exp(log)), math.log(low), math.log(high)))


def _shrunk(table: Floats, amount: float, accuracy: float) -> Svd:
    """The table with `amount` taken off its singular values, to `accuracy` times that amount."""
    if table.shape[0] < table.shape[1]:
        right, values, left = _shrunk(table.T, amount, accuracy)
        return Svd(left, values, right)
    gram = table.T @ table
    # The Gram matrix is several times faster, but squares the condition.
    if _EPSILON * np.trace(gram) < accuracy * amount**2:
        squares, vectors = np.linalg.eigh(gram)
        order = np.flatnonzero(squares > amount**2)[::-1]
        values, right = np.sqrt(squares[order]), vectors[:, order]
        return Svd(table @ (right / values), np.maximum(values - amount, 0), right)
    left, values, right = np.linalg.svd(table, full_matrices=False)
    return Svd(left, values - amount, right.T).truncated(int((values > amount).sum()))


def _spectral_norm(table: Floats) -> float:
    tall = table if table.shape[0] >= table.shape[1] else table.T
    return root_of_largest(tall.T @ tall)
