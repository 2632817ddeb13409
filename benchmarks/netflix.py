"""A problem of Netflix's size, beside rsparse and cmfrec: `python -m benchmarks.netflix`.

480,189 by 17,770, 100 million draws of a planted rank-10 matrix plus unit noise, scored on a
million more. Our time runs from the unsorted triplets and includes stopping by ourselves. A peer
starts from its own sparse matrix, and is told the fewest iterations that bring its error within
1% of ours. The whole run takes some twenty minutes, or six with `--iterations 4 3`.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import rankfill as rf
from benchmarks.commands import run_command
from benchmarks.harness import THREADS, fresh_process, hardware, peak_megabytes, show, timed
from benchmarks.peers import PEERS, Timed, Triplets, installed, with_fewest_iterations
from benchmarks.ratings import NETFLIX_ENTRIES, NETFLIX_SHAPE, RANK, Ratings, rmse

OURS = {"least-squares": {"rank": RANK}, "auto": {}}
SAME_ERROR = 1.01
NAMES = ("row", "column", "value")

Line = tuple[str, float, float, float]


def from_arrays(folder: Path, shape: tuple[int, int], repeats: int, **options: Any) -> Timed:
    """Time the whole call. The peak memory includes the input."""
    rows, columns, values = (np.load(folder / f"{name}.npy") for name in NAMES)

    def call() -> tuple[np.ndarray, np.ndarray]:
        table = rf.Observations(rows, columns, values, shape)
        fit = rf.complete(table, threads=THREADS, warn=False, **options)
        return fit.left, fit.right

    warm_up(options)
    seconds, factors = timed(call, repeats)
    return Timed(*factors, seconds, peak_megabytes())


def warm_up(options: dict[str, Any]) -> None:
    """Load the kernels, on a table that is large enough to use them all."""
    generator = np.random.default_rng(0)
    small = Ratings.of((15_000, 2000), generator, 0.4).draw(3_000_000, generator)
    rf.complete(rf.Observations(*small), threads=THREADS, warn=False, max_iterations=2, **options)


def from_parquet(folder: Path, held: Triplets, **options: Any) -> tuple[float, float, float]:
    """The seconds, the error and the peak memory of the command, which predicts `held`."""
    cells, output = folder / "cells.parquet", folder / "predicted.parquet"
    pl.DataFrame({"row": held.rows, "column": held.columns}).write_parquet(cells)
    flags = [f"--{name}={value}" for name, value in {**options, "threads": THREADS}.items()]
    seconds, _, megabytes = run_command(
        "complete", folder / "ratings.parquet", "--at", cells, "-o", output, "--fallback", *flags
    )
    errors = pl.read_parquet(output)["value"].to_numpy() - held.values
    return seconds, float(np.sqrt(np.mean(errors**2))), megabytes


def peer_lines(
    name: str, entries: Triplets, held: Triplets, goal: float, iterations: int | None
) -> list[Line]:
    """The peer at its fewest iterations for the `goal`, and at twice as many for its best error."""
    # The posterior mode under the planted model. rsparse multiplies by each line's entry count.
    penalty = entries.shape[0] / len(entries.values) if name == "rsparse" else 1.0
    with PEERS[name](entries, RANK) as fit:
        if iterations:
            found = iterations, fit(iterations, penalty)
        else:
            found = with_fewest_iterations(
                lambda count: fit(count, penalty),
                lambda run: rmse(run.left, run.right, held) <= goal,
                most=16,
                repeats=1,
            )
        longer = 2 * found[0] if found else 32
        runs = dict(filter(None, [found, (longer, fit(longer, penalty))]))
    return [
        (f"{name}, {count} iterations", run.seconds, rmse(run.left, run.right, held), run.megabytes)
        for count, run in runs.items()
    ]


def prepare(folder: Path, arguments: argparse.Namespace) -> Triplets:
    """Write the entries to the folder as arrays and as Parquet, and give the held-out cells."""
    generator, share = np.random.default_rng(arguments.seed), arguments.share
    shape = round(NETFLIX_SHAPE[0] * share), round(NETFLIX_SHAPE[1] * share**0.5)
    ratings = Ratings.of(shape, generator, arguments.floor)
    entries = dict(
        zip(NAMES, ratings.draw(round(NETFLIX_ENTRIES * share), generator), strict=False)
    )
    for name, array in entries.items():
        np.save(folder / f"{name}.npy", array)
    pl.DataFrame(entries).write_parquet(folder / "ratings.parquet")
    return ratings.draw(round(1_000_000 * share**0.5), generator)


def averaged(folder: Path, shape: tuple[int, int]) -> Triplets:
    """The entries with repeats averaged, since a peer's sparse matrix would add them up."""
    table = rf.Observations(*(np.load(folder / f"{name}.npy") for name in NAMES), shape)
    return Triplets(table.rows, table.columns, table.values, shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1.0, help="of the rows and the entries")
    parser.add_argument("--floor", type=float, default=0.4, help="added to each row's weight")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--iterations", nargs="*", type=int, help="for each peer, if known")
    arguments = parser.parse_args()
    print(hardware(), f"{THREADS} threads each\n", sep=", ")
    counts = dict(zip(arguments.peers, arguments.iterations or (), strict=False))
    ours: list[Line] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with fresh_process() as call:
            held = call(prepare, folder, arguments)
        for method, options in OURS.items():
            with fresh_process() as call:
                repeats = 1 if method == "auto" else 3
                run = call(from_arrays, folder, held.shape, repeats, method=method, **options)
            ours.append((method, run.seconds, rmse(run.left, run.right, held), run.megabytes))
            by_command = from_parquet(folder, held, method=method, **options)
            ours.append((f"{method}, command on Parquet", *by_command))
        peers = list(filter(installed, arguments.peers))
        entries, goal = peers and averaged(folder, held.shape), SAME_ERROR * ours[0][2]
    theirs = [
        line for peer in peers for line in peer_lines(peer, entries, held, goal, counts.get(peer))
    ]
    fastest = min((seconds for _, seconds, error, _ in theirs if error <= goal), default=None)
    show(
        f"{held.shape[0]:,} by {held.shape[1]:,}, {NETFLIX_ENTRIES * arguments.share:,.0f} entries",
        ["solver", "seconds", "held-out RMSE", "peak GB", "fastest peer's time / this"],
        [
            [solver, seconds, f"{error:.4f}", size / 1024, fastest / seconds if fastest else ""]
            for solver, seconds, error, size in ours + theirs
        ],
    )


if __name__ == "__main__":
    main()
