"""Entries held in this process's memory."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from rankfill.kernels import bands, products
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.entries import Entries, RowSystems, Want
from rankfill.kernels.pattern import Pattern


class LocalEntries(Entries):
    """Entries in memory, which adds operations on vectors of one number an entry.

    Such vectors are in the order of `rows`, `columns` and `values`: by row, then by column.
    """

    def __init__(self, pattern: Pattern, values: Floats, weights: Floats | None = None) -> None:
        if len(values) != len(pattern.columns) or (
            weights is not None and weights.shape != values.shape
        ):
            raise ValueError("there must be one value and one weight for each cell")
        self.pattern = pattern
        self.shape = pattern.shape
        self.values = values
        self.weights = weights
        self._cast: dict[np.dtype[Any], tuple[Floats, Floats | None]] = {}
        # A transpose links back weakly, so that memory is freed without the cycle collector.
        self._transposed: Callable[[], Self | None] = lambda: None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pattern, self.values, self.weights)

    @property
    def rows(self) -> Integers:
        """Each entry's row."""
        return self.pattern.rows

    @property
    def columns(self) -> Integers:
        """Each entry's column."""
        return self.pattern.columns

    @property
    def row_counts(self) -> Integers:
        return self.pattern.row_counts

    @property
    def column_counts(self) -> Integers:
        return self.pattern.column_counts

    @property
    def count(self) -> int:
        return len(self.values)

    @cached_property
    def typical_size(self) -> float:
        return products.root_mean_square(self.values) or 1.0

    @property
    def T(self) -> Self:
        if (known := self._transposed()) is not None:
            return known
        pattern, values = self.pattern.transpose(self.values)
        weights = None if self.weights is None else self.pattern.transpose(self.weights)[1]
        made = type(self)(pattern, values, weights)
        self._transposed, made._transposed = lambda: made, weakref.ref(self)
        return made

    def gram_pass(self, systems: RowSystems, want: Want) -> tuple[Floats, Floats]:
        return bands.gram_pass(self.pattern, *self._in(systems.right.dtype), systems, want)

    def product_pass(
        self,
        left: Floats,
        right: Floats,
        other: Floats,
        data: float,
        column_weights: Floats | None,
    ) -> tuple[Floats, Floats]:
        return bands.product_pass(
            self.pattern, *self._in(other.dtype), left, right, other, data, column_weights
        )

    def scaled(self, rows: Floats | float, columns: Floats | float = 1.0) -> Self:
        return self.with_values(products.scale_values(self.pattern, self.values, rows, columns))

    def split(self, row_keys: Integers, column_keys: Integers, share: float) -> tuple[Self, Self]:
        held = self.pattern.hashed(row_keys, column_keys, share)
        return self.subset(~held), self.subset(held)

    def gathered(self) -> Self:
        return self

    def predict(self, left: Floats, right: Floats) -> Floats:
        """`left @ right.T` at each entry."""
        return products.predict(left, right, self.rows, self.columns)

    def with_values(self, values: Floats) -> Self:
        """The same cells and weights with other values."""
        return type(self)(self.pattern, values, self.weights)

    def with_weights(self, weights: Floats | None) -> Self:
        """The same cells and values with other weights."""
        return type(self)(self.pattern, self.values, weights)

    def subset(self, keep: Mask) -> Self:
        """The entries that `keep` marks, in a matrix of the same shape."""
        weights = None if self.weights is None else self.weights[keep]
        pattern = self.pattern.subset(keep)
        return type(self)(pattern, self.pattern.kept(self.values, keep, pattern.starts), weights)

    def _in(self, dtype: np.dtype[Any]) -> tuple[Floats, Floats | None]:
        if dtype not in self._cast:
            weights = None if self.weights is None else np.ascontiguousarray(self.weights, dtype)
            self._cast[dtype] = np.ascontiguousarray(self.values, dtype), weights
        return self._cast[dtype]
