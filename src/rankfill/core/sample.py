"""The first lines of a table, and what they show about each column."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankfill.core import titles
from rankfill.kernels.arrays import Floats, Mask

SAMPLE_LINES = 5000
# The usual spellings of a missing value, in lower case.
MISSING = frozenset(
    re.split(" ", r" na n/a <na> n.a. nan -nan null none missing \n ? - -- --- – — . .. ... :")
    + re.split(" ", "#n/a #na #nv #n/d #n/b #н/д")  # Excel's, in several languages.
)
_NUMBER = re.compile(r"[\d.]+")
_QUANTITY = re.compile(r"\W{0,2}\s?\d[\d.,'\s]*(±[\d.,\s]+)?\D{0,5}")


@dataclass(frozen=True)
class Sample:
    """A table's first lines. `numbers` is NaN where a cell is blank or `words` marks it."""

    names: Sequence[str]  # Empty where a column has none.
    numbers: Floats
    words: Mask
    cells: Callable[[int], Any]  # One column, as given.
    fractional: Mask  # The columns whose type is not meant for ids.
    indexed: bool = False  # The rows have labels outside the columns.
    coded: Sequence[int] = ()  # The columns whose type or padding shows that they are labels.

    @cached_property
    def counts(self) -> Any:
        """How many numbers each column holds."""
        return np.count_nonzero(~np.isnan(self.numbers), axis=0)

    @cached_property
    def whole(self) -> Any:
        """The columns that hold numbers, all of them whole, and no words."""
        broken = (np.floor(self.numbers) < self.numbers) | self.words
        return ~broken.any(axis=0) & (self.counts > 0)

    @cached_property
    def stems(self) -> list[str]:
        """The names with # for each number."""
        return [_NUMBER.sub("#", name) for name in self.names]

    def titled(self, test: Callable[[str], bool]) -> list[bool]:
        """Which names pass a test, which is tried once for a whole numbered series."""
        firsts = dict(zip(reversed(self.stems), reversed(self.names), strict=True))
        passed = {stem: test(name) for stem, name in firsts.items()}
        return [passed[stem] for stem in self.stems]

    @cached_property
    def family(self) -> Mask:
        """The columns whose names are one of a numbered series, such as 1990 or q17."""
        sizes = Counter(self.stems)
        return np.array(["#" in stem and sizes[stem] > 1 for stem in self.stems], bool)

    @cached_property
    def text(self) -> list[int]:
        """The columns of names. A column of data with some stray words is not among them."""
        found: list[int] = []
        leading = True
        for place, worded in enumerate(np.count_nonzero(self.words, axis=0).tolist()):
            if place in self.coded or (worded and self._is_text(place, leading)):
                found.append(place)
            elif (worded or self.counts[place]) and not self._is_index(place):
                leading = False
        return found

    def texts(self, place: int) -> list[str]:
        """One column as text, so that cells of any type can be compared."""
        return list(map(str, self.cells(place)))

    def counts_lines(self, place: int) -> bool:
        """Whether a column rises by one from each line to the next."""
        column = self.numbers[:, place]
        return self.is_key(place) and len(column) > 2 and bool((np.diff(column) == 1).all())

    def is_key(self, place: int) -> bool:
        """Whether a column of numbers could name cells: whole, not negative, and never blank."""
        full = self.whole[place] and self.counts[place] == len(self.numbers)
        return bool(full and not self.fractional[place] and self.numbers[:, place].min() >= 0)

    def _is_index(self, place: int) -> bool:
        """Whether a column is like the line numbers that R and pandas put before all others."""
        return self.counts_lines(place) or (place == 0 and not self.names[0] and any(self.names))

    def _is_text(self, place: int, leading: bool) -> bool:
        words, numbers = self.words[:, place], self.counts[place]
        count, name = int(words.sum()), self.names[place]
        cornered = place == 0 and (titles.is_name(name) if name else any(self.names))
        if cornered or (titles.is_id(name) and (leading or count > numbers)):
            return True
        if count <= numbers or (not leading and (numbers or self.family[place])):
            return False
        cells = self.cells(place)
        tried = [str(cells[k]) for k in np.flatnonzero(words)[:50].tolist()]
        may_head = place == 0 and not self.indexed and count + numbers == len(words)  # As doses do.
        if not may_head and 2 * sum(map(is_quantity, tried)) > len(tried):
            return False
        if numbers and len(set(tried)) <= min(2, count // 2):  # Such as n.d. in most cells.
            return False
        if 2 * (count + numbers) > len(words):
            return True
        # A few words alone: the names of groups of rows, or remarks.
        meant = count > 2 or place == 0 or not name or titles.is_remark(name)
        return meant and not self.family[place] and (leading or not self.counts[place + 1 :].any())


def sample_height(width: int) -> int:
    """How many lines of a table its layout is judged from."""
    return min(SAMPLE_LINES, max(200, 100_000 // width))


def tamed(numbers: Floats) -> Floats:
    """The numbers, cut to a size at which judging them cannot overflow."""
    return np.clip(numbers, -1e150, 1e150)


def is_quantity(text: str) -> bool:
    """Whether it is like 12%, <10, $5 or 3 mg: a measurement that cannot be read, not a name."""
    return _QUANTITY.fullmatch(text) is not None
