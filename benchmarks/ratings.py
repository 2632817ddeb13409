"""Planted tables with the skewed pattern of ratings data, of any size."""

from dataclasses import dataclass

import numpy as np

from benchmarks.peers import Triplets
from rankfill.experiments.planted import Planted, planted
from rankfill.kernels.products import predict

NETFLIX_SHAPE, NETFLIX_ENTRIES, RANK = (480_189, 17_770), 100_000_000, 10
_CHUNK = 2_000_000


@dataclass(frozen=True)
class Ratings:
    """A planted matrix, and the chance that a draw falls in each row and in each column."""

    truth: Planted
    chances: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, shape: tuple[int, int], generator: np.random.Generator, floor: float) -> "Ratings":
        """Rows weigh `floor` + lognormal(0, 0.7), and columns lognormal(0, 1.2)."""
        rows = floor + generator.lognormal(0, 0.7, shape[0])
        columns = generator.lognormal(0, 1.2, shape[1])
        return cls(planted(shape, RANK, generator), (rows / rows.sum(), columns / columns.sum()))

    def draw(self, count: int, generator: np.random.Generator) -> Triplets:
        """Independent cells with unit noise, in random order. Some are drawn more than once."""
        rows, columns = np.empty((2, count), np.int32)
        values = generator.standard_normal(count, np.float32)
        for first in range(0, count, _CHUNK):
            part = slice(first, first + _CHUNK)
            for lines, chances in zip((rows[part], columns[part]), self.chances, strict=True):
                counts = generator.multinomial(len(lines), chances)
                lines[:] = generator.permutation(np.repeat(np.arange(len(chances)), counts))
            values[part] += self.truth.measure(rows[part], columns[part])
        return Triplets(rows, columns, values, self.truth.shape)


def rmse(left: np.ndarray, right: np.ndarray, cells: Triplets) -> float:
    """The root mean square error of `left @ right.T` on these cells."""
    errors = predict(left, right, cells.rows, cells.columns) - cells.values
    return float(np.sqrt(np.mean(errors**2)))
