"""How loosely the entries hold each cell of a low-rank estimate."""

from dataclasses import dataclass

import numpy as np

from rankfill.core.svd import factor_svd
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import Entries

_WIDTH = 32
_CHUNK = 4_000_000


@dataclass(frozen=True)
class RowPosterior:
    """Row i is `basis @ x`, where x has covariance `covariances[i]` times the noise variance."""

    basis: Floats
    covariances: Floats

    def variances(self, rows: Integers, columns: Integers) -> Floats:
        """The variance of these cells, over the noise variance."""
        result = np.empty(len(rows))
        step = _CHUNK // self.basis.shape[1] ** 2
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            vectors = self.basis[columns[part]]
            images = np.einsum("nij,nj->ni", self.covariances[rows[part]], vectors)
            result[part] = np.einsum("ni,ni->n", images, vectors)
        return result.clip(min=0)


def posteriors(
    left: Floats, right: Floats, entries: Entries, noise: float
) -> tuple[RowPosterior, RowPosterior]:
    """Each row's posterior with the right factor held fixed, and each column's with the left."""
    svd = factor_svd(left, right)
    svd = svd.truncated(np.clip(np.count_nonzero(svd.values > noise), 1, _WIDTH))
    sides = []
    for side, vectors in ((entries, svd.right), (entries.T, svd.left)):
        # In this basis the rows' coordinates have unit second moments, which is their prior.
        basis = vectors * (svd.values / (noise * np.sqrt(side.shape[0])))
        sides.append(RowPosterior(basis, side.inverse_grams(basis, 1.0)))
    return sides[0], sides[1]


def exposure(
    left: Floats, right: Floats, entries: Entries, noise: float, rows: Integers, columns: Integers
) -> Floats:
    """The variance of a new measurement of these cells, as a multiple of the noise variance."""
    by_row, by_column = posteriors(left, right, entries, noise)
    return 1 + by_row.variances(rows, columns) + by_column.variances(columns, rows)
