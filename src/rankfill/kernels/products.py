"""Low-rank products at the observed cells, and sparse products fused with them."""

import math

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.compile import frozen, kernel
from rankfill.kernels.crew import claim
from rankfill.kernels.entries import check_product
from rankfill.kernels.pattern import Pattern
from rankfill.kernels.threads import run_ranges, share_rows
from rankfill.kernels.vectors import (
    LOOKAHEAD,
    aligned_zeros,
    lanes_of,
    load,
    padded,
    padded_table,
    prefetch,
    splat,
    store,
    total,
)

_BLOCK = 128
_CACHED = 2**18  # Numbers in a factor that stays in the cache, where prefetching only costs.


def product_pass(
    pattern: Pattern,
    values: Floats,
    weights: Floats | None,
    left: Floats,
    right: Floats,
    other: Floats,
    data: float,
    column_weights: Floats | None,
) -> tuple[Floats, Floats]:
    """See `Entries.product_pass`."""
    check_product(pattern.shape, left, right, other, column_weights)
    dtype, height, rank, width = values.dtype, len(left), left.shape[1], other.shape[1]
    right_stride, other_stride = padded(rank, dtype), padded(width, dtype)
    right_table = padded_table(right, right_stride, dtype)
    other_table = right_table if other is right else padded_table(other, other_stride, dtype)
    product, squares = np.empty((height, width), dtype), np.empty(height, dtype)
    fixed = (
        *pattern.spans,
        pattern.columns,
        frozen(values),
        frozen(() if weights is None else weights, dtype),
        frozen(() if column_weights is None else column_weights, dtype),
        dtype.type(data),
        frozen(left, dtype),
        right_table.reshape(-1),
        rank,
        right_stride,
        other_table.reshape(-1),
        width,
        other_stride,
        product.reshape(-1),
        squares,
    )

    def task(cuts: Integers, board: Integers) -> None:
        _product_rows(
            board, cuts, *fixed, aligned_zeros(right_stride + other_stride + _BLOCK, dtype)
        )

    vectors = (right_stride + other_stride) / padded(1, dtype)
    share_rows(task, pattern.starts, 0.5 + vectors / 2, 20)
    return product, squares


@kernel
def _product_rows(
    board: Integers,
    cuts: Integers,
    starts: Integers,
    stops: Integers,
    columns: Integers,
    values: Floats,
    weights: Floats,
    column_weights: Floats,
    data: float,
    left: Floats,
    right: Floats,
    rank: int,
    right_stride: int,
    other: Floats,
    width: int,
    other_stride: int,
    product: Floats,
    squares: Floats,
    scratch: Floats,
) -> None:
    # The scratch holds this row of `left`, then its sums, then a block of residuals.
    lanes, zero = lanes_of(right), splat(right, 0.0)
    sums, residuals = right_stride, right_stride + other_stride
    index = np.uint64  # Unsigned, so that Numba emits no test for negative positions.
    end, far = len(columns) - 1, max(len(right), len(other)) > _CACHED
    while True:
        part = claim(board)
        if part >= len(cuts) - 1:
            return
        first, last = cuts[part], cuts[part + 1]
        for row in range(first, last):
            for k in range(rank):
                scratch[index(k)] = left[index(row * rank + k)]
            for k in range(0, other_stride, lanes):
                store(scratch, sums + k, zero)
            square = 0.0
            for block in range(starts[row], stops[row], _BLOCK):
                size = min(_BLOCK, stops[row] - block)
                for e in range(size):
                    scratch[index(residuals + e)] = data * values[index(block + e)]
                if rank:
                    head = load(scratch, 0)
                    for e in range(size):
                        if far:
                            ahead = columns[index(min(block + e + LOOKAHEAD, end))]
                            prefetch(right, ahead * right_stride)
                        at = columns[index(block + e)] * right_stride
                        terms, k = head * load(right, at), lanes
                        while k < right_stride:
                            terms += load(scratch, k) * load(right, at + k)
                            k += lanes
                        scratch[index(residuals + e)] -= total(terms)
                subtotal = data - data
                for e in range(size):
                    residual = weighted = scratch[index(residuals + e)]
                    if len(weights):
                        weighted *= weights[index(block + e)]
                    if len(column_weights):
                        weighted *= column_weights[index(columns[index(block + e)])]
                    subtotal += weighted * residual
                    scratch[index(residuals + e)] = weighted
                square += subtotal
                for k in range(0, other_stride, lanes):
                    # Two sums, so that each waits half as often for the last addition.
                    even, odd = load(scratch, sums + k), zero
                    for e in range(size):
                        if far:
                            ahead = columns[index(min(block + e + LOOKAHEAD, end))]
                            prefetch(other, ahead * other_stride + k)
                        at = columns[index(block + e)] * other_stride + k
                        term = splat(other, scratch[index(residuals + e)]) * load(other, at)
                        even, odd = odd + term, even
                    store(scratch, sums + k, even + odd)
            squares[row] = square
            for k in range(width):
                product[index(row * width + k)] = scratch[index(sums + k)]


