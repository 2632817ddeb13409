"""Two Dask workers beside two Spark executors: `python -m benchmarks.cluster`.

Planted rank 10, n = 100,000, 100 entries a row, from a folder of Parquet files to an error below
1e-4, on clusters that are already running and warm. Spark is told its best iteration count. Then
a sweep's traffic and memory are measured beside the formulas of docs/scale.md; the traffic is all
that crosses loopback, so nothing else should be using it.
"""

import argparse
import statistics
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

import rankfill as rf
from benchmarks import spark
from benchmarks.harness import hardware, show, timed
from benchmarks.peers import with_fewest_iterations
from rankfill.cluster.connection import connect
from rankfill.cluster.table import read_folder
from rankfill.core.settings import Progress
from rankfill.experiments.planted import Planted, planted, uniform_pattern
from rankfill.kernels.vectors import padded

RANK, PER_ROW, ERROR, FILES = 10, 100, 1e-4, 8
OPTIONS: dict[str, Any] = {"method": "least-squares", "rank": RANK, "tolerance": 1e-5}


def write_entries(folder: Path, size: int, seed: int) -> Planted:
    """Write the entries, in random order, and give their matrix."""
    generator = np.random.default_rng(seed)
    truth = planted((size, size), RANK, generator)
    rows, columns = uniform_pattern(truth.shape, size * PER_ROW, generator)
    frame = pl.DataFrame(
        {"row": rows, "column": columns, "value": truth.measure(rows, columns)},
        {"row": pl.Int32, "column": pl.Int32, "value": pl.Float32},
    )
    for part, lines in enumerate(frame.iter_slices(-(-len(frame) // FILES))):
        lines.write_parquet(folder / f"{part}.parquet")
    return truth


def loopback_bytes() -> int:
    """All that has crossed this machine's loopback interface."""
    counters = psutil.net_io_counters(pernic=True)
    return sum(counter.bytes_sent for name, counter in counters.items() if name.startswith("lo"))


def costs(client: Any, folder: Path, size: int, workers: int) -> list[list[Any]]:
    """Bytes by formula and by measurement, in a run with every allocation traced."""
    count, factor = size * PER_ROW, 4 * size * RANK
    client.run(tracemalloc.start)
    tracemalloc.start()

    def memory() -> np.ndarray:
        """What an average worker holds, and its peak since this was last asked."""
        found = np.mean(list(client.run(tracemalloc.get_traced_memory).values()), axis=0)
        client.run(tracemalloc.reset_peak)
        return found

    began = loopback_bytes()
    table = read_folder(folder)
    shuffled, loading = loopback_bytes() - began, memory()
    traffic, sweeping = [], []

    def note(_: Progress) -> None:
        traffic.append(loopback_bytes())
        sweeping.append(memory())

    rf.complete(table, progress=note, **OPTIONS)
    in_client = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    held, peak = np.median(sweeping[1:], axis=0)
    table_bytes = 4 * size * padded(RANK, np.float32)
    return [
        ["traffic, loading (at least)", 24 * count * (1 - 1 / workers), shuffled],
        ["traffic, one sweep", (workers + 1) * 2 * factor, statistics.median(np.diff(traffic))],
        ["a worker, peak while loading", 70 * count / workers, loading[1]],
        ["a worker, between sweeps", 16 * count / workers, held],
        ["a worker, more within a sweep", factor + table_bytes + factor / workers, peak - held],
        ["the client, peak", 6 * 2 * factor, in_client],
    ]


def spark_line(folder: Path, truth: Planted, arguments: argparse.Namespace) -> list[Any]:
    """Spark's name, seconds and error."""

    def error(run: Any) -> float:
        return truth.error(run.left, run.right)

    with spark.als(folder, RANK, arguments.workers) as fit:
        if arguments.iterations:
            found = arguments.iterations, fit(arguments.iterations)
        else:
            found = with_fewest_iterations(fit, lambda run: error(run) < ERROR, most=32, repeats=1)
        iterations, run = found or (32, fit(32))
    return [f"Spark ALS, {iterations} iterations", run.seconds, error(run)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=100_000, help="rows, and columns")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--iterations", type=int, help="Spark's, if known; 0 leaves Spark out")
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = write_entries(folder, arguments.size, arguments.seed)
        calls = {
            "rankfill on Dask": lambda: rf.complete(read_folder(folder), **OPTIONS),
            "rankfill in one process": lambda: rf.complete(rf.read(folder), **OPTIONS),
        }
        lines = []
        with connect(workers=arguments.workers) as client:
            for solver, call in calls.items():
                call()
                seconds, fit = timed(call, repeats=3)
                lines.append([solver, seconds, truth.error(fit.left, fit.right)])
            measured = costs(client, folder, arguments.size, arguments.workers)
        if arguments.iterations != 0 and spark.installed():
            theirs = spark_line(folder, truth, arguments)
            lines = [[*line, theirs[1] / line[1]] for line in (*lines, theirs)]
    title = f"n = {arguments.size:,}, {PER_ROW} entries a row, {arguments.workers} workers"
    show(title, ["solver", "seconds", "error", "Spark's time / this"], lines)
    megabytes = [[what, *(float(size / 1e6) for size in sizes)] for what, *sizes in measured]
    show("Megabytes", ["", "by formula", "measured"], megabytes)


if __name__ == "__main__":
    main()
