"""Entries whose two passes run on an NVIDIA GPU, through Numba's CUDA target.

The entries stay on the device; factors travel to it and results back in each pass.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba import cuda

from rankfill.kernels.arrays import Floats
from rankfill.kernels.cuda import gram, products
from rankfill.kernels.cuda.grid import launch, upload
from rankfill.kernels.cuda.segments import Segments, fold
from rankfill.kernels.entries import RowSystems, Want, check_product
from rankfill.kernels.local import LocalEntries


def available() -> bool:
    """Whether there is a GPU and the software to compile for it."""
    return bool(cuda.is_available())


class CudaEntries(LocalEntries):
    """Sums are taken in a fixed order, so that a run can be repeated to the last bit."""

    def gram_pass(self, systems: RowSystems, want: Want) -> tuple[Floats, Floats]:
        systems.check(self.shape)
        rank, dtype = systems.right.shape[1], systems.right.dtype
        matrices, vectors = systems.results(self.shape[0], want)
        if not rank:
            return matrices, vectors
        segments, tiles = Segments.of(self.pattern), gram.tile_count(rank)
        shared = [
            upload(x, dtype) for x in (systems.right, systems.offsets, systems.column_weights)
        ]
        for rows, starts, edges in segments.batches(gram.element_count(rank)):
            height, size = len(starts) - 1, gram.element_count(rank)
            parts = cuda.device_array((size, len(edges) - 1), dtype)
            stored = segments.columns, *self._stored(dtype)
            launch(gram.sum_tiles, tiles * parts.shape[1], edges, *stored, *shared, rank, parts)
            sums = cuda.device_array((size, height), dtype)
            launch(fold, sums.size, starts, parts, sums)
            terms = (
                systems.prior,
                systems.shift,
                systems.row_weights,
                systems.noise,
                systems.ridges,
            )
            results = matrices[rows].reshape(-1), vectors[rows].reshape(-1)
            solved = [cuda.device_array(len(result), dtype) for result in results]
            launch(
                gram.solve,
                height,
                sums,
                rank,
                *(upload(x if x is None or len(x) == 1 else x[rows], dtype) for x in terms),
                dtype.type(systems.pivot_floor),
                int(want),
                *solved,
            )
            for result, source in zip(results, solved, strict=True):
                if len(result):
                    source.copy_to_host(result)
        return matrices, vectors

    def product_pass(
        self,
        left: Floats,
        right: Floats,
        other: Floats,
        data: float,
        column_weights: Floats | None,
    ) -> tuple[Floats, Floats]:
        check_product(self.shape, left, right, other, column_weights)
        dtype, rank, width = other.dtype, left.shape[1], other.shape[1]
        product, squares = np.empty((len(left), width), dtype), np.empty(len(left), dtype)
        segments, (values, weights) = Segments.of(self.pattern), self._stored(dtype)
        factor = upload(right, dtype)
        multiplier = factor if other is right else upload(other, dtype)
        shared = segments.columns, weights, upload(column_weights, dtype), multiplier
        residuals = cuda.device_array(self.count, dtype)
        launch(
            products.subtract,
            products.LANES * len(segments.owners),
            *(segments.edges, segments.owners, segments.columns, values, dtype.type(data)),
            *(upload(left, dtype), factor, rank, residuals),
        )
        for rows, starts, edges in segments.batches(width + 1):
            parts = cuda.device_array((width + 1, len(edges) - 1), dtype)
            launch(products.multiply, parts.size, edges, residuals, *shared, parts)
            sums = cuda.device_array((width + 1, len(starts) - 1), dtype)
            launch(fold, sums.size, starts, parts, sums)
            host = sums.copy_to_host()
            product[rows], squares[rows] = host[:-1].T, host[-1]
        return product, squares

    @cached_property
    def _stored(self) -> Callable[[np.dtype[Any]], tuple[Any, Any]]:
        values, weights = self.values, self.weights
        return cache(lambda dtype: (upload(values, dtype), upload(weights, dtype)))
