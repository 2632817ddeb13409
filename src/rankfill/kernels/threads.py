"""How many threads a call uses, and how its work is shared among them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.crew import claimed, crew

Result = TypeVar("Result")

# In nanoseconds of estimated work. Ctrl-C lands between rounds.
_LEAST_SHARE = 15_000
_LEAST_TASK = 100_000
_ROUND = 30_000_000
# The Gram pass solves this many rows at once.
_BATCH = 16
_TASKS_PER_THREAD = 4

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads that this call may use: by default every core, or NUMBA_NUM_THREADS."""
    return _threads.get() or int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


class _SerialBlas:
    """Holds BLAS to one thread while any solve runs: its idle threads spin on our cores."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limiter: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limiter = _controller().limit(limits=1, user_api="blas")
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limiter.restore_original_limits()


_serial_blas = _SerialBlas()


@contextmanager
def using(threads: int | None) -> Iterator[None]:
    """Run kernels on this many threads, or as many as before, and BLAS on one."""
    token = _threads.set(threads or _threads.get())
    try:
        with _serial_blas:
            yield
    finally:
        _threads.reset(token)


def run_tasks(tasks: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run independent tasks side by side. Kernels inside a task stay on its thread."""
    if min(thread_count(), len(tasks)) < 2:
        return [task() for task in tasks]
    results: dict[int, Result] = {}
    abandoned, context = threading.Event(), copy_context()

    def work(board: Integers) -> None:
        _threads.set(1)
        _abandoned.set(abandoned)
        try:
            while not abandoned.is_set() and (position := claimed(board)) < len(tasks):
                results[position] = tasks[position]()
        except _AbandonedError:
            pass  # The thread that failed raises the cause.
        except BaseException:
            abandoned.set()
            raise

    try:
        crew.run(lambda board: context.copy().run(work, board), len(tasks), thread_count())
    finally:
        abandoned.set()
    return [results[position] for position in range(len(tasks))]


def run_ranges(task: Callable[[int, int], object], size: int, cost: float) -> None:
    """Call `task(first, last)` on ranges that cover `size` items of `cost` nanoseconds each."""
    _stop_if_abandoned()
    shared = min(int(size * cost / _LEAST_TASK), thread_count() * _TASKS_PER_THREAD)
    parts = max(shared if thread_count() > 1 else 1, int(size * cost / _ROUND), 1)
    cuts = pairwise(size * part // parts for part in range(parts + 1))
    run_tasks([partial(task, first, last) for first, last in cuts if first < last])


def run_rows(
    task: Callable[[int, int], object], starts: Integers, entry_cost: float, row_cost: float
) -> None:
    """Call `task(first, last)` on ranges of rows. The costs are in nanoseconds."""

    def work(cuts: Integers, board: Integers) -> None:
        while (part := claimed(board)) < len(cuts) - 1:
            if cuts[part] < cuts[part + 1]:
                task(int(cuts[part]), int(cuts[part + 1]))

    share_rows(work, starts, entry_cost, row_cost, _LEAST_TASK * 10)


def share_rows(
    task: Callable[[Integers, Integers], object],
    starts: Integers,
    entry_cost: float,
    row_cost: float,
    least: float = _LEAST_SHARE,
) -> None:
    """Have threads call `task(cuts, board)`, a kernel that takes ranges of rows as it can.

    It works on the rows `cuts[part]` to `cuts[part + 1]` for each part that it can `claim`.
    """
    height, count = len(starts) - 1, int(starts[-1])
    work = count * entry_cost + height * row_cost
    threads = max(min(thread_count(), int(work / least)), 1)
    rounds = int(work / threads / _ROUND) + 1
    for turn in range(rounds):
        _stop_if_abandoned()
        if threads == rounds == 1:
            cuts = np.array([0, height], np.intp)
        else:
            shares = (turn + _guided_shares(threads)) * (count / rounds)
            cuts = starts.searchsorted(shares.astype(starts.dtype))
            if height > 50 * _BATCH * rounds:
                cuts -= cuts % _BATCH
            if turn == rounds - 1:
                cuts[-1] = height
        if threads == 1:
            task(cuts, np.zeros(1, np.int64))
        else:
            crew.run(partial(task, cuts), len(cuts) - 1, threads)


class _AbandonedError(Exception):
    """Ends a long task whose caller has failed or been interrupted."""


_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def _stop_if_abandoned() -> None:
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise _AbandonedError


@cache
def _guided_shares(threads: int) -> Floats:
    """Cuts from 0 to 1 into ever smaller parts, so that the threads finish together."""
    left = (1 - 1 / (3 * threads)) ** np.arange(11 * threads if threads > 1 else 1)
    return np.append(1 - left, 1.0)


@cache
def _controller() -> ThreadpoolController:
    # Numba loads SciPy's own BLAS anyway, and the controller sees only what is loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def _after_fork() -> None:
    _serial_blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
