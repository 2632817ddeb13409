"""Finding the rank: anneal with room to grow, until the residual vanishes or turns to noise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankfill.core.driver import Step
from rankfill.core.freedom import testable_rank, used_freedom
from rankfill.core.limits import MAX_RANK
from rankfill.core.svd import Svd
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares import annealing

_FIRST_WIDTH = 8
_PATIENCE = 8
_VANISHED = 1e-7


@dataclass(frozen=True)
class Found:
    """The best fit so far, and whether its residual has vanished."""

    svd: Svd
    exact: bool


def search(entries: Entries, generator: np.random.Generator) -> Iterator[Step[Found]]:
    """The best fit after each level. The residual is zero once the search is over."""
    most = max(testable_rank(entries, MAX_RANK), 1)
    fit = annealing.begin(entries, min(_FIRST_WIDTH, most), generator)
    total, best, best_score, waited = fit.loss, Found(fit.svd.truncated(1), False), math.inf, 0
    while True:
        fit = annealing.cooled(entries, fit)
        active, width = max(fit.active, 1), len(fit.svd.values)
        if fit.loss <= _VANISHED**2 * total:
            yield Step(Found(fit.svd.truncated(active), True), 0.0)
        score = _score(entries, fit.loss, active)
        waited = 0 if score < best_score - 0.01 or not fit.active else waited + 1
        if score < best_score:
            best, best_score = Found(fit.svd.truncated(active), False), score
        yield Step(best, 0.0 if waited >= _PATIENCE else math.inf)
        if active >= width - 1 and width < most:
            fit = annealing.widened(entries, fit, min(width + max(4, width // 2), most), generator)


def _score(entries: Entries, loss: float, rank: int) -> float:
    """The log of the error to expect on new cells, by generalised cross-validation.

    With the exponent 2, a component fitted to noise would break even; a little more rejects it.
    """
    spare = max(1 - used_freedom(entries, rank) / entries.count, 1e-9)
    return math.log(loss) - 2.3 * math.log(spare)
