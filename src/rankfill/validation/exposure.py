"""How loosely the entries hold each cell of a low-rank estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankfill.core.svd import factor_svd
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.entries import Entries

_WIDTH = 32
_CHUNK = 4_000_000
_MANY_ENTRIES, _SINGLE_SIGNAL = 2_000_000, 30
_THIN = 1 / 3  # Of the usual number of entries in a line.


@dataclass(frozen=True)
class RowPosterior:
    """Row i is `basis @ x`, where x has covariance `covariances[i]` times the noise variance."""

    basis: Floats
    covariances: Floats

    def variances(self, rows: Integers, columns: Integers) -> Floats:
        """The variance of these cells, over the noise variance."""
        result = np.empty(len(rows))
        step = max(_CHUNK // self.basis.shape[1] ** 2, 1)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            vectors = self.basis[columns[part], :, None]
            result[part] = (vectors.mT @ self.covariances[rows[part]] @ vectors)[:, 0, 0]
        return result.clip(min=0)

    def all_variances(self) -> Floats:
        """`variances` of every cell."""
        squares = (self.basis[:, :, None] * self.basis[:, None, :]).reshape(len(self.basis), -1)
        return (self.covariances.reshape(len(self.covariances), -1) @ squares.T).clip(min=0)

    def draw(self, generator: np.random.Generator) -> Floats:
        """One draw of every cell's deviation, over that of the noise."""
        normals = generator.standard_normal((*self.covariances.shape[:2], 1))
        return (self._roots @ normals)[:, :, 0] @ self.basis.T

    @cached_property
    def _roots(self) -> Floats:
        values, vectors = np.linalg.eigh(self.covariances)
        return vectors * np.sqrt(values.clip(min=0))[:, None, :]


@dataclass(frozen=True)
class Exposure:
    """The variance of a new measurement of a cell, as a multiple of the variance of the `noise`."""

    left: Floats
    right: Floats
    entries: Entries
    noise: float

    @cached_property
    def posteriors(self) -> tuple[RowPosterior, RowPosterior]:
        """Each row's posterior with the right factor held fixed, and each column's likewise."""
        svd = factor_svd(self.left / self.noise, self.right)
        svd = svd.truncated(int(np.clip(np.count_nonzero(svd.values > 1), 1, _WIDTH)))
        # Double precision would copy a large table's values, and only faint noise needs it.
        signal = svd.values[0] / np.sqrt(len(self.left) * len(self.right))
        single = self.entries.count > _MANY_ENTRIES and signal < _SINGLE_SIGNAL
        sides = []
        for side, vectors in ((self.entries, svd.right), (self.entries.T, svd.left)):
            # In this basis the rows' coordinates have unit second moments, which is their prior.
            basis = vectors * (svd.values / np.sqrt(side.shape[0]))
            covariances = side.inverse_grams(basis.astype(np.float32) if single else basis, 1.0)
            sides.append(RowPosterior(basis, covariances))
        return sides[0], sides[1]

    def at(self, rows: Integers, columns: Integers) -> Floats:
        """The exposure of these cells."""
        by_row, by_column = self.posteriors
        # Past this share of the table, one matrix product is quicker than cell by cell.
        if 20 * len(rows) > len(self.left) * len(self.right):
            return self.everywhere()[rows, columns]
        return 1 + by_row.variances(rows, columns) + by_column.variances(columns, rows)

    def least_errors(self, rows: Integers, columns: Integers) -> Floats:
        """The posterior's standard deviation in thin lines, and 0 in the others.

        Few held-out cells lie in such lines, or none, so their errors cannot set the scale there.
        """
        thin = self._thin[0][rows] | self._thin[1][columns]
        least = np.zeros(len(rows))
        if thin.any():
            least[thin] = self.noise * np.sqrt(self.at(rows[thin], columns[thin]) - 1)
        return least

    @cached_property
    def _thin(self) -> list[Mask]:
        sides = self.entries.row_counts, self.entries.column_counts
        return [counts < _THIN * np.median(counts[counts > 0]) for counts in sides]

    def everywhere(self) -> Floats:
        """The exposure of every cell."""
        by_row, by_column = self.posteriors
        return 1 + by_row.all_variances() + by_column.all_variances().T
