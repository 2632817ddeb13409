"""Accuracy and speed of `"nuclear"`: `python -m benchmarks.convex [PART ...]`.

- small: the objective beside CVXPY's, on programs up to 40 by 40.
- coherent: power-law matrices under leveraged sampling, timed against one dense SVD.
- large: 10,000 by 10,000 at rank 10, beside rsparse, with peak memory.
- unrecovered: too few or noisy entries, where the optimum has a high rank.
- two_phase: the paper's Algorithm 1 in plain NumPy, to check that its failures are not ours.
- tables: real tables at the default tolerance; needs `--data FOLDER`.
"""

import argparse
import importlib.util
import math
import statistics
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import rankfill as rf
from benchmarks.harness import THREADS, fresh_process, hardware, peak_megabytes, show, timed
from benchmarks.peers import Timed, Triplets, installed, rsparse, with_fewest_iterations
from benchmarks.programs import FORMS, cvxpy_optimum, dense_objective, small_program
from rankfill.core.leverage import factor_scores
from rankfill.experiments.planted import planted, uniform_pattern
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.draws import draw_weighted
from rankfill.sampling.weights import summed

ALPHAS = (0.0, 0.3, 0.5, 0.7, 1.0)
# Size, entries, alpha and noise.
UNRECOVERED = (
    (500, 9000, 0, 0),
    (500, 31_000, 0.7, 0),
    (500, 175_000, 0, 0.3),
    (2000, 36_000, 0, 0),
)
TABLES = ("azure_latency", "birmingham_parking", "fertility", "oboe", "seattle", "trade")


def solve(entries: Triplets, **options: object) -> rf.Completion:
    """The whole call, from triplets to result."""
    return rf.complete(rf.Observations(*entries), method="nuclear", threads=THREADS, **options)


