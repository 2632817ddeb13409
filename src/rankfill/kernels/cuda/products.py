"""The product pass on the GPU: each entry's residual, then each segment's sums."""

from typing import Any

from numba import cuda

from rankfill.kernels.cuda.grid import gpu_kernel

LANES = 32


@gpu_kernel
def subtract(
    edges: Any,
    owners: Any,
    columns: Any,
    values: Any,
    data: float,
    left: Any,
    right: Any,
    rank: int,
    residuals: Any,
) -> None:
    """A warp takes a segment, and its threads take the entries in turn."""
    for item in range(cuda.grid(1), LANES * len(owners), cuda.gridsize(1)):
        segment = item // LANES
        row = owners[segment] * rank
        for e in range(edges[segment] + item % LANES, edges[segment + 1], LANES):
            residual, column = data * values[e], columns[e] * rank
            for k in range(rank):
                residual -= left[row + k] * right[column + k]
            residuals[e] = residual


@gpu_kernel
def multiply(
    edges: Any,
    residuals: Any,
    columns: Any,
    weights: Any,
    column_weights: Any,
    other: Any,
    parts: Any,
) -> None:
    """A thread takes one column of `other` for a segment. The last one sums the squares."""
    width = parts.shape[0] - 1
    for item in range(cuda.grid(1), parts.size, cuda.gridsize(1)):
        segment, k = item // (width + 1), item % (width + 1)
        parts[k, segment] = 0
        total = parts[k, segment]
        for e in range(edges[segment], edges[segment + 1]):
            term = residuals[e]
            term *= other[columns[e] * width + k] if k < width else term
            if len(weights):
                term *= weights[e]
            if len(column_weights):
                term *= column_weights[columns[e]]
            total += term
        parts[k, segment] = total
