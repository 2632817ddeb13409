"""The careful route: follow the fit as a log-determinant penalty fades.

At the level λ, with ε = λ / p for the observed share p, the component with singular value σ has
the ridge λ ε / (σ + ε). Components enter one by one as they rise above the sampling noise, and
large ones carry almost no bias, so neither few entries nor a high condition number mislead it.
"""

import math
from dataclasses import dataclass

import numpy as np

from rankfill.core.freedom import used_freedom
from rankfill.core.svd import Svd, factor_svd, operator_svd
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.projection import Point, descend

SHRINK = 0.88
EDGE = 1.0
FLOOR = 0.03
ITS = 6
AMPLE = 3


@dataclass(frozen=True)
class Annealed:
    """A fit at one level of the penalty. `edge` is the spectral norm of residuals like its own."""

    svd: Svd
    level: float
    share: float
    loss: float
    edge: float

    @property
    def active(self) -> int:
        """The number of components that stand above the penalty."""
        return int((self.svd.values > 0.5 * self.level / self.share).sum())


def begin(entries: Entries, width: int, generator: np.random.Generator) -> Annealed:
    """The start: leading singular vectors, at the level where the first component enters."""
    start = generator.standard_normal((entries.shape[1], width))
    svd = operator_svd(entries.times, entries.T.times, start, wanted=0, tolerance=-1, limit=3)
    share = entries.count / (entries.shape[0] * entries.shape[1])
    loss = float(entries.row_squares().sum())
    level = float(svd.values[0]) or 1.0
    return Annealed(svd._replace(values=svd.values / share / 2), level, share, loss, level)


def widened(
    entries: Entries, fit: Annealed, width: int, generator: np.random.Generator
) -> Annealed:
    """The fit with further small components, along the residual's leading directions."""
    left, right = fit.svd.balanced()
    extra = operator_svd(
        lambda block: entries.residual_times(left, right, block),
        lambda block: entries.T.residual_times(right, left, block),
        generator.standard_normal((len(right), width - right.shape[1])),
        wanted=0,
        tolerance=-1,
        limit=3,
    )
    more_left, more_right = extra._replace(values=extra.values / fit.share / 4).balanced()
    svd = factor_svd(np.hstack([left, more_left]), np.hstack([right, more_right]))
    return Annealed(svd, fit.level, fit.share, fit.loss, fit.edge)


def cooled(entries: Entries, fit: Annealed) -> Annealed:
    """The fit at the next level, which falls faster when the residual does."""
    level = min(SHRINK * fit.level, max(EDGE * fit.edge, 0.1 * fit.level))
    if level < 0.25 * fit.edge:
        level /= 2  # What is left is noise, which a lower level no longer explains.
    epsilon = level / fit.share
    ridge = level * epsilon / (fit.svd.values + epsilon)
    # A component at zero could never grow again.
    right = fit.svd.right * np.sqrt(np.maximum(fit.svd.values, FLOOR * epsilon))
    if entries.count > AMPLE * used_freedom(entries, len(ridge)):
        right = entries.T.solve_rows(entries.solve_rows(right, ridge), ridge)
        point = Point.at(entries, right, ridge)
    else:
        point, _ = descend(entries, Point.at(entries, right, ridge), ridge, 1e-6, ITS)
    svd = factor_svd(point.left, point.right)
    active = Annealed(svd, level, fit.share, point.loss, 0.0).active
    spare = max(entries.count - used_freedom(entries, active), 1)
    spread = sum(math.sqrt(entries.count / size) for size in entries.shape)
    return Annealed(svd, level, fit.share, point.loss, math.sqrt(point.loss / spare) * spread)
