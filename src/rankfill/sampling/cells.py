"""The cells that may still be measured, held without forming the grid."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.errors import InputError
from rankfill.core.observations import checked_positions
from rankfill.kernels.arrays import Integers, Mask

Cells = tuple[Integers, Integers]

BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class OpenCells:
    """A set of cells. Immutable; make one with `OpenCells.of`.

    `keys` are sorted numbers row * width + column: of the open cells if `listed`, else of the
    closed ones. In a symmetric table a mirrored pair is one cell, the one with row <= column.
    """

    shape: tuple[int, int]
    keys: Integers
    listed: bool
    symmetric: bool

    @classmethod
    def of(cls, shape: tuple[int, int], allowed: Any = None, *, symmetric: bool = False) -> Self:
        """All cells, or those `allowed` in any form that `checked_cells` takes."""
        if symmetric and shape[0] != shape[1]:
            raise InputError(f"a symmetric table is square, not {shape[0]} by {shape[1]}")
        whole = cls(shape, np.empty(0, np.int64), False, symmetric)
        if allowed is None:
            return whole
        keys = whole._keys(*checked_cells(allowed, shape, "allowed"))
        return replace(whole, keys=_distinct(keys), listed=True)

    @property
    def count(self) -> int:
        """The number of open cells."""
        if self.listed:
            return len(self.keys)
        height, width = self.shape
        return (height * (height + 1) // 2 if self.symmetric else height * width) - len(self.keys)

    def contains(self, rows: ArrayLike, columns: ArrayLike) -> Mask:
        """Which of these cells are open."""
        found = _among(self._keys(rows, columns), self.keys) == self.listed
        return found & np.less_equal(rows, columns) if self.symmetric else found

    def among(self, rows: ArrayLike, columns: ArrayLike) -> Cells:
        """The open ones of these cells or their mirrors, once each, by row and then by column."""
        keys = _distinct(self._keys(rows, columns))
        return np.divmod(keys[_among(keys, self.keys) == self.listed], self.shape[1])

    def without(self, rows: ArrayLike, columns: ArrayLike) -> Self:
        """The same set with these cells closed."""
        keys = self._keys(rows, columns)
        if self.listed:
            return replace(self, keys=self.keys[~_among(self.keys, np.sort(keys))])
        keys = _distinct(np.sort(keys))
        if len(self.keys):
            keys = keys[~_among(keys, self.keys)]
            keys = np.insert(self.keys, np.searchsorted(self.keys, keys), keys)
        return replace(self, keys=keys)

    def blocks(self) -> Iterator[Cells]:
        """Every open cell, by row and then by column, in pieces of bounded size."""
        total = len(self.keys) if self.listed else self.shape[0] * self.shape[1]
        for start in range(0, total, BLOCK_CELLS):
            stop = min(start + BLOCK_CELLS, total)
            if self.listed:
                yield np.divmod(self.keys[start:stop], self.shape[1])
            else:
                rows, columns = np.divmod(np.arange(start, stop), self.shape[1])
                keep = self.contains(rows, columns)
                yield rows[keep], columns[keep]

    def _keys(self, rows: ArrayLike, columns: ArrayLike) -> Integers:
        first, second = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
        if self.symmetric:
            first, second = np.minimum(first, second), np.maximum(first, second)
        return first * self.shape[1] + second


def joined(*parts: Cells) -> Cells:
    """Several lists of cells as one."""
    nothing = np.empty(0, np.int64)
    return (
        np.concatenate([nothing, *(rows for rows, _ in parts)]),
        np.concatenate([nothing, *(columns for _, columns in parts)]),
    )


def checked_cells(cells: Any, shape: tuple[int, int], name: str) -> Cells:
    """Cells from a Boolean mask, a list of (row, column) pairs, or a tuple `(rows, columns)`."""
    forms = (
        f"{name} must be a Boolean mask of {shape[0]} by {shape[1]}, a list of (row, column) "
        "pairs, or a tuple of two arrays (rows, columns)"
    )
    if hasattr(cells, "tocoo"):  # A SciPy sparse mask.
        if cells.shape != shape:
            raise InputError(f"{forms}, but its shape is {cells.shape}")
        return cells.nonzero()
    try:
        array = np.asarray(list(cells) if isinstance(cells, Iterator | set | frozenset) else cells)
    except ValueError:
        raise InputError(forms) from None
    if array.dtype == bool and array.shape == shape:
        rows, columns = np.nonzero(array)
        return rows, columns
    if not array.size:
        return joined()
    two_lists = isinstance(cells, tuple) and len(cells) == 2 and not isinstance(cells[0], tuple)
    if not two_lists and array.shape == shape and array.size > 4 and np.isin(array, (0, 1)).all():
        raise InputError(f"{forms}; a mask of zeros and ones needs .astype(bool)")
    if array.dtype.kind not in "iuf" or array.ndim != 2 or 2 not in array.shape:
        raise InputError(f"{forms}, but it holds {array.dtype} in the shape {array.shape}")
    rows, columns = array if two_lists or array.shape[1] != 2 else array.T
    return (
        checked_positions(rows, shape[0], f"{name} row"),
        checked_positions(columns, shape[1], f"{name} column"),
    )


def _distinct(keys: Integers) -> Integers:
    keys = np.sort(keys, kind="stable")  # A merge: the keys mostly come in sorted runs.
    return keys[np.diff(keys, prepend=-1) > 0]


def _among(keys: Integers, ordered: Integers) -> Mask:
    if not len(ordered):
        return np.zeros(keys.shape, bool)
    return ordered[np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)] == keys
