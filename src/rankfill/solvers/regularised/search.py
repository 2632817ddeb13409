"""Settling the rank and the penalty on held-out cells."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankfill.core.driver import Step, iterate, out_of_time
from rankfill.core.limits import MAX_RANK
from rankfill.core.settings import Settings
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.solvers.regularised.model import Data, Model, grown, residual_axes, swept

# As shares of the held-out mean square error:
SETTLED = 3e-4  # a sweep that gains or moves less has done nothing;
_WORTH_A_FACTOR = 5e-4  # the weakest factors go if together they gain less;
_WORTH_GROWING = 4e-3  # factors are added again only after a round that gained more.
_ROUGH = 5e-3  # The effects alone need not settle further: the factors will move them.
_SAME_NOISE = 0.02  # With ample entries, the noise is learned again once the error moves more.
_PENALTY_STEP = 1.5
_LEAST_NOISE_SHARE = 0.3  # Of the median squared held-out error.


@dataclass(frozen=True)
class Trial:
    """A model of the training entries and its mean square error on the held-out ones."""

    model: Model
    error: float


@dataclass(frozen=True)
class Search:
    """Fits to `training`, scored on `held`."""

    training: Data
    held: LocalEntries
    settings: Settings

    def predicted(self, model: Model) -> Floats:
        """The model's estimate of the held-out entries."""
        return predict(*model.estimate(), self.held.rows, self.held.columns)

    def effects(self, model: Model) -> Trial:
        """Row and column effects alone, from the flat model."""
        return self._settled(model, math.inf, _ROUGH)

    def factors(self, best: Trial, start: Floats | None) -> Trial:
        """Add factors, first along `start`, while the held-out error falls; keep the useful."""
        rank, shape = self.settings.rank, self.held.shape
        generator = np.random.default_rng(self.settings.seed)
        most = rank or min(MAX_RANK, min(shape) - 1)
        while best.model.rank < most and best.error > best.model.least_noise:
            if out_of_time(self.settings) and best.model.rank:
                break
            added = (rank or min(_next_rank(best.model.rank), most)) - best.model.rank
            if start is None:
                axes = residual_axes(self.training, best.model, added, generator)
            else:
                axes, start = start[:, :most], None
            trial = self._settled(grown(best.model, axes), best.error)
            if rank is None:
                trial = self._pruned(trial.model)
            gain = 1 - trial.error / best.error
            if gain > _WORTH_A_FACTOR or (rank and not best.model.rank):
                best = trial
            if gain < _WORTH_GROWING:
                break
        return best

    def penalty(self, best: Trial) -> tuple[Trial, float]:
        """The multiple of the learned priors' precision that predicts best."""
        chosen = 1.0
        for step in (_PENALTY_STEP, 1 / _PENALTY_STEP):
            while not out_of_time(self.settings) and abs(math.log(chosen)) < 2:
                trial = self._scored(swept(self.training, best.model, penalty=chosen * step)[0])
                if trial.error >= (1 - _WORTH_A_FACTOR) * best.error:
                    break
                best, chosen = trial, chosen * step
            if chosen != 1:
                break
        return best, chosen

    def _settled(self, model: Model, rival: float, tolerance: float = SETTLED) -> Trial:
        """Sweep until the held-out error stops falling, and give the best model on the way."""

        def steps(model: Model) -> Iterator[Step[Trial]]:
            errors: list[float] = []
            least_noise, learned_at, ample = 0.0, rival, self.training.is_ample(model.rank)
            while True:
                steady = (
                    ample
                    and bool(errors)
                    and math.isclose(errors[-1], learned_at, rel_tol=_SAME_NOISE)
                )
                learned_at = errors[-1] if errors and not steady else learned_at
                model, moved = swept(
                    self.training, model, least_noise=None if steady else least_noise
                )
                residuals = self.held.values - self.predicted(model)
                trial = Trial(model, self._mean_square(residuals))
                # With factors to spare, the training residuals vanish whatever the noise is.
                least_noise = _LEAST_NOISE_SHARE * float(np.median(residuals**2))
                if trial.error <= min(errors, default=math.inf):
                    best = trial
                errors.append(trial.error)
                # New factors get a few sweeps to show a gain, and more once they have one.
                patience = 3 if best.error < (1 - SETTLED) * rival else 2
                gain = min(errors[:-patience], default=math.inf) - best.error
                floor = max(best.error, model.least_noise / SETTLED)
                yield Step(best, min(moved, gain / patience) / floor)

        stage = f"trying rank {model.rank}"
        settings = replace(
            self.settings, max_iterations=min(self.settings.max_iterations or 200, 200)
        )
        return iterate(steps(model), settings, stage=stage, tolerance=tolerance, limit=200).state

    def _pruned(self, model: Model) -> Trial:
        """The fewest leading factors that predict as well as any number of them."""
        rows = model.rows.coordinates[self.held.rows].T
        columns = model.columns.coordinates[self.held.columns].T
        residuals = self.held.values - (rows[0].astype(np.float64) + columns[0])
        errors = [self._mean_square(residuals)]
        for row_factor, column_factor in zip(rows[1:], columns[1:], strict=True):
            residuals -= row_factor * column_factor
            errors.append(self._mean_square(residuals))
        rank = int(np.argmax(np.array(errors) <= (1 + _WORTH_A_FACTOR) * min(errors)))
        return Trial(model.truncated(rank), errors[rank])

    def _scored(self, model: Model) -> Trial:
        return Trial(model, self._mean_square(self.held.values - self.predicted(model)))

    def _mean_square(self, residuals: Floats) -> float:
        return float(np.average(residuals**2, weights=self.held.weights))


def _next_rank(rank: int) -> int:
    """13, 29, 61, ...: with an effect, an offset and a weight, they fill whole vectors."""
    width = 16
    while width - 3 < rank + max(2, rank // 5):
        width *= 2
    return width - 3
