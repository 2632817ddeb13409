"""Numbering the labels of a long table, a batch of lines at a time."""

import numpy as np
from numpy.typing import NDArray

from rankfill.kernels.arrays import Integers
from rankfill.kernels.compile import frozen, kernel
from rankfill.kernels.vectors import prefetch

_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio.
_AHEAD = 24  # Keys between the prefetch of a slot and its use.


class Numbering:
    """Gives each distinct 64-bit key the next number when it first appears."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((1 << 12, 2), np.uint64)  # A key, and its number plus one.

    def number(self, keys: Integers, numbers: Integers) -> Integers:
        """Fill in the `numbers` of `keys`, and give the places of the keys that were new."""
        keys, news = frozen(keys).view(np.uint64), np.empty(len(keys), np.int32)
        done, before = 0, self.count
        while True:
            step, self.count = _number(
                keys[done:], done, self._slots, self.count, numbers, news[self.count - before :]
            )
            if (done := done + step) == len(keys):
                return news[: self.count - before].copy()
            self._grow()

    def _grow(self) -> None:
        used = self._slots[self._slots[:, 1] > 0]
        keys = np.empty(self.count, np.uint64)
        keys[used[:, 1] - 1] = used[:, 0]
        self.count, self._slots = 0, np.zeros((2 * len(self._slots), 2), np.uint64)
        self.number(keys, np.empty(len(keys), np.int32))


@kernel
def _number(
    keys: NDArray[np.uint64],
    offset: int,
    slots: NDArray[np.uint64],
    count: int,
    numbers: Integers,
    news: Integers,
) -> tuple[int, int]:
    """Open addressing. It stops early when a quarter of the slots are used."""
    last, before = np.uint64(len(slots) - 1), count
    for e in range(len(keys)):
        key, later = keys[e], keys[min(e + _AHEAD, len(keys) - 1)]
        prefetch(slots, 2 * np.int64((later * _SPREAD >> np.uint64(32)) & last))
        slot = (key * _SPREAD >> np.uint64(32)) & last
        while slots[slot, 0] != key and slots[slot, 1]:
            slot = (slot + np.uint64(1)) & last
        if not slots[slot, 1]:
            if 4 * count >= len(slots):
                return e, count
            news[count - before] = offset + e
            count += 1
            slots[slot, 0], slots[slot, 1] = key, count
        numbers[np.uint64(offset + e)] = slots[slot, 1] - np.uint64(1)
    return len(keys), count
