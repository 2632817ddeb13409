"""The careful route: follow the fit as a log-determinant penalty fades.

At the level λ, with ε = λ / p for the observed share p, the component with singular value σ has
the ridge λ ε / (σ + ε). Components enter one by one as they rise above the sampling noise, and
large ones carry almost no bias, so neither few entries nor a high condition number mislead it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankfill.core.driver import Step
from rankfill.core.freedom import used_freedom
from rankfill.core.svd import Svd, factor_svd, operator_svd, truncated_svd
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.projection import Point, descend

_SHRINK = 0.88
# A component at zero could never grow again, so each keeps this share of ε.
_FLOOR = 0.03
# With this many entries a degree of freedom, one sweep keeps up with the level.
_AMPLE = 2.4
_GRADIENT_STEPS = 6
_VANISHED = 1e-7
_ROUNDED = 2e-5
# A singular vector with an element this large rests on a few lines.
_LOCAL = 0.2


@dataclass(frozen=True)
class Annealed:
    """A fit at one level. `edge` is the spectral norm of noise as large as its residuals."""

    svd: Svd
    level: float
    share: float
    loss: float
    first_loss: float
    edge: float

    @property
    def active(self) -> int:
        """The number of components that stand above the penalty."""
        return int((self.svd.values > 0.5 * self.level / self.share).sum())

    @property
    def exact(self) -> bool:
        """Whether the residual has vanished."""
        return self.loss <= _VANISHED**2 * self.first_loss

    @property
    def nearly_exact(self) -> bool:
        """Whether the residual is no more than rounding to five digits would leave."""
        return self.loss <= _ROUNDED**2 * self.first_loss

    @property
    def faded(self) -> bool:
        """Whether the penalty is too small beside the residual to matter."""
        return self.level < 0.01 * self.edge


def anneal(entries: Entries, rank: int, generator: np.random.Generator) -> Iterator[Step[Annealed]]:
    """Fits of one width at falling levels. The residual is zero once the penalty has faded."""
    fit = begin(entries, rank, generator)
    while True:
        fit = cooled(entries, fit)
        yield Step(fit, 0.0 if fit.exact or fit.faded else math.inf)


def begin(entries: Entries, width: int, generator: np.random.Generator) -> Annealed:
    """The leading singular vectors, at the level where the first component enters."""
    svd = truncated_svd(entries, width, generator, limit=3, dtype=np.float32)
    share = entries.count / (entries.shape[0] * entries.shape[1])
    loss = entries.loss(svd.left[:, :0], svd.right[:, :0])
    level = float(svd.values[0]) or 1.0
    return Annealed(svd._replace(values=svd.values / share / 2), level, share, loss, loss, level)


def widened(
    entries: Entries, fit: Annealed, width: int, generator: np.random.Generator
) -> Annealed:
    """The fit with further small components, along the residual's leading directions."""
    left, right = fit.svd.balanced()
    extra = operator_svd(
        lambda block: entries.residual_times(left, right, block),
        lambda block: entries.T.residual_times(right, left, block),
        generator.standard_normal((len(right), width - right.shape[1])).astype(right.dtype),
        wanted=1,
        limit=3,
    )
    more_left, more_right = extra._replace(values=extra.values / fit.share / 4).balanced()
    svd = factor_svd(np.hstack([left, more_left]), np.hstack([right, more_right]))
    return replace(fit, svd=svd)


def pruned(entries: Entries, fit: Annealed) -> Annealed:
    """An exact fit without the trailing components that only patch a few slow lines."""
    while (rank := fit.active) > 1:
        sides = (fit.svd.left, fit.svd.right)
        if max(np.abs(side[:, rank - 1]).max() for side in sides) < _LOCAL:
            break
        trial, previous = cooled(entries, replace(fit, svd=fit.svd.truncated(rank - 1))), math.inf
        while not trial.exact and trial.loss < 0.8 * previous:
            trial, previous = cooled(entries, trial), trial.loss
        if not trial.exact:
            break
        fit = trial
    return fit


def cooled(entries: Entries, fit: Annealed) -> Annealed:
    """The fit at the next level, which falls faster when the residual does."""
    level = min(_SHRINK * fit.level, max(2 * fit.edge, 0.1 * fit.level))
    if level < 0.25 * fit.edge:
        level /= 2  # What is left is noise, which a lower level no longer explains.
    epsilon, values = level / fit.share, fit.svd.values.astype(np.float64)
    ridge = level * epsilon / (values + epsilon)
    right = fit.svd.right * np.sqrt(np.maximum(values, _FLOOR * epsilon))
    if epsilon > 0.02 * values[0]:
        right = right.astype(np.float32)
    if entries.count > _AMPLE * used_freedom(entries, fit.active):
        left = entries.solve_rows(right, ridge)
        right = entries.T.solve_rows(left, ridge)
        loss = entries.loss(left, right)
    else:
        point, _ = descend(entries, Point.at(entries, right, ridge), ridge, 1e-6, _GRADIENT_STEPS)
        left, right, loss = point.left, point.right, point.loss
    fit = replace(fit, svd=factor_svd(left, right), level=level, loss=loss)
    spare = max(entries.count - used_freedom(entries, fit.active), 1)
    spread = sum(math.sqrt(entries.count / size) for size in entries.shape)
    return replace(fit, edge=math.sqrt(loss / spare) * spread)