def predict(left: Floats, right: Floats, rows: Integers, columns: Integers) -> Floats:
    """`left @ right.T` at the given cells, in float64."""
    rank, rows, columns = left.shape[1], frozen(rows, np.int32), frozen(columns, np.int32)
    if right.shape[1] != rank or len(rows) != len(columns):
        raise ValueError("the factors, or the rows and columns, differ in size")
    result = np.empty(len(rows))
    fixed = frozen(left, np.float64), frozen(right, np.float64), len(left), len(right), rank
    run_ranges(
        lambda first, last: _predict_cells(first, last, *fixed, rows, columns, result),
        len(rows),
        2 + rank / 4,
    )
    return result


@kernel
def _predict_cells(
    first: int,
    last: int,
    left: Floats,
    right: Floats,
    height: int,
    width: int,
    rank: int,
    rows: Integers,
    columns: Integers,
    result: Floats,
) -> None:
    lanes = lanes_of(left)
    whole = rank - rank % lanes
    for cell in range(first, last):
        row, column = rows[cell], columns[cell]
        if not (0 <= row < height and 0 <= column < width):
            raise IndexError("a cell lies outside the matrix")
        terms = splat(left, 0.0)
        for k in range(0, whole, lanes):
            terms += load(left, row * rank + k) * load(right, column * rank + k)
        value = total(terms)
        for k in range(whole, rank):
            value += left[np.uint64(row * rank + k)] * right[np.uint64(column * rank + k)]
        result[cell] = value


def apply_blocks(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix (m, r, r) times its own vector (m, r)."""
    return np.einsum("iab,ib->ia", matrices, vectors)


def scale_values(
    pattern: Pattern, values: Floats, rows: Floats | float, columns: Floats | float
) -> Floats:
    """Each value times its row's and its column's factor, in float64 unless nothing is lost."""
    if np.ndim(rows) == np.ndim(columns) == 0:
        factor = float(rows * columns)
        exact = math.frexp(factor)[0] == 0.5 and 1e-30 < factor < 1e30
        return values * factor if exact else values * np.float64(factor)
    scaled, by_row = np.empty(len(values)), np.broadcast_to(np.float64(rows), pattern.shape[:1])

    def scale(lines: slice, cells: slice) -> None:
        part = np.multiply(
            values[cells], by_row[lines].repeat(pattern.row_counts[lines]), scaled[cells]
        )
        part *= np.take(columns, pattern.columns[cells]) if np.ndim(columns) else columns

    pattern.in_strips(scale)
    return scaled


def root_mean_square(values: Floats) -> float:
    """The root mean square, whatever the size of the values."""
    with np.errstate(over="ignore", under="ignore"):
        chunks = (values[at : at + 2**16] for at in range(0, len(values), 2**16))
        mean = sum(float(chunk @ chunk) for chunk in chunks) / max(len(values), 1)
    if 1e-25 < mean < math.inf or not values.any():
        return math.sqrt(mean)
    largest = float(np.abs(values).max())
    return largest * math.sqrt(np.mean(np.square(values / largest, dtype=np.float64)))
