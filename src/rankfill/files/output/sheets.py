"""Tables on their way to a file, made block by block while they are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rankfill.core.labels import as_objects
from rankfill.core.tabulate import label_series
from rankfill.kernels.arrays import Mask

BLOCK_CELLS = 1 << 21


class Block(NamedTuple):
    """Some lines of a sheet, and which of their cells to shade in a workbook."""

    columns: Sequence[pl.Series]
    shaded: Mask | None = None


@dataclass(frozen=True)
class Sheet:
    """A header and at least one block."""

    header: Sequence[str]
    blocks: Iterable[Block]
    name: str = "table"
    has_header: bool = True
    verbatim: frozenset[int] = frozenset()  # The columns whose text is numbers.
    # For a table from a workbook: the labels that look like numbers or dates, but were text there.
    lookalikes: frozenset[str] | None = None


def as_series(values: Any) -> pl.Series:
    """Numbers with null for NaN, or labels."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return pl.Series(values, nan_to_null=True)
    cells = as_objects(x.item() if isinstance(x, np.generic) else x for x in values)
    if {type(cell) for cell in cells} - {type(None), int} == {float}:
        return pl.Series(cells.tolist(), dtype=pl.Float64).fill_nan(None)
    return label_series(cells)
