"""How long the command takes to start, and how long a large file takes to read.

Run as `python -m benchmarks.files [--lines N] [--only start|read|first]`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rankfill as rf
from benchmarks.harness import hardware, show

RANKFILL = str(Path(sys.executable).with_name("rankfill"))
KNN = """
import sys
import pandas as pd
from sklearn.impute import KNNImputer
table = pd.read_csv(sys.argv[1], index_col=0)
table[:] = KNNImputer().fit_transform(table)
table.to_csv(sys.argv[2])
"""


def side_by_side(ours: Callable[[], object], peer: Callable[[], object], repeats: int) -> list:
    """Median seconds of each and their ratio, taking turns after one run to warm up."""
    times: list[list[float]] = [[], []]
    for _ in range(repeats + 1):
        for call, seconds in zip((ours, peer), times, strict=True):
            began = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - began)
    medians = [statistics.median(seconds[1:]) for seconds in times]
    return [*medians, medians[0] / medians[1]]


def program(*words: object, **variables: str) -> Callable[[], subprocess.CompletedProcess]:
    """A function that runs a command line."""
    variables["PYTHONDONTWRITEBYTECODE"] = ""  # Both sides run from bytecode, as pip installs it.
    options = {"check": True, "capture_output": True, "env": os.environ | variables}
    return partial(subprocess.run, list(map(str, words)), **options)


def small_table(folder: Path) -> Path:
    """200 by 50 at rank 5 with noise, and 30% of the cells missing."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(200, 5)) @ generator.normal(size=(5, 50))
    values += 0.1 * generator.normal(size=values.shape)
    values[generator.random(values.shape) < 0.3] = np.nan
    table = pl.DataFrame(values.round(4), [f"test{k}" for k in range(50)]).fill_nan(None)
    table.insert_column(0, pl.Series("name", [f"item{k}" for k in range(200)]))
    table.write_csv(folder / "small.csv")
    return folder / "small.csv"


def start(folder: Path) -> None:
    """The help beside importing Typer, and a small table beside pandas with KNNImputer."""
    table, filled = small_table(folder), folder / "filled.csv"
    helps = program(RANKFILL, "--help"), program(sys.executable, "-c", "import typer")
    fills = (
        program(RANKFILL, "complete", table, "-o", filled),
        program(sys.executable, "-c", KNN, table, filled),
    )
    lines = [
        ["rankfill --help", "import typer", *side_by_side(*helps, 9)],
        ["rankfill complete, 200 by 50", "pandas and KNNImputer", *side_by_side(*fills, 5)],
    ]
    show("Start-up", ["command", "peer", "seconds", "peer's seconds", "ratio"], lines)


def first(folder: Path) -> None:
    """The same table with nothing compiled yet."""
    words = RANKFILL, "complete", small_table(folder), "-o", folder / "filled.csv"
    began = time.perf_counter()
    said = program(*words, NUMBA_CACHE_DIR=str(folder / "cache"))().stderr.decode()
    line = [time.perf_counter() - began, said.splitlines()[0]]
    show("First run", ["seconds", "first message"], [line])


def long_tables(count: int) -> Iterator[tuple[str, pl.DataFrame]]:
    """Distinct cells of a table with a hundred a row, as exports differ: in ids and in order."""
    generator = np.random.default_rng(0)
    width = 20_000
    cells = np.cumsum(generator.integers(1, 2 * width // 100, count))
    table = pl.DataFrame({"user": cells // width + 1, "item": cells % width + 1})
    table = table.with_columns(rating=generator.normal(3, 1, count).round(4))
    named = pl.format("user{}", "user").alias("user"), pl.format("item{}", "item").alias("item")
    yield "numeric ids, in order", table
    table = table.sample(fraction=1, shuffle=True, seed=0)
    yield "numeric ids, shuffled", table
    yield "text labels, shuffled", table.with_columns(named)


def read(folder: Path, count: int) -> None:
    """`rankfill.read`, which also numbers the labels and sorts the cells, beside Polars alone."""
    path, lines = folder / "long.csv", []
    for kind, table in long_tables(count):
        table.write_csv(path)
        assert len(rf.read(path)) == count
        lines.append([kind, *side_by_side(partial(rf.read, path), partial(pl.read_csv, path), 7)])
    show(f"A long CSV of {count:,} lines", ["file", "seconds", "Polars alone", "ratio"], lines)


def main() -> None:
    """Run every part, or the one asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--only", choices=("start", "first", "read"))
    given = parser.parse_args()
    print(hardware())
    parts = {"start": start, "first": first, "read": partial(read, count=given.lines)}
    with tempfile.TemporaryDirectory() as folder:
        for name in [given.only] if given.only else parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
