"""How time and memory grow with the entries, in every interface: `python -m benchmarks.growth`.

Planted rank 10 plus unit noise. Sparse and long tables have 200 draws a row, with the skew of
ratings data, and grow in both directions; dense and wide ones have 200 columns, are half full, and
are filled. Memory is the peak of the whole process, with the input; on a cluster, of the client.
Time is the processor's, over all threads and workers, which other programs disturb least.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import psutil
from scipy.sparse import coo_array

import rankfill as rf
from benchmarks.commands import run_command
from benchmarks.harness import fresh_process, hardware, peak_megabytes, show
from benchmarks.peers import Triplets
from benchmarks.ratings import RANK, Ratings
from rankfill.cluster.connection import connect
from rankfill.experiments.planted import planted

METHODS: dict[str, dict[str, Any]] = {"least-squares": {"rank": RANK}, "auto": {}}
PER_ROW = WIDTH = 200


def triplets(count: int) -> Triplets:
    generator, height = np.random.default_rng(0), count // PER_ROW
    return Ratings.of((height, max(height // 4, 1000)), generator, 0.4).draw(count, generator)


def sparse(count: int) -> coo_array:
    rows, columns, values, shape = triplets(count)
    return coo_array((values, (rows, columns)), shape)


def long(count: int) -> dict[str, np.ndarray]:
    return dict(zip(("row", "column", "value"), triplets(count), strict=False))


def long_text(count: int) -> pl.DataFrame:
    return pl.DataFrame(long(count)).with_columns(row=pl.format("user {}", "row"))


def dense(count: int) -> np.ndarray:
    generator = np.random.default_rng(0)
    truth = planted((2 * count // WIDTH, WIDTH), RANK, generator)
    table = truth.left @ truth.right.T + generator.standard_normal(truth.shape)
    table[generator.random(truth.shape, np.float32) < 0.5] = np.nan
    return table


def wide(count: int) -> pl.DataFrame:
    return pl.DataFrame(dense(count), nan_to_null=True)


def on_dask(count: int) -> Any:
    import dask.dataframe as dd

    return dd.from_pandas(pd.DataFrame(long(count)), 8).persist()


def fitted(make: Callable[[Any], Any], data: Any, **options: Any) -> None:
    rf.complete(make(data), warn=False, **options)


def filled(data: Any, **options: Any) -> None:
    rf.complete(data, **options).filled()


def imputed(data: Any, **options: Any) -> None:
    from rankfill.sklearn import LowRankImputer

    LowRankImputer(**options).fit_transform(data)


AS_GIVEN, FROM_LONG = partial(fitted, lambda data: data), partial(fitted, rf.Observations.from_long)
IN_PYTHON: dict[str, tuple[Callable[[int], Any], Callable[..., None]]] = {
    "triplets": (triplets, partial(fitted, lambda data: rf.Observations(*data))),
    "sparse array": (sparse, AS_GIVEN),
    "long pandas": (lambda count: pd.DataFrame(long(count)), FROM_LONG),
    "long Polars, text ids": (long_text, FROM_LONG),
    "Dask": (on_dask, AS_GIVEN),
    "dense array": (dense, filled),
    "wide pandas": (lambda count: pd.DataFrame(dense(count)), filled),
    "wide Polars": (wide, filled),
    "scikit-learn": (dense, imputed),
}
BY_COMMAND = {
    "command, long CSV": (long_text, "long.csv"),
    "command, long Parquet": (long_text, "long.parquet"),
    "command, wide CSV": (wide, "wide.csv"),
}


def processor_seconds() -> float:
    """Of this process and its workers."""
    return time.process_time() + sum(sum(p.cpu_times()[:2]) for p in psutil.Process().children())


def in_python(interface: str, method: str, sizes: list[int]) -> list[tuple[float, float]]:
    """The seconds and peak megabytes at each size, in ascending order within this process."""
    make, call = IN_PYTHON[interface]
    call, found = partial(call, method=method, **METHODS[method]), []
    with ExitStack() as stack:
        if interface == "Dask":
            stack.enter_context(connect(workers=2))
        call(make(sizes[0]))
        for size in sizes:
            data = make(size)
            began = processor_seconds()
            call(data)
            found.append((processor_seconds() - began, peak_megabytes()))
    return found


def by_command(interface: str, method: str, sizes: list[int]) -> list[tuple[float, float]]:
    """The same for whole runs of the command. Of a long table it predicts 1,000 cells."""
    (make, name), found = BY_COMMAND[interface], []
    flags = [f"--{key}={value}" for key, value in {"method": method, **METHODS[method]}.items()]
    for size in (sizes[0], *sizes):
        with tempfile.TemporaryDirectory() as folder:
            path, cells, table = Path(folder, name), Path(folder, "cells.csv"), make(size)
            getattr(table, f"write_{path.suffix[1:]}")(path)
            table.head(1000).select(table.columns[:2]).write_csv(cells)
            wanted = ["-o", Path(folder, "out.csv"), *([] if make is wide else ["--at", cells])]
            found.append(run_command("complete", path, *wanted, *flags))
    return [figures[1:] for figures in found[1:]]


def main() -> None:
    interfaces = [*IN_PYTHON, *BY_COMMAND]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=300_000, help="of the smallest table")
    parser.add_argument("--steps", type=int, default=2, help="each to ten times the entries")
    parser.add_argument("--interfaces", nargs="*", choices=interfaces, default=interfaces)
    parser.add_argument("--methods", nargs="*", choices=list(METHODS), default=list(METHODS))
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    sizes = [arguments.entries * 10**step for step in range(arguments.steps + 1)]
    for method in arguments.methods:
        lines = []
        for interface in arguments.interfaces:
            measure = in_python if interface in IN_PYTHON else by_command
            with fresh_process() as call:
                seconds, megabytes = zip(*call(measure, interface, method, sizes), strict=True)
            times, memories = (
                ", ".join(f"{after / before:.1f}" for before, after in pairwise(figures))
                for figures in (seconds, megabytes)
            )
            each = (megabytes[-1] - megabytes[-2]) * 2**20 / (sizes[-1] - sizes[-2])
            lines.append([interface, *seconds, times, memories, round(each)])
        header = [f"s at {size:,}" for size in sizes] + ["time ratios", "memory ratios"]
        show(method, ["interface", *header, "bytes an entry"], lines)


if __name__ == "__main__":
    main()
