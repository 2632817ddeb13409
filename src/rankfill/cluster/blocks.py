"""A matrix's rows in blocks on Dask workers, and how a task reaches every block."""

import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from distributed import Client, Future, KilledWorker, wait

from rankfill.cluster.tasks import Arguments, call
from rankfill.core.errors import InputError
from rankfill.kernels.arrays import Integers

Task = Callable[..., Any]
Named = dict[str, Any]

_RETRIES = 4
_INLINE_BYTES = 500_000  # Smaller arguments travel within the task, which saves a round trip.


@dataclass(frozen=True)
class Blocks:
    """`futures[k]` is the `Block` of the rows from `cuts[k]` up to `cuts[k + 1]`.

    A task takes the block, the `shared` arguments, and its own rows of each array in `by_row`.
    Every block descends from the source's partitions by tasks alone, so Dask can rebuild it when
    its worker is lost.
    """

    client: Client
    cuts: Integers
    futures: list[Future]

    def run(
        self, task: Task, shared: Named | None = None, by_row: Named | None = None
    ) -> list[Any]:
        """The task's result for each block."""
        return self.run_each(task, Arguments(shared or {}), self._own(by_row or {}))

    def run_each(self, task: Task, shared: Arguments, own: list[Arguments]) -> list[Any]:
        """The same, with each block's own arguments listed."""

        def attempt() -> list[Any]:
            homes = self._homes()
            sent = [self._sent(each, home) for each, home in zip(own, homes, strict=True)]
            futures = self._submit(task, self._sent(shared, homes[0]), sent, homes)
            return gathered(self.client, futures)

        for _ in range(_RETRIES):
            # A lost worker takes arguments with it that only this process can supply again.
            with suppress(CancelledError, OSError):
                return attempt()
        return attempt()

    def derived(self, task: Task, shared: Named, by_row: Named) -> "Blocks":
        """The blocks that the task makes of these."""
        # The arguments go into the graph, however large, because a rebuild needs them again.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            kept = self.client.submit(replace, Arguments(shared), pure=False)
            return replace(self, futures=self._submit(task, kept, self._own(by_row), self._homes()))

    def _own(self, by_row: Named) -> list[Arguments]:
        return [
            Arguments({name: x[first:last] if np.ndim(x) else x for name, x in by_row.items()})
            for first, last in pairwise(self.cuts)
        ]

    def _sent(self, arguments: Arguments, home: str) -> Arguments | Future:
        if arguments.__sizeof__() < _INLINE_BYTES:
            return arguments
        return self.client.scatter(arguments, workers=[home], hash=False, timeout=1)

    def _submit(self, task: Task, shared: Any, own: list[Any], homes: list[str]) -> list[Future]:
        return [
            submit_to(self.client, home, call, task, block, shared, arguments)
            for block, arguments, home in zip(self.futures, own, homes, strict=True)
        ]

    def _homes(self) -> list[str]:
        """A worker for each block: one that holds it, unless that one has its share already."""
        if self.client.status != "running":
            raise InputError(
                "the entries were on a Dask cluster whose client has closed; ask for this while "
                "it is open"
            )
        wait(self.futures)
        holders = self.client.who_has(self.futures)
        loads = Counter(dict.fromkeys(live_workers(self.client), 0))
        share, homes = math.ceil(len(self.futures) / len(loads)), []
        for future in self.futures:
            free = [worker for worker in loads if loads[worker] < share]
            holding = [worker for worker in free if worker in holders.get(future.key, ())]
            homes.append(min(holding or free, key=loads.__getitem__))
            loads[homes[-1]] += 1
        return homes


def live_workers(client: Client) -> list[str]:
    """The workers' addresses, once there is one."""
    while not (workers := sorted(client.nthreads())):
        client.wait_for_workers(1)
    return workers


def submit_to(client: Client, worker: str, function: Task, *arguments: Any) -> Future:
    """Run a function on this worker, or on any other if it is lost."""
    return client.submit(
        function, *arguments, workers=[worker], allow_other_workers=True, pure=False
    )


def gathered(client: Client, futures: list[Future]) -> list[Any]:
    """The futures' results."""
    try:
        return client.gather(futures)
    except KilledWorker as error:
        raise InputError(
            "the same task has killed several workers, most likely for lack of memory; give the "
            "cluster more workers, or each worker more memory"
        ) from error