def small(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("cvxpy") is None:
        print("Skipping CVXPY. To install it: pip install cvxpy")
        return
    lines = []
    for form in FORMS:
        for weighted in (False, True):
            differences, converged, ours, theirs = [], 0, 0.0, 0.0
            for seed in range(arguments.seed, arguments.seed + arguments.trials):
                data, options = small_program(seed, form, weighted)
                call = partial(rf.complete, data, method="nuclear", warn=False, **options)
                seconds, fit = timed(call, 1)
                peer_seconds, optimum = timed(partial(cvxpy_optimum, data, **options), 1)
                objective = dense_objective(data, fit.left @ fit.right.T, options)
                differences.append(abs(objective / optimum - 1))
                converged += fit.converged
                ours, theirs = ours + seconds, theirs + peer_seconds
            lines.append([form, weighted, converged, max(differences), ours, theirs])
    header = ["form", "weighted", "converged", "worst difference", "seconds", "CVXPY's seconds"]
    show(f"{arguments.trials} small programs of each form", header, lines)


def coherent(arguments: argparse.Namespace, size: int = 500, rank: int = 5) -> None:
    generator = np.random.default_rng(arguments.seed)
    table, count = generator.standard_normal((size, size)), round(10 * size * math.log(size))
    svd_seconds = math.inf
    for threads in (1, THREADS):  # Whichever is faster for it.
        with threadpool_limits(threads):
            svd_seconds = min(svd_seconds, timed(lambda: np.linalg.svd(table))[0])
    lines = []
    for alpha in ALPHAS:
        errors, times = [], []
        for trial in range(arguments.trials):
            truth = planted(table.shape, rank, generator, alpha)
            scores = summed(*factor_scores(truth.left, truth.right))
            cells = draw_weighted(OpenCells.of(truth.shape), scores, count, generator)
            entries = Triplets(*cells, truth.measure(*cells), truth.shape)
            if not trial:
                solve(entries, tolerance=1e-3)
            seconds, fit = timed(partial(solve, entries, tolerance=1e-3), 1)
            errors.append(truth.error(fit.left, fit.right))
            times.append(seconds / svd_seconds)
        recovered = sum(error <= 0.01 for error in errors)
        lines.append([alpha, recovered, max(errors), statistics.median(times), max(times)])
    show(
        f"n = {size}, rank {rank}, {count:,} leveraged entries, {arguments.trials} trials; "
        f"one dense SVD takes {1000 * svd_seconds:.0f} ms",
        ["alpha", "error ≤ 0.01", "worst error", "median time / SVD", "worst time / SVD"],
        lines,
    )


def measured(entries: Triplets) -> tuple[Timed, float]:
    """Our timed fit and its relative duality gap."""
    solve(entries, tolerance=1e-4)
    seconds, fit = timed(partial(solve, entries, tolerance=1e-4), 3)
    return Timed(fit.left, fit.right, seconds, peak_megabytes()), fit.details["relative_gap"]


def large(arguments: argparse.Namespace, size: int = 10_000, rank: int = 10) -> None:
    generator = np.random.default_rng(arguments.seed)
    truth = planted((size, size), rank, generator)
    cells = uniform_pattern(truth.shape, 150 * size, generator)
    entries = Triplets(*cells, truth.measure(*cells), truth.shape)

    def error(run: Timed) -> float:
        return truth.error(run.left, run.right)

    with fresh_process() as call:
        ours, gap = call(measured, entries)
    lines = [["nuclear", ours.seconds, error(ours), gap, round(ours.megabytes), 1.0]]
    if installed("rsparse"):
        with rsparse(entries, rank) as fit:
            best = with_fewest_iterations(fit, lambda run: error(run) < 1e-4, repeats=3)
        if best is not None:
            name, run = f"rsparse, {best[0]} iterations", best[1]
            ratio = ours.seconds / run.seconds
            lines.append([name, run.seconds, error(run), "", round(run.megabytes), ratio])
    header = ["solver", "seconds", "error", "relative gap", "peak MB", "our time / this"]
    show(f"n = {size:,}, rank {rank}, 150 entries a row", header, lines)


def unrecovered(arguments: argparse.Namespace) -> None:
    lines = []
    for size, count, alpha, noise in UNRECOVERED:
        generator = np.random.default_rng(arguments.seed)
        truth = planted((size, size), 5, generator, alpha)
        cells = uniform_pattern(truth.shape, count, generator)
        values = truth.measure(*cells) + generator.normal(0, noise, count)
        line = [size, count, alpha, noise]
        for tolerance in (1e-3, 1e-6):
            call = partial(solve, Triplets(*cells, values, truth.shape), tolerance=tolerance)
            seconds, fit = timed(call, 1 if lines else 2)
            line += [fit.rank, truth.error(fit.left, fit.right), seconds]
        lines.append(line)
    header = ["n", "entries", "alpha", "noise", "1e-3: rank", "error", "seconds"]
    show("Rank 5, uniform entries", [*header, "1e-6: rank", "error", "seconds"], lines)


def algorithm_1(table: np.ndarray, count: int, generator: np.random.Generator) -> tuple:
    """Two-phase sampling at rank 5 and β = 2/3, with none of the package's code."""
    first = generator.choice(table.size, round(2 / 3 * count), replace=False)
    seen = np.zeros_like(table)
    seen.flat[first] = table.flat[first]
    u, _, vt = np.linalg.svd(seen)
    chances = np.add.outer((u[:, :5] ** 2).sum(axis=1), (vt[:5] ** 2).sum(axis=0)).ravel()
    chances[first] = 0
    second = generator.choice(table.size, count - len(first), False, chances / chances.sum())
    return np.unravel_index(np.append(first, second), table.shape)


def two_phase(arguments: argparse.Namespace, size: int = 500) -> None:
    generator, lines = np.random.default_rng(arguments.seed), []
    for alpha in (0.5, 0.7):
        errors, refuted, by_rank = [], 0, 0
        for _ in range(arguments.trials):
            truth = planted((size, size), 5, generator, alpha)
            table = truth.left @ truth.right.T
            cells = algorithm_1(table, round(10 * size * math.log(size)), generator)
            entries = Triplets(*cells, table[cells], table.shape)
            fit = solve(entries, tolerance=1e-4)
            errors.append(truth.error(fit.left, fit.right))
            feasible = fit.left @ fit.right.T
            feasible[cells] = table[cells]
            smaller = np.linalg.norm(feasible, "nuc") < np.linalg.norm(table, "nuc")
            refuted += bool(smaller and errors[-1] > 0.01)
            fit = rf.complete(rf.Observations(*entries), method="least-squares", rank=5, warn=False)
            by_rank += truth.error(fit.left, fit.right) <= 0.01
        failed = sum(error > 0.01 for error in errors)
        lines.append([alpha, failed, refuted, statistics.median(errors), by_rank])
    header = ["alpha", "failed", "with a norm below the truth's", "median error"]
    title = f"Two-phase sampling of 10 n ln n cells, n = {size}, {arguments.trials} trials"
    show(title, [*header, "recovered by least squares"], lines)


def tables(arguments: argparse.Namespace) -> None:
    if arguments.data is None:
        print("Skipping the real tables. To run them, give --data FOLDER.")
        return
    lines = []
    for name in TABLES:
        data = rf.read(arguments.data / "tables" / f"{name}.csv.gz")
        kept = np.random.default_rng(arguments.seed).random(len(data)) < 0.5
        entries = Triplets(data.rows[kept], data.columns[kept], data.values[kept], data.shape)
        line = [name, "{} by {}".format(*data.shape)]
        for options in ({}, {"penalty": "auto"}):
            call = partial(solve, entries, warn=False, **options)
            if not lines:
                call()
            seconds, fit = timed(call, 1)
            line += [fit.rank, fit.details["relative_gap"], seconds]
        lines.append(line)
    header = ["table", "shape", "exact: rank", "gap", "seconds", "auto: rank", "gap", "seconds"]
    show("Half of each table's known cells", header, lines)


PARTS = {part.__name__: part for part in (small, coherent, large, unrecovered, two_phase, tables)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=20)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    print(hardware(), f"{THREADS} threads\n", sep=", ")
    for name in arguments.parts or PARTS:
        PARTS[name](arguments)


if __name__ == "__main__":
    main()
