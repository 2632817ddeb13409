"""What a worker does with its block of rows: the same passes as on one machine."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from distributed import get_worker

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import RowSystems, Want
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import root_mean_square
from rankfill.kernels.threads import using


@dataclass(frozen=True)
class Block:
    """The entries of consecutive rows, numbered from zero, and how many cells were repeated."""

    entries: LocalEntries
    repeated: int = 0

    def __sizeof__(self) -> int:
        # Dask decides by this what to move between workers and what to spill.
        pattern = self.entries.pattern
        return pattern.starts.nbytes + pattern.columns.nbytes + self.entries.values.nbytes


@dataclass(frozen=True)
class Arguments:
    """Named arguments in a parcel, which Dask sends whole and does not search for its keys."""

    named: dict[str, Any] = field(default_factory=dict)

    def __sizeof__(self) -> int:
        return sum(getattr(value, "nbytes", 0) for value in self.named.values())


def call(task: Callable[..., Any], block: Block, shared: Arguments, own: Arguments) -> Any:
    """Run one of the tasks below on all the worker's threads."""
    with using(get_worker().state.nthreads):
        return task(block, **shared.named, **own.named)


def gram_pass(block: Block, want: Want, **systems: Any) -> tuple[Floats, Floats]:
    """See `Entries.gram_pass`."""
    return block.entries.gram_pass(RowSystems(**systems), want)


def product_pass(
    block: Block, left: Floats, right: Floats, other: Floats | None, **rest: Any
) -> tuple[Floats, Floats]:
    """See `Entries.product_pass`. `other` is None where it is `right` again."""
    return block.entries.product_pass(left, right, right if other is None else other, **rest)


def row_counts(block: Block) -> Integers:
    """The number of entries in each row."""
    return np.diff(block.entries.pattern.starts)


def length(block: Block) -> float:
    """The root of the sum of the squared values."""
    return root_mean_square(block.entries.values) * block.entries.count**0.5


def repeated(block: Block) -> int:
    """The number of cells that were given more than once."""
    return block.repeated


def cells(block: Block, span: Integers) -> tuple[Integers, Floats]:
    """The columns and the values of a span of rows."""
    pattern = block.entries.pattern
    part = slice(*pattern.starts[span])
    return pattern.columns[part], block.entries.values[part]


def scaled(block: Block, rows: Floats | float, columns: Floats | float) -> Block:
    """See `Entries.scaled`."""
    return replace(block, entries=block.entries.scaled(rows, columns))


def split(
    block: Block, row_keys: Integers, column_keys: Integers, share: float, which: int
) -> Block:
    """One of the two parts that `Entries.split` gives."""
    return Block(block.entries.split(row_keys, column_keys, share)[which])
