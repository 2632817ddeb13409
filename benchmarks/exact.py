"""Speed of exact completion, beside rsparse and cmfrec: `python -m benchmarks.exact`.

Planted rank 10, to an error below 1e-4. The peers are told their best iteration count; we stop by
ourselves, at `tolerance=1e-5`. `"auto"` is not told the rank.
"""

import argparse
import statistics
from typing import Any

import numpy as np

import rankfill as rf
from benchmarks import kernels
from benchmarks.harness import THREADS, fresh_process, hardware, peak_megabytes, show, timed
from benchmarks.peers import PEERS, Timed, Triplets, installed, with_fewest_iterations
from rankfill.experiments.planted import planted, uniform_pattern

RANK, ERROR = 10, 1e-4
PROBLEMS = ((1000, 50), (1000, 120), (10_000, 100))
OURS = {"least-squares": {"rank": RANK}, "optspace": {"rank": RANK}, "auto": {}}


def ours(entries: Triplets, **options: Any) -> Timed:
    """Time the whole call, from triplets to result."""

    def call() -> rf.Completion:
        return rf.complete(rf.Observations(*entries), tolerance=1e-5, threads=THREADS, **options)

    call()
    seconds, fit = timed(call, repeats=15 if len(entries.values) < 500_000 else 5)
    return Timed(fit.left, fit.right, seconds, peak_megabytes())


def compare(size: int, per_row: int, seed: int, peers: list[str]) -> float | None:
    """Print one problem's table, and give the fastest peer's time over that of least squares."""
    generator = np.random.default_rng(seed)
    truth = planted((size, size), RANK, generator)
    cells = uniform_pattern(truth.shape, size * per_row, generator)
    entries = Triplets(*cells, truth.measure(*cells), truth.shape)
    theirs = {}
    for name in peers:
        with PEERS[name](entries, RANK) as fit:
            best = with_fewest_iterations(fit, lambda run: truth.error(run.left, run.right) < ERROR)
        if best is None:
            print(f"{name} did not reach an error of {ERROR:g} on the next problem.")
        else:
            theirs[f"{name}, {best[0]} iterations"] = best[1]
    runs = {}
    for method, options in OURS.items():
        with fresh_process() as call:
            runs[method] = call(ours, entries, method=method, **options)
    fastest = min((run.seconds for run in theirs.values()), default=None)
    show(
        f"n = {size:,}, {per_row} entries a row",
        ["solver", "ms", "error", "peak MB", "fastest peer's time / this"],
        [
            [
                name,
                f"{1000 * run.seconds:.1f}",
                truth.error(run.left, run.right),
                round(run.megabytes),
                fastest / run.seconds if fastest else "",
            ]
            for name, run in (runs | theirs).items()
        ],
    )
    return fastest and fastest / runs["least-squares"].seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    arguments = parser.parse_args()
    print(hardware(), f"{THREADS} threads each\n", sep=", ")
    peers = [name for name in arguments.peers if installed(name)]
    ratios = [compare(size, per_row, arguments.seed, peers) for size, per_row in PROBLEMS]
    if all(ratios):
        mean = statistics.geometric_mean(ratios)
        print(f"least-squares is {mean:.1f} times as fast, in the geometric mean.\n")
    kernels.main()


if __name__ == "__main__":
    main()
