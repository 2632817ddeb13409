"""A small thread pool for serial kernels.

OpenMP threads spin when another process holds a core and die in a forked child, and Numba's own
pool aborts under two Python threads. Here the caller works too and claims tasks one at a time,
so a helper that gets no core delays nothing, and Ctrl-C lands between tasks.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from rankfill.kernels.arrays import Integers

Result = TypeVar("Result")

# In nanoseconds of estimated work: waking a thread costs tens of microseconds.
_LEAST_TASK = 100_000
_MOST_TASK = 30_000_000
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
    helpers = min(thread_count(), len(tasks)) - 1
    if helpers < 1:
        return [task() for task in tasks]
    results: dict[int, Result] = {}
    unclaimed = iter(list(enumerate(tasks)))
    abandoned = threading.Event()

    def work() -> None:
        _threads.set(1)
        _abandoned.set(abandoned)
        try:
            for position, task in unclaimed:
                results[position] = task()
                if abandoned.is_set():
                    return
        except BaseException:
            abandoned.set()
            raise

    futures = [_pool().submit(copy_context().run, work) for _ in range(helpers)]
    try:
        copy_context().run(work)
        wait([future for future in futures if not future.cancel()])
    except _AbandonedError:
        wait(futures)
    except BaseException:
        abandoned.set()
        raise
    for future in futures:
        error = None if future.cancelled() else future.exception()
        if error is not None and not isinstance(error, _AbandonedError):
            raise error
    return [results[position] for position in range(len(tasks))]


def run_ranges(task: Callable[[int, int], object], size: int, cost: float) -> None:
    """Call `task(first, last)` on ranges that cover `size` items of `cost` nanoseconds each."""
    parts = _parts(size * cost)
    _run_between(task, [size * part // parts for part in range(parts + 1)])


def run_rows(
    task: Callable[[int, int], object], starts: Integers, entry_cost: float, row_cost: float
) -> None:
    """Call `task(first, last)` on ranges of rows that hold about equal numbers of entries."""
    height, count = len(starts) - 1, int(starts[-1])
    parts = _parts(count * entry_cost + height * row_cost)
    cuts = [] if parts == 1 else starts.searchsorted(_shares(count, parts, starts.dtype)).tolist()
    _run_between(task, [0, *cuts, height])


class _AbandonedError(Exception):
    """Ends a long task whose caller has failed or been interrupted."""


_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def _run_between(task: Callable[[int, int], object], cuts: list[int]) -> None:
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise _AbandonedError
    run_tasks([partial(task, first, last) for first, last in pairwise(cuts) if first < last])


def _shares(count: int, parts: int, dtype: np.dtype[Any]) -> Integers:
    return np.array([count * part // parts for part in range(1, parts)], dtype)


def _parts(work: float) -> int:
    threads = thread_count()
    shared = min(int(work / _LEAST_TASK), threads * _TASKS_PER_THREAD) if threads > 1 else 1
    return max(shared, int(work / _MOST_TASK), 1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 4), thread_name_prefix="rankfill")


@cache
def _controller() -> ThreadpoolController:
    # Numba loads SciPy's own BLAS anyway, and the controller sees only what is loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def _after_fork() -> None:
    _pool.cache_clear()
    _serial_blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
