"""The row and column scalings under which a hard problem is tried."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankfill.core.scaling import equilibrating_factors
from rankfill.core.svd import truncated_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

_DOMINANT = 1.4
_MILD_QUANTILE = 0.8


@dataclass(frozen=True)
class Rescaled:
    """Entries times row and column factors. An exact fit of them is one of the originals."""

    entries: Entries
    rows: Floats
    columns: Floats

    def undo(self, left: Floats, right: Floats) -> tuple[Floats, Floats]:
        """Factors of the original matrix."""
        return left / self.rows[:, None], right / self.columns[:, None]


def rescalings(entries: Entries, generator: np.random.Generator) -> Iterator[Rescaled]:
    """A full and a mild equilibration, the more promising first.

    The full one undoes unequal scales. But where one component dominates, the small lines are
    small in that component alone, and enlarging them makes all the other components coherent.
    """

    def rescaled(quantile: float) -> Rescaled:
        factors = equilibrating_factors(entries, quantile)
        return Rescaled(entries.scaled(*factors), *factors)

    full = rescaled(0.0)
    top = truncated_svd(full.entries, 2, generator, limit=3, dtype=np.float32).values
    if top[0] > _DOMINANT * top[-1]:
        del full  # Each copy of a large table counts.
        yield from map(rescaled, (_MILD_QUANTILE, 0.0))
    else:
        yield full
        yield rescaled(_MILD_QUANTILE)
