"""Compiling and starting GPU kernels, which all loop over their items by the grid's stride."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import DTypeLike, NDArray

from rankfill.kernels.compile import cached

THREADS = 128
# Numba warns about smaller grids.
LEAST_BLOCKS = 128


def gpu_kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache on disk."""
    return cached(cuda.jit, function)


def launch(kernel: Any, items: int, *arguments: Any) -> None:
    """Run a kernel on a thread for each item."""
    kernel[max(-(-items // THREADS), LEAST_BLOCKS), THREADS](*arguments)


def upload(array: NDArray[Any] | None, dtype: DTypeLike) -> Any:
    """A flat copy on the device, which is empty for None."""
    return cuda.to_device(np.ascontiguousarray(() if array is None else array, dtype).reshape(-1))
