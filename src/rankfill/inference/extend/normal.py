"""Rows as draws from a normal distribution: a low-rank covariance, and each column's noise."""

from dataclasses import dataclass

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.validation.exposure import RowPosterior

# A row's scale is learned from its entries as if it had this many more of the usual scale.
_SCALE_PRIOR = 5.0
_WILD = 5.0  # Standard deviations, times the row's usual number of them.


@dataclass(frozen=True)
class NormalRows:
    """Rows are `mean + basis @ x + e`: x is standard normal, and e has the variances `noises`."""

    mean: Floats
    basis: Floats
    noises: Floats

    @property
    def variances(self) -> Floats:
        """Each column's variance, without its noise."""
        return (self.basis**2).sum(axis=1)

    def tamed(self, entries: LocalEntries) -> LocalEntries:
        """The entries, with any that is wild for its column, and for its row too, drawn in.

        A column that hardly varied so far would otherwise throw the whole row off.
        """
        rows, means = entries.rows, self.mean[entries.columns]
        spreads = np.sqrt(self.variances + self.noises)[entries.columns]
        scores = (entries.values - means) / spreads
        logs, others = np.log(np.abs(scores).clip(min=1)), entries.row_counts[rows] - 1
        usual = np.where(
            others > 0, (np.bincount(rows, logs)[rows] - logs) / others.clip(min=1), logs
        )
        limits = _WILD * np.exp(usual)
        return entries.with_values(means + spreads * scores.clip(-limits, limits))

    def solve(self, entries: LocalEntries) -> tuple[Floats, Floats]:
        """Factors of the rows' posterior means."""
        x = entries.solve_rows(self.basis, 1.0, offsets=self.mean, column_weights=1 / self.noises)
        return np.column_stack([x, np.ones(len(x))]), np.column_stack([self.basis, self.mean])

    def deviations(self, entries: LocalEntries, cells: tuple[Integers, Integers] | None) -> Floats:
        """The standard deviations of these cells, or of all. Surprising rows get wider ones."""
        left, right = self.solve(entries)
        surprise = entries.row_losses(left, right, 1 / self.noises) + (left[:, :-1] ** 2).sum(1)
        scales = (_SCALE_PRIOR + surprise) / (_SCALE_PRIOR + entries.row_counts)
        covariances = entries.inverse_grams(self.basis, 1.0, column_weights=1 / self.noises)
        posterior = RowPosterior(self.basis, covariances)
        if cells is None:
            return np.sqrt((posterior.all_variances() + self.noises) * scales[:, None])
        return np.sqrt((posterior.variances(*cells) + self.noises[cells[1]]) * scales[cells[0]])


def moments(coordinates: Floats, directions: Floats, trace: float = 0.0) -> tuple[Floats, Floats]:
    """The mean of the rows `coordinates @ directions.T`, and a root of their covariance.

    A `trace` of the mean itself lets a new row be a multiple of rows that are all the same.
    """
    mean = coordinates.mean(axis=0)
    spread = np.vstack([(coordinates - mean) / np.sqrt(max(len(coordinates) - 1, 1)), trace * mean])
    _, values, vectors = np.linalg.svd(np.linalg.qr(spread, mode="r"), full_matrices=False)
    return directions @ mean, directions @ (vectors.T * values)
