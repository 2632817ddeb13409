"""Every kind of data as Observations. Arrays need no library but NumPy."""

import os
import sys
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.labels import Labels
from rankfill.core.limits import check_size
from rankfill.core.observations import Observations, checked_numbers, checked_shape
from rankfill.kernels.arrays import Floats, Integers


def as_observations(data: Any, *, labels: Any = None) -> Observations:
    """The measured cells of an array, a masked or sparse array, or a wide frame.

    `labels` names a frame's label columns. The data are never modified, nor referred to later.
    """
    if is_frame(data):
        from rankfill.core.wide import from_wide

        return from_wide(data, labels)
    if labels is not None:
        raise InputError(f"labels= names columns of a frame, not of {type(data).__name__}")
    if isinstance(data, Observations):
        return data
    if isinstance(data, str | os.PathLike):
        raise InputError(f"a file must be read first: pass rankfill.read({os.fspath(data)!r})")
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        return _from_sparse(data)
    table = checked_numbers(data, "the data")
    if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray):  # np.ma loads on first use.
        return from_dense(table, Labels(kind="masked"))
    return from_dense(table, Labels(kind="float32") if table.dtype == np.float32 else None)


def is_frame(data: Any) -> bool:
    """Whether the data are a data frame of any library, without importing one."""
    plain = isinstance(data, Observations | np.ndarray | list | tuple)
    return not plain and hasattr(type(data), "columns")


def from_dense(table: Floats, labels: Labels | None = None) -> Observations:
    """The cells of a table of floats that are not NaN."""
    if table.ndim != 2:
        raise InputError(
            f"the data must be a table of rows and columns, but their shape is {table.shape}"
        )
    height, width = checked_shape(table.shape)
    known = table == table
    counts = np.count_nonzero(known, axis=1)
    check_size((height, width), int(counts.sum()))
    flat = np.flatnonzero(known)
    values = table.ravel().take(flat) if table.flags.c_contiguous else table[known]
    rows = np.repeat(np.arange(height, dtype=np.int32), counts)
    flat -= np.multiply(rows, width, dtype=np.intp)
    return Observations(rows, flat, values, (height, width), labels=labels)


def _from_sparse(matrix: Any) -> Observations:
    # SciPy's own conversions sum repeats, drop stored zeros, or trust indices that may be wrong.
    if matrix.ndim != 2:
        raise InputError(f"a sparse table needs two dimensions, but its shape is {matrix.shape}")
    shape = checked_shape(matrix.shape)
    if matrix.format == "csr":
        rows, columns, values = _compressed(matrix, shape[0])
    elif matrix.format == "csc":
        columns, rows, values = _compressed(matrix, shape[1])
    elif matrix.format == "bsr":
        high, wide = matrix.blocksize
        block_rows, block_columns, blocks = _compressed(matrix, shape[0] // high)
        down, across = np.indices((high, wide)).reshape(2, -1)
        rows = np.add.outer(block_rows.astype(np.int64) * high, down).ravel()
        columns = np.add.outer(block_columns.astype(np.int64) * wide, across).ravel()
        values = blocks.ravel()
    elif matrix.format == "dia":
        along = np.arange(min(shape[1], matrix.data.shape[1]))
        down = along - matrix.offsets[:, None]
        diagonals, columns = np.nonzero((down >= 0) & (down < shape[0]))
        rows, values = down[diagonals, columns], matrix.data[diagonals, columns]
    else:
        listed = matrix.tocoo()
        (rows, columns), values = listed.coords, listed.data
    return Observations(rows, columns, values, shape)


def _compressed(matrix: Any, size: int) -> tuple[Integers, Integers, Any]:
    starts = matrix.indptr
    counts = np.diff(starts)
    stored = min(len(matrix.indices), len(matrix.data))
    if len(counts) != size or starts[0] != 0 or counts.min() < 0 or starts[-1] > stored:
        raise InputError("the sparse array is damaged: its indptr does not describe its entries")
    lines = np.repeat(np.arange(size, dtype=np.int32), counts)
    return lines, matrix.indices[: starts[-1]], matrix.data[: starts[-1]]
