"""A file's first lines, in which the header is sought."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rankfill.core.sample import tamed
from rankfill.files.grid import Grid
from rankfill.files.numbers import loose_numbers
from rankfill.files.options import ReadOptions
from rankfill.kernels.arrays import Floats, Integers, Mask

TOP_LINES = 200


@dataclass(frozen=True)
class Top:
    """Lines of cells, each as a number with either decimal mark, as a word, or as neither."""

    grid: Grid
    numbers: Floats
    words: Mask
    filled: Mask

    @classmethod
    def of(cls, grid: Grid, options: ReadOptions) -> Self:
        """Judge every cell of a grid."""
        numbers, words = loose_numbers(grid.cells, options)
        shape = len(grid), grid.width
        return cls(grid, tamed(numbers).reshape(shape), words.reshape(shape), grid.filled())

    def __len__(self) -> int:
        return len(self.grid)

    @property
    def known(self) -> Mask:
        """Which cells are numbers."""
        return ~np.isnan(self.numbers)

    @property
    def sizes(self) -> Integers:
        """How many cells each line fills."""
        return self.filled.sum(axis=1)

    def valued(self, first: int) -> Mask:
        """The columns that hold more numbers than words, from a row on."""
        return self.known[first:].sum(axis=0) > self.words[first:].sum(axis=0)

    def below(self, first: int) -> "Top":
        """The lines from a row on."""
        rows = slice(first, None)
        return Top(
            self.grid.between(first), self.numbers[rows], self.words[rows], self.filled[rows]
        )
