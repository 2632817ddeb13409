"""Whether the convex optimum is close to a known matrix, decided long before it is reached."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step, iterate
from rankfill.core.leverage import significant
from rankfill.core.settings import Settings
from rankfill.core.svd import Svd, factor_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.nuclear.certified import Iterate
from rankfill.solvers.nuclear.factors import distance
from rankfill.solvers.nuclear.method import steps

_WINDOW = 6  # Sweeps over which the error must have settled.
_SAFETY = 4.0
_NEAR = 0.1  # The gap past which a steady error means nothing.
_DONE = 1e-5
_SWEEPS = 300


def recovers(
    entries: LocalEntries,
    left: Floats,
    right: Floats,
    threshold: float = 0.01,
    settings: Settings | None = None,
) -> bool:
    """Whether the optimum for these entries is within a relative `threshold` of `left @ right.T`.

    For experiments of many trials. It stops once the error lies further from the threshold than
    several times its recent drift, which is a forecast and no proof.
    """
    settings = settings or Settings()
    verdicts = _errors(steps(entries, settings), significant(factor_svd(left, right)), threshold)
    outcome = iterate(verdicts, settings, stage="nuclear", tolerance=1.0, limit=_SWEEPS)
    return outcome.state <= threshold


def _errors(
    iterates: Iterator[Step[Iterate]], truth: Svd, threshold: float
) -> Iterator[Step[float]]:
    """Each iterate's error, with a residual of 1 or less once the verdict is clear."""
    size = float(np.linalg.norm(truth.values)) or 1.0
    recent: deque[float] = deque(maxlen=_WINDOW)
    for step in iterates:
        state = step.state
        error = distance(truth, state.left, state.right) / size
        recent.append(error)
        if state.likely_gap <= _DONE:
            yield Step(error, 0.0)
        elif len(recent) < _WINDOW or state.likely_gap > _NEAR:
            yield Step(error)
        elif max(recent) < threshold / 2:
            yield Step(error, 0.0)
        else:
            drift = max(recent) - min(recent) + error * state.likely_gap
            yield Step(error, _SAFETY * drift / (abs(error - threshold) or math.ulp(threshold)))
