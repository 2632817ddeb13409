"""Held-out entries beside their predictions."""

from dataclasses import dataclass, replace

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask


@dataclass(frozen=True)
class HeldOut:
    """Entries, and what a fit that had not seen them predicted.

    `baseline` is the prediction of row and column means. `copied` marks the entries hidden by a
    copy of a systematic gap. `exposures` are those under the fit that predicted, and `hints`
    (cells, k) are any other features that may go with the log of the error's size. `trust`
    holds the entries' weights.
    """

    rows: Integers
    columns: Integers
    actual: Floats
    predicted: Floats
    baseline: Floats
    copied: Mask | None = None
    exposures: Floats | None = None
    hints: Floats | None = None
    trust: Floats | None = None

    def weights(self, systematic_share: float) -> Floats:
        """Weights of mean 1 that give copied gaps the share that such gaps have in the table."""
        weights = np.ones(len(self.rows)) if self.trust is None else self.trust
        if self.copied is not None and self.copied.any() and not self.copied.all():
            share, held_share = min(systematic_share, 0.9), self.copied.mean()
            weights = weights * np.where(
                self.copied, share / held_share, (1 - share) / (1 - held_share)
            )
        return weights / weights.mean()

    def times(self, factor: float) -> "HeldOut":
        """The same cells in another unit."""
        values = self.actual, self.predicted, self.baseline
        actual, predicted, baseline = (np.float64(factor) * part for part in values)
        return replace(self, actual=actual, predicted=predicted, baseline=baseline)

    def thinned(self, count: int, generator: np.random.Generator) -> "HeldOut":
        """At most `count` of the cells."""
        if len(self.rows) <= count:
            return self
        keep = generator.choice(len(self.rows), count, replace=False)
        return replace(self, **{k: v[keep] for k, v in vars(self).items() if v is not None})
