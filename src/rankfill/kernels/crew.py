"""Helper threads that join a caller's job within microseconds.

OpenMP threads spin without end and die in a forked child, and Numba's own pool aborts under two
Python threads. Waking a sleeping thread costs as much as a small pass. So helpers linger for about
a millisecond after a job, yielding their core to whatever wants it. The caller works too, and
parts are claimed one at a time, so a helper that gets no core delays nothing.
"""

import os
import platform
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from rankfill.kernels.arrays import Integers
from rankfill.kernels.compile import kernel

MOST_THREADS = 256
# A board holds the next part to claim, the number of parts, and a flag for each busy helper.
_NEXT, _PARTS, _FLAGS = range(3)
_LINGER = 400
_PAUSES = 100
_SPINS = 100_000
_NAP = 1e-4
_intrinsic: Any = extending.intrinsic  # Its type hints count the typing context as an argument.


class Crew(threading.local):
    """Each calling thread's own board and helpers."""

    def __init__(self) -> None:
        self.team = _Team()

    def run(self, job: Callable[[Integers], object], parts: int, threads: int) -> None:
        """Call `job(board)` here and on helpers. It must work on the parts that it can `claim`."""
        team = self.team
        if team.job is not None:  # A job within a job must leave the outer one's board alone.
            job(np.zeros(1, np.int64))
            return
        team.board[_NEXT], team.board[_PARTS] = 0, parts
        team.job, team.wanted = job, min(threads, parts, MOST_THREADS) - 1
        try:
            team.summon()
            job(team.board)
            team.job = None
            while team.wanted and not _all_idle(team.board):
                time.sleep(_NAP)
            if team.error is not None:
                raise team.error
        except BaseException:
            # Helpers may still be at work on this board, so the next job gets another.
            team.job, team.board[_NEXT], self.team = None, parts, _Team()
            raise


class _Team:
    def __init__(self) -> None:
        self.board = np.zeros(_FLAGS + MOST_THREADS, np.int64)
        self.job: Callable[[Integers], object] | None = None
        self.wanted = 0
        self.error: BaseException | None = None
        self.helpers: dict[int, Future[None]] = {}

    def summon(self) -> None:
        for helper in range(self.wanted):
            if helper not in self.helpers or self.helpers[helper].done():
                # No thread can be had once the main one has ended; the caller then works alone.
                with suppress(RuntimeError):
                    self.helpers[helper] = _pool().submit(self._serve, helper)

    def _serve(self, helper: int) -> None:
        flag = _FLAGS + helper
        while _await_work(self.board, flag) and helper < self.wanted:
            # The flag goes up before the job is read, and the caller looks in the other order.
            self.board[flag] = 1
            try:
                if (job := self.job) is not None:
                    job(self.board)
            except BaseException as error:
                self.error = self.error or error
            job = None  # Or its arrays would outlive the call.


@_intrinsic
def claim(_: Any, board: Any) -> Any:
    """In a kernel: the next part, which is past the last one when none is left."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(board)(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, ir.IntType(64)(1), "seq_cst")

    return types.int64(board), generate


@kernel
def claimed(board: Integers) -> int:
    """`claim`, for a job written in Python."""
    return claim(board)


@_intrinsic
def _fence(_: Any, give_way: Any) -> Any:
    """Order the reads and writes around it, and maybe let another thread have this core."""
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        with builder.if_then(args[0]):
            if platform.machine() in ("x86_64", "AMD64"):  # Leave a shared core's units free.
                empty = ir.FunctionType(ir.VoidType(), [])
                pause = cgutils.get_or_insert_function(builder.module, empty, "llvm.x86.sse2.pause")
                with cgutils.for_range(builder, ir.IntType(32)(_PAUSES)):
                    builder.call(pause, [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])
        builder.fence("seq_cst")
        return context.get_dummy_value()

    return types.none(types.boolean), generate


@kernel
def _await_work(board: Integers, flag: int) -> bool:
    """Wait for the caller's first claim: it has then let go of the interpreter."""
    _fence(False)
    board[flag] = 0
    for _ in range(_LINGER):
        _fence(True)
        if 0 < board[_NEXT] < board[_PARTS]:
            return True
    return False


@kernel
def _all_idle(board: Integers) -> bool:
    flag = _FLAGS
    for _ in range(_SPINS):
        while flag < len(board) and not board[flag]:
            flag += 1
        _fence(False)
        if flag == len(board):
            return True
    return False


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="rankfill")


def _after_fork() -> None:
    _pool.cache_clear()
    crew.team = _Team()


crew = Crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
