"""Newton steps that bring a dual estimate Y inside the ball ‖Y‖₂ ≤ 1 at almost no cost.

Where the optimum's singular values trail off toward zero, Y is slow to settle along the smallest
components, though they hardly move the objective. Dividing all of Y by its norm loses the excess
in full. Moving only the singular values near 1, by a change on the entries, loses about its square.
"""

import numpy as np

from rankfill.core.conjugate import conjugate_gradients
from rankfill.core.svd import Svd, operator_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.nuclear.lagrangian import Sweep, frontier_width
from rankfill.solvers.nuclear.program import Program
from rankfill.solvers.nuclear.spectral import spectral_bound

_ROUNDS = 8
_DEGREE = 8
_GRADIENT_STEPS = 25


def polished_bound(
    program: Program, sweep: Sweep, slack: float, generator: np.random.Generator
) -> float:
    """A proved lower bound on the optimum, from a dual whose norm is brought near 1 + `slack`."""
    entries, estimate, dual = program.entries, sweep.estimate, sweep.dual
    rank = len(estimate.values)
    spare = generator.standard_normal((entries.shape[1], frontier_width(entries, rank)))
    block = np.hstack([estimate.right, sweep.frontier.right, spare])[:, : rank + spare.shape[1]]
    top = _leading(entries.with_values(dual), block)
    for _ in range(_ROUNDS):
        change = _wanted_change(top, estimate, slack)
        dual = dual + _least_change(entries, top.truncated(len(change)), change)
        before, top = top, _leading(entries.with_values(dual), top.right)
        if not 1 + slack < top.values[0] < before.values[0]:
            break
    norm = spectral_bound(entries.with_values(dual), top.left, top.right, generator, slack)
    return program.lower_bound(dual, norm)


def _wanted_change(top: Svd, estimate: Svd, slack: float) -> Floats:
    """What to add to each of Y's singular values, down to the last that a step could lift past 1.

    Those above 1 come down to it. Those below go up to it if they carry enough of the estimate.
    """
    shortfall = 1 - top.values
    carried = ((top.left.T @ estimate.left) * (top.right.T @ estimate.right)) @ estimate.values
    matters = carried * shortfall > slack * estimate.values.sum() / len(shortfall)
    near = int((shortfall < 0.3 * np.sqrt(abs(shortfall[0]))).sum())
    return np.where(matters | (shortfall < 0), shortfall, 0)[: max(near, len(estimate.values))]


def _least_change(entries: LocalEntries, top: Svd, change: Floats) -> Floats:
    """The least values on the entries that add `change` to these singular values, to first order.

    They are those of U S Vᵀ, for the symmetric S with sym(Uᵀ P(U S Vᵀ) V) = diag(change).
    """
    u, _, v = top

    def response(core: Floats) -> Floats:
        seen = u.T @ entries.model_times(u @ core, v, v)
        return (seen + seen.T) / 2

    core = conjugate_gradients(
        response, np.diag(change), lambda core: core, tolerance=1e-2, limit=_GRADIENT_STEPS
    )
    return entries.predict(u @ core, v)


def _leading(matrix: Entries, block: Floats) -> Svd:
    """Better leading triplets, by a Chebyshev polynomial that damps all below the block's last."""

    def triplets(start: Floats) -> Svd:
        return operator_svd(matrix.times, matrix.T.times, start, wanted=1, limit=1)

    _, values, before = triplets(block)
    middle = np.clip(values[-1] ** 2, 0.5, 0.95) / 2

    def shifted(vectors: Floats) -> Floats:
        return matrix.T.times(matrix.times(vectors)) / middle - vectors

    block = shifted(before)
    for _ in range(_DEGREE - 1):
        before, block = block, 2 * shifted(block) - before
    return triplets(block)
