"""Other packages' least-squares solvers, each in a process of its own.

A peer is a context manager over one problem, which gives `fit(iterations, penalty)`. Its time
leaves out the building of its sparse matrix, while ours starts from the triplets.
"""

import importlib.util
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import THREADS, fresh_process, peak_megabytes, timed

_INSTALL = {
    "rsparse": "micromamba create -n peers -c conda-forge r-rsparse r-softimpute, and activate it",
    "softImpute": "micromamba create -n peers -c conda-forge r-softimpute, and activate it",
    "cmfrec": "pip install cmfrec",
    "sklearn": "pip install scikit-learn pillow",
    "statsmodels": "pip install statsmodels",
}
_held: dict[str, Any] = {}


class Triplets(NamedTuple):
    """The entries of a matrix."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]


@dataclass(frozen=True)
class Timed:
    """The estimate `left @ right.T`, its time, and the peak memory of the whole process."""

    left: np.ndarray
    right: np.ndarray
    seconds: float
    megabytes: float


PeerFit = Callable[..., Timed]


@cache
def installed(peer: str) -> bool:
    """Whether a peer is here. If not, say how to get it."""
    if peer in ("rsparse", "softImpute"):
        probe = ["Rscript", "-e", f"library({peer})"]
        found = shutil.which(probe[0]) and not subprocess.run(probe, capture_output=True).returncode
    else:
        found = importlib.util.find_spec(peer) is not None
    if not found:
        print(f"Skipping {peer}. To install it: {_INSTALL[peer]}")
    return bool(found)


@contextmanager
def rsparse(entries: Triplets, rank: int) -> Iterator[PeerFit]:
    """rsparse's WRMF with conjugate gradients, in double precision."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, dtype in (("rows", np.int32), ("columns", np.int32), ("values", np.float64)):
            getattr(entries, part).astype(dtype, copy=False).tofile(folder / part)
        sizes = map(str, (*entries.shape, len(entries.values), rank, THREADS))
        with subprocess.Popen(
            ["Rscript", Path(__file__).with_name("rsparse.R"), name, *sizes],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": str(THREADS), "OPENBLAS_NUM_THREADS": "1"},
        ) as process:

            def fit(iterations: int, penalty: float = 1e-8) -> Timed:
                print(iterations, penalty, file=process.stdin, flush=True)
                seconds, kilobytes = map(float, process.stdout.readline().split())
                left, right = (np.fromfile(folder / f).reshape(-1, rank) for f in ("left", "right"))
                return Timed(left, right, seconds, kilobytes / 1024)

            yield fit


@contextmanager
def cmfrec(entries: Triplets, rank: int) -> Iterator[PeerFit]:
    """cmfrec's alternating least squares with conjugate gradients, in single precision."""
    with fresh_process() as call:
        call(_hold, entries)
        yield lambda iterations, penalty=1e-8: call(_fit_cmfrec, rank, iterations, penalty)


def _hold(entries: Triplets) -> None:
    from scipy.sparse import coo_array

    _held["matrix"] = coo_array((entries.values, (entries.rows, entries.columns)), entries.shape)


def _fit_cmfrec(rank: int, iterations: int, penalty: float) -> Timed:
    from cmfrec import CMF

    model = CMF(
        k=rank,
        lambda_=penalty,
        niter=iterations,
        user_bias=False,
        item_bias=False,
        center=False,
        finalize_chol=False,
        precompute_for_predictions=False,
        nthreads=THREADS,
        verbose=False,
    )
    seconds, _ = timed(lambda: model.fit(_held["matrix"]), repeats=1)
    return Timed(model.A_.astype(float), model.B_.astype(float), seconds, peak_megabytes())


def with_fewest_iterations(
    fit: PeerFit, good: Callable[[Timed], bool], most: int = 128, repeats: int = 5
) -> tuple[int, Timed] | None:
    """The least iteration count that is `good`, and its fit with the median time."""
    low, high = 0, 8
    while not good(fit(high)):
        low, high = high, 2 * high
        if high > most:
            return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if good(fit(middle)) else (middle, high)
    runs = [fit(high) for _ in range(repeats)]
    return high, replace(runs[-1], seconds=statistics.median(run.seconds for run in runs))


PEERS = {"rsparse": rsparse, "cmfrec": cmfrec}
