"""From a long Dask frame to blocks of rows and blocks of columns, from worker to worker."""

import math
from collections.abc import Callable
from itertools import cycle, pairwise
from operator import getitem
from typing import Any

import numpy as np
from dask import delayed
from distributed import Client, Future, wait

from rankfill.cluster import lines
from rankfill.cluster.blocks import Blocks, gathered, live_workers, submit_to
from rankfill.core.labels import Objects, as_objects
from rankfill.core.limits import check_size
from rankfill.kernels.arrays import Integers

_BLOCK_LINES = 2**27  # At most about this many lines are sorted at once, in 4 GB.
_FAN_IN = 8


class Shuffle:
    """A frame's lines, checked and numbered on the workers. Only the labels come to this process.

    The frame's first three columns are the row, the column and the value.
    """

    def __init__(self, client: Client, frame: Any) -> None:
        self.client, self.frame = client, frame
        self.partitions = self._coded(None)
        self.tallies = [self._tally(axis) for axis in (0, 1)]
        axes = gathered(client, client.map(lines.labels_and_counts, self.tallies, pure=False))
        self.labels: list[Objects] = [as_objects(labels) for labels, _ in axes]
        self.shape = len(self.labels[0]), len(self.labels[1])
        check_size(self.shape)
        self.workers = live_workers(client)
        each = math.ceil(axes[0][1].sum() / len(self.workers) / _BLOCK_LINES)
        self.cuts = [_cuts(counts, each * len(self.workers)) for _, counts in axes]

    def blocks(self, axis: int) -> Blocks:
        """The entries in blocks of rows, or of columns."""
        futures = self._by_block(lines.assembled, self.partitions, axis)
        wait(futures)  # One axis at a time, so that the workers hold the pieces of only one.
        return Blocks(self.client, self.cuts[axis], futures)

    def differing(self, place: int) -> tuple[int, int] | None:
        """A repeated cell whose lines differ in the frame's column at `place`."""
        found = gathered(self.client, self._by_block(lines.differing, self._coded(place), 0))
        for first, cell in zip(self.cuts[0], found, strict=False):
            if cell is not None:
                return first + cell[0], cell[1]
        return None

    def _coded(self, note: int | None) -> list[Future]:
        frame = self.frame[list(self.frame.columns[:3])] if note is None else self.frame
        code = delayed(lines.coded, pure=False)
        return self.client.compute([code(partition, note) for partition in frame.to_delayed()])

    def _tally(self, axis: int) -> Future:
        tallies = self.client.map(lines.tally_of, self.partitions, axis=axis, pure=False)
        while len(tallies) > 1:
            tallies = [
                self.client.submit(lines.merged, *tallies[first : first + _FAN_IN], pure=False)
                for first in range(0, len(tallies), _FAN_IN)
            ]
        return self.client.submit(lines.ordered, tallies[0], pure=False)

    def _by_block(
        self, function: Callable[..., Any], partitions: list[Future], axis: int
    ) -> list[Future]:
        """`function(shape, *pieces)` for each block along an axis."""
        client, cuts = self.client, self.cuts[axis]
        hands = [
            client.submit(lines.dealt, partition, axis, cuts, *self.tallies, pure=False)
            for partition in partitions
        ]
        futures = []
        for k, ((first, last), worker) in enumerate(zip(pairwise(cuts), cycle(self.workers))):
            pieces = client.map(getitem, hands, [k] * len(hands), pure=False)
            shape = int(last - first), self.shape[1 - axis]
            futures.append(submit_to(client, worker, function, shape, *pieces))
        return futures


def _cuts(counts: Integers, blocks: int) -> Integers:
    """Where to cut lines with these counts into at most this many blocks of about equal work."""
    ends = np.cumsum(counts)
    inner = ends.searchsorted(ends[-1] * np.arange(1, blocks) / blocks) + 1
    return np.unique([0, *inner, len(counts)])
