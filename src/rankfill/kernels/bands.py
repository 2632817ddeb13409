"""Passes whose factor is too large for the cache, made one band of its rows at a time.

The columns of a tall table each reach all over the factor of the rows, and wait for memory at
every entry. Cut into bands, the same kernels run twice as fast, and the bands' sums add up.
"""

import numpy as np

from rankfill.kernels import gram, products
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import RowSystems, Want, check_product
from rankfill.kernels.pattern import Pattern
from rankfill.kernels.vectors import padded

_BAND_BYTES = 2**22
_LEAST_RUN = 128  # Entries that a row has in a band, on average.


def gram_pass(
    pattern: Pattern, values: Floats, weights: Floats | None, systems: RowSystems, want: Want
) -> tuple[Floats, Floats]:
    """See `Entries.gram_pass`."""
    right, height, rank = systems.right, pattern.shape[0], systems.right.shape[1]
    if (count := _band_count(pattern, padded(rank, values.dtype) * values.itemsize, rank**2)) == 1:
        return gram.gram_pass(pattern, values, weights, systems, want)
    systems.check(pattern.shape)
    nothing = np.zeros((1, rank, rank), right.dtype)
    bare = RowSystems(
        right, nothing, offsets=systems.offsets, column_weights=systems.column_weights
    )
    parts = gram.gram_pass(pattern.in_bands(count), values, weights, bare, Want.EQUATIONS)
    matrices, vectors = (_summed(part, count) for part in parts)
    if systems.row_weights is not None:
        matrices *= systems.row_weights[:, None, None]
        vectors *= systems.row_weights[:, None]
    matrices += systems.prior
    vectors += 0 if systems.shift is None else systems.shift
    # With the sums as its prior, a table with no entries has the same systems.
    empty = Pattern((height, 0), np.zeros(height + 1, np.int32), pattern.columns[:0])
    summed = RowSystems(right[:0], matrices, vectors, noise=systems.noise, ridges=systems.ridges)
    return gram.gram_pass(empty, values[:0], None, summed, want)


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
    width = sum(padded(factor.shape[1], values.dtype) for factor in (right, other))
    rest = right, other, data, column_weights
    if (count := _band_count(pattern, width * values.itemsize, 4 * width)) == 1:
        return products.product_pass(pattern, values, weights, left, *rest)
    check_product(pattern.shape, left, right, other, column_weights)
    banded, lefts = pattern.in_bands(count), np.tile(left, (count, 1))
    product, squares = products.product_pass(banded, values, weights, lefts, *rest)
    return _summed(product, count), _summed(squares, count)


def _band_count(pattern: Pattern, row_bytes: int, least_run: int) -> int:
    """A power of two, or 1 where the factor fits or a row's runs would be too short to pay."""
    needed = round(pattern.shape[1] * row_bytes / _BAND_BYTES)
    if needed <= 1:
        return 1
    afforded = len(pattern.columns) // (pattern.shape[0] * max(_LEAST_RUN, least_run))
    count = min(1 << (needed - 1).bit_length(), 1 << afforded.bit_length() >> 1)
    return count if 2 * count >= needed else 1


def _summed(parts: Floats, count: int) -> Floats:
    return parts.reshape(count, len(parts) // count, *parts.shape[1:]).sum(axis=0)
