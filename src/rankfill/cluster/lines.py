"""What a worker does with a partition of a long frame, on its way into blocks."""

import threading
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from distributed import get_worker

from rankfill.cluster.tasks import Block
from rankfill.core.axes import series_axis
from rankfill.core.errors import InputError
from rankfill.core.frames import Frame
from rankfill.core.labels import Objects, as_objects
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import sort_entries
from rankfill.kernels.threads import using

# A pandas index builds its hash table on first use, which is not safe from two threads.
_lookup_lock = threading.Lock()


class Piece(NamedTuple):
    """The lines of one partition that belong to one block."""

    rows: Integers
    columns: Integers
    values: Floats


@dataclass(frozen=True)
class Lines:
    """A partition's values, and for each axis their places in a tally of its own labels."""

    codes: tuple[Integers, Integers]
    tallies: tuple[pd.Series, pd.Series]
    values: Floats

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in (*self.codes, *self.tallies, self.values))


def coded(partition: pd.DataFrame, note: int | None = None) -> Lines:
    """Check a partition whose first three columns are the row, the column and the value.

    With `note`, a hash of the column at that place stands in for each value.
    """
    (rows, row_tally), (columns, column_tally) = (_tally(partition.iloc[:, k]) for k in (0, 1))
    values = _numbers(partition)
    known = np.isfinite(values)
    if note is not None:
        hashes = pd.util.hash_pandas_object(partition.iloc[:, note], index=False).to_numpy()
        values = (hashes >> 12).astype(np.float64)
    if not known.all():
        rows, columns, values = rows[known], columns[known], values[known]
    return Lines((rows, columns), (row_tally, column_tally), values)


def tally_of(lines: Lines, axis: int) -> pd.Series:
    """How many lines each label has, in order of first appearance."""
    return lines.tallies[axis]


def merged(*tallies: pd.Series) -> pd.Series:
    """The tally of several partitions in a row."""
    filled = [tally for tally in tallies if len(tally)] or tallies[:1]
    return pd.concat(filled).groupby(level=0, sort=False).sum()


def ordered(tally: pd.Series) -> pd.Series:
    """The tally in the order that one machine gives the labels."""
    if not len(tally):
        raise InputError("the frame is empty, so there is nothing to complete from")
    positions = series_axis(nw.from_native(tally.index.to_series(), series_only=True), "").positions
    return tally.iloc[np.argsort(positions)]


def labels_and_counts(tally: pd.Series) -> tuple[Objects, Integers]:
    """A tally as plain arrays."""
    return tally.index.to_numpy(object), tally.to_numpy()


def dealt(lines: Lines, axis: int, cuts: Integers, *tallies: pd.Series) -> list[Piece]:
    """The lines for each block along `axis`, at their positions in the whole `tallies`."""
    with _lookup_lock:
        places = [
            whole.index.get_indexer(own.index).astype(np.int32)
            for whole, own in zip(tallies, lines.tallies, strict=True)
        ]
    own, other = places[axis], places[1 - axis]
    owners = cuts.searchsorted(own, side="right") - 1
    own = (own - cuts[owners]).astype(np.int32)
    owners = owners.astype(np.min_scalar_type(len(cuts))).take(lines.codes[axis])
    order = owners.argsort(kind="stable")
    edges = owners.take(order).searchsorted(np.arange(len(cuts), dtype=owners.dtype))
    return [
        Piece(
            own.take(lines.codes[axis].take(order[first:last])),
            other.take(lines.codes[1 - axis].take(order[first:last])),
            lines.values.take(order[first:last]),
        )
        for first, last in pairwise(edges)
    ]


def assembled(shape: tuple[int, int], *pieces: Piece) -> Block:
    """The block that holds these pieces, with repeated cells averaged."""
    with using(get_worker().state.nthreads):
        pattern, values, counts = sort_entries(*_joined(pieces), shape)
    repeated = 0 if counts is None else int(np.count_nonzero(counts > 1))
    return Block(LocalEntries(pattern, values), repeated)


def differing(shape: tuple[int, int], *pieces: Piece) -> tuple[int, int] | None:
    """A cell of the block that is given with two different values, if there is one."""
    rows, columns, values = _joined(pieces)
    cells = rows * np.int64(shape[1]) + columns
    order = cells.argsort()
    clashes = order[1:][(np.diff(cells[order]) == 0) & (np.diff(values[order]) != 0)]
    return (int(rows[clashes[0]]), int(columns[clashes[0]])) if len(clashes) else None


def _numbers(partition: pd.DataFrame) -> Floats:
    if not len(partition):
        return np.empty(0, np.float32)
    frame = Frame(partition)
    names = (
        None
        if frame.types[2].is_numeric()
        else as_objects(zip(*map(frame.cells, (0, 1)), strict=True))
    )
    values = frame.numbers([2], names)[:, 0]
    for at in np.flatnonzero(np.isinf(values))[:1]:
        raise InputError(
            f"the cell at row {partition.iat[at, 0]}, column {partition.iat[at, 1]} is infinite; "
            "correct it, or leave it blank"
        )
    return values


def _joined(pieces: tuple[Piece, ...]) -> Piece:
    return Piece(*map(np.concatenate, zip(*pieces, strict=True)))


def _tally(labels: pd.Series) -> tuple[Integers, pd.Series]:
    codes, distinct = labels.factorize()
    if codes.min(initial=0) < 0:
        raise InputError(f"a line has no {labels.name}; give it one, or remove the line")
    if isinstance(distinct, pd.CategoricalIndex):  # Each partition may have its own categories.
        distinct = distinct.astype(distinct.categories.dtype)
    return codes.astype(np.int32), pd.Series(np.bincount(codes), distinct)
