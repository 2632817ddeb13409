"""Entries held on Dask workers."""

import math
from dataclasses import fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from rankfill.cluster import tasks
from rankfill.cluster.blocks import Blocks
from rankfill.cluster.tasks import Arguments
from rankfill.core.errors import InputError
from rankfill.core.limits import MAX_ENTRIES
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.compile import frozen
from rankfill.kernels.entries import Entries, RowSystems, Want, check_product
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern

_BY_COLUMN = frozenset({"right", "offsets", "column_weights"})


class ClusterEntries(Entries):
    """Every entry is held twice: in a block of whole rows, and in a block of whole columns.

    A row's sums are therefore made in one place, exactly as on one machine. A pass sends one
    factor to the workers and brings back their rows of the other.
    """

    def __init__(self, rows: Blocks, columns: Blocks, counts: list[Integers] | None = None) -> None:
        self.shape = int(rows.cuts[-1]), int(columns.cuts[-1])
        self.by_row, self.by_column = rows, columns
        self._counts = counts or [
            frozen(np.concatenate(side.run(tasks.row_counts)), np.int64) for side in (rows, columns)
        ]

    @property
    def T(self) -> Self:
        return type(self)(self.by_column, self.by_row, self._counts[::-1])

    @property
    def row_counts(self) -> Integers:
        return self._counts[0]

    @cached_property
    def typical_size(self) -> float:
        return math.hypot(*self.by_row.run(tasks.length)) / math.sqrt(self.count or 1) or 1.0

    def gram_pass(self, systems: RowSystems, want: Want) -> tuple[Floats, Floats]:
        systems.check(self.shape)
        terms = {field.name: getattr(systems, field.name) for field in fields(systems)}
        by_row = {
            name: terms.pop(name)
            for name, term in list(terms.items())
            if name not in _BY_COLUMN and np.shape(term)[:1] == self.shape[:1]
        }
        return _joined(self.by_row.run(tasks.gram_pass, {**terms, "want": want}, by_row))

    def product_pass(
        self,
        left: Floats,
        right: Floats,
        other: Floats,
        data: float,
        column_weights: Floats | None,
    ) -> tuple[Floats, Floats]:
        check_product(self.shape, left, right, other, column_weights)
        shared = {
            "right": right,
            "other": None if other is right else other,
            "data": data,
            "column_weights": column_weights,
        }
        return _joined(self.by_row.run(tasks.product_pass, shared, {"left": left}))

    def scaled(self, rows: Floats | float, columns: Floats | float = 1.0) -> Self:
        return type(self)(
            self.by_row.derived(tasks.scaled, {"columns": columns}, {"rows": rows}),
            self.by_column.derived(tasks.scaled, {"columns": rows}, {"rows": columns}),
            self._counts,
        )

    def split(self, row_keys: Integers, column_keys: Integers, share: float) -> tuple[Self, Self]:
        def part(which: int) -> tuple[Blocks, Blocks]:
            shared = {"share": share, "which": which}
            rows, columns = (
                side.derived(tasks.split, {**shared, "column_keys": other}, {"row_keys": own})
                for side, own, other in (
                    (self.by_row, row_keys, column_keys),
                    (self.by_column, column_keys, row_keys),
                )
            )
            return rows, columns

        return type(self)(*part(0)), type(self)(*part(1))

    def gathered(self, first: int = 0, last: int | None = None) -> LocalEntries:
        """The entries of the rows from `first` up to `last`, in a matrix of the same shape."""
        span = slice(first, last).indices(self.shape[0])[:2]
        counts = np.zeros(self.shape[0] + 1, np.int64)
        counts[1:][first:last] = self.row_counts[first:last]
        if (count := counts.sum()) > MAX_ENTRIES:
            raise InputError(
                f"this needs all {count:,} entries on one machine, whose limit is {MAX_ENTRIES:,}; "
                "ask for the cells that you need with predict or at (--at), or with top (--top)"
            )
        spans = [
            Arguments({"span": np.clip(span, low, high) - low})
            for low, high in pairwise(self.by_row.cuts)
        ]
        columns, values = _joined(self.by_row.run_each(tasks.cells, Arguments(), spans))
        return LocalEntries(Pattern(self.shape, counts.cumsum(), columns), values)


def _joined(pairs: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    first, second = map(np.concatenate, zip(*pairs, strict=True))
    return first, second
