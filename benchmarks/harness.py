"""Timing, peak memory and printing, shared by the benchmarks."""

import os
import platform
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

THREADS = 2


def timed(call: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    """The median seconds of a call, and its last result. Warm the call up first."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would include the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


@contextmanager
def fresh_process() -> Iterator[Callable[..., Any]]:
    """Give `call(function, *args)`, which runs in one new process with its own peak memory."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        yield lambda function, *args, **options: pool.submit(function, *args, **options).result()


def hardware() -> str:
    """The processor and the software that the figures were measured on."""
    import numba
    from llvmlite.binding import get_host_cpu_name

    return (
        f"{get_host_cpu_name()}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, Numba {numba.__version__}"
    )


def show(title: str, header: Sequence[str], lines: Sequence[Sequence[Any]]) -> None:
    """Print a table, with floats to three digits."""
    table = Table(*header, title=title, title_justify="left", box=None)
    for line in lines:
        table.add_row(*(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in line))
    Console(width=None if sys.stdout.isatty() else 160, markup=False).print(table, "")
