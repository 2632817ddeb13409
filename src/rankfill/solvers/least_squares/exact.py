"""Telling whether the entries are exactly low-rank."""

import math
from dataclasses import replace

import numpy as np

from rankfill.core.convergence import Factors
from rankfill.core.driver import Outcome
from rankfill.core.fit import StopReason
from rankfill.core.freedom import used_freedom
from rankfill.core.svd import Svd
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.fixed_rank import Run
from rankfill.solvers.least_squares.rescaling import Rescaled
from rankfill.solvers.least_squares.search import find_rank

_HELD_CELLS = 500
_TRIES = 12
_LEAST_TOLD = 5
_NUDGE = 0.03
_REPRODUCED = 1e-4


def exact_factors(entries: Entries, run: Run) -> Outcome[Factors] | None:
    """The fit whose residual vanishes and which reproduces held-out cells, if there is one."""
    rank = run.settings.rank
    if rank is None:
        found = find_rank(entries, run.settings, run.generator)
        candidates = iter([(found.rescaled, found.fit)])
    elif used_freedom(entries, rank) < entries.count:
        candidates = run.anneal(entries, rank)
    else:
        return None
    for rescaled, annealed in candidates:
        if annealed.nearly_exact:
            svd = annealed.svd.truncated(max(annealed.active, 1))
            outcome = run.polish(rescaled, svd.right)
            converged = outcome.stop_reason is StopReason.CONVERGED
            return outcome if converged and _reproduces(rescaled, svd, annealed.loss, run) else None
        if entries.count > 3 * used_freedom(entries, len(annealed.svd.values)):
            break  # With so many entries, the scaling is not what stands in the way.
    return None


def _reproduces(rescaled: Rescaled, svd: Svd, loss: float, run: Run) -> bool:
    """Whether a refit without some cells, started a hundred times further off, finds them again.

    A fit that only interpolates cannot. Cells in thin lines cannot either, so most is enough.
    Zeros are found by any sparse fit, so the other cells are judged without them.
    """
    entries, right, rank = rescaled.entries, svd.right, len(svd.values)
    spare = entries.count - used_freedom(entries, rank)
    if spare < 1:
        return False
    share = min(max(spare / 8, 1), _HELD_CELLS) / entries.count
    # A nudge of the large components would bury the small ones, which are slow to dig out.
    values = np.maximum(svd.values / (svd.values[0] or 1.0), 1e-20, dtype=np.float64)
    allowed = max(_REPRODUCED * max(values[-1], 0.01), 10 * math.sqrt(loss / spare))
    sizes = np.minimum(_NUDGE, 100 * allowed / values) / math.sqrt(len(right))
    refit = Run(replace(run.settings, tolerance=allowed / 10, max_iterations=60), run.generator)
    # Cells missed and found: in rows that hold out only zeros, and in the others.
    tally = np.zeros((2, 2))
    for _ in range(_TRIES):
        # No line is spared: a tiny table has only thin ones.
        kept, held = entries.hold_out(share, run.generator, risk=math.inf)
        if not held.count:
            continue
        nudge = sizes * run.generator.standard_normal(right.shape)
        refit.iterations = 0
        factors = refit.descend(kept, (right + nudge).astype(np.float64)).state
        close = held.row_losses(*factors) <= held.row_counts * allowed**2
        telling = held.row_squares() > held.row_counts * allowed**2
        np.add.at(tally, (telling * 1, close * 1), held.row_counts)
        if tally[1].sum() >= _LEAST_TOLD:
            break
    missed, found = tally[1] if tally[1].any() else tally[0]
    return bool(found > missed)
