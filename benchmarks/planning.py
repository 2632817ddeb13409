"""How much the planner saves: on planted matrices, on real tables, and in time.

    python -m benchmarks.planning [DATA] [--parts PART ...] [--trials N]

DATA is the folder that holds tables/; the parts "tables" and "new-row" need it.
"""

import argparse
from pathlib import Path

import numpy as np

import rankfill as rf
from benchmarks.harness import fresh_process, hardware, peak_megabytes, timed
from benchmarks.tables import NAMES, read_table
from rankfill.experiments.planted import Planted, planted, uniform_pattern

SIDE, RANK = 500, 5
FREEDOM = RANK * (2 * SIDE - RANK)


def power_law(options):
    """Recovery of matrices with rows and columns scaled by i ** -alpha, the scores unknown."""
    print(f"Power law, {SIDE} x {SIDE}, rank {RANK}: of {options.trials} trials, those with an")
    print("error of at most 0.01, both as the matrix stands and with its scaling undone")
    print(f"{'rank':8}{'cells':>7}{'alpha':>7}{'adaptive':>10}{'balanced':>10}")
    designs = {}, {"rounds": 1}  # A single round has nothing to adapt to.
    for rank, budget in (RANK, int(1.5 * FREEDOM)), (None, 2 * FREEDOM):
        for alpha in 0, 0.3, 0.5, 0.7, 1:
            undo = np.arange(1.0, SIDE + 1)[:, None] ** alpha
            recovered = np.zeros(len(designs), int)
            for seed in seeds(options):
                truth = planted((SIDE, SIDE), RANK, np.random.default_rng([seed, 1]), alpha)
                even = Planted(truth.left * undo, truth.right * undo)
                for k, design in enumerate(designs):
                    fit = acquired(truth.measure, truth.shape, budget, seed, rank=rank, **design)
                    errors = (
                        truth.error(fit.left, fit.right),
                        even.error(fit.left * undo, fit.right * undo),
                    )
                    recovered[k] += max(errors) <= 0.01
            counts = "".join(f"{count:10}" for count in recovered)
            print(f"{'given' if rank else 'unknown':8}{budget:7,}{alpha:7}{counts}", flush=True)


def spikes(options):
    """Recovery where two of the factors are each confined to one column, or to one row."""
    budget = int(2.5 * FREEDOM)
    print(f"Two factors in one line each, {budget:,} cells: recovered of {options.trials} trials")
    for line in "columns", "rows":
        recovered = {"adaptive": 0, "balanced": 0}
        for seed in seeds(options):
            generator = np.random.default_rng([seed, 2])
            truth = planted((SIDE, SIDE), RANK, generator)
            truth.right[:, -2:] = 0
            truth.right[generator.choice(SIDE, 2, replace=False), [-2, -1]] = np.sqrt(SIDE)
            truth = truth if line == "columns" else Planted(truth.right, truth.left)
            for name, rounds in zip(recovered, (10, 1), strict=True):
                fit = acquired(truth.measure, truth.shape, budget, seed, rank=RANK, rounds=rounds)
                recovered[name] += truth.error(fit.left, fit.right) <= 0.01
        print(f"  in {line}: {recovered}", flush=True)


def tables(options):
    """The error of the filled table after 30% of its known cells, against uniform sampling."""
    print(f"Real tables, 30% of the known cells, mean RMSE of {options.table_trials} trials")
    print(
        f"{'':20}{'adaptive':>10}{'uniform':>10}{'ratio':>8}{'common tenth':>14}{'audit/true':>12}"
    )
    ratios = []
    for name in NAMES:
        table = read_table(options.data, name)
        runs = [table_errors(table, options.seed + trial) for trial in range(options.table_trials)]
        adaptive, uniform, adaptive_tenth, uniform_tenth, audited, true = np.mean(runs, axis=0)
        ratios.append((adaptive / uniform, adaptive_tenth / uniform_tenth, audited / true))
        print(f"{name:20}{adaptive:10.4g}{uniform:10.4g}{columns(ratios[-1])}", flush=True)
    print(f"{'geometric mean':40}{columns(np.exp(np.log(ratios).mean(axis=0)))}")
    print(f"{'median':40}{columns(np.median(ratios, axis=0))}")


def columns(ratios):
    return "".join(f"{ratio:{width}.2f}" for ratio, width in zip(ratios, (8, 14, 12), strict=True))


def table_errors(table, seed):
    """Both strategies' RMSE on all cells and on a tenth closed to both; then the audit's check."""
    known = np.isfinite(table)
    tenth = known & (np.random.default_rng([seed, 3]).random(table.shape) < 0.1)
    errors, budget = [], int(0.3 * known.sum())
    for allowed, scored in (known, known), (known & ~tenth, tenth):
        for name in "adaptive", "uniform":
            fit = acquired(
                lambda rows, columns: table[rows, columns],
                table.shape,
                budget,
                seed,
                strategy=name,
                allowed=allowed,
            )
            errors.append(np.sqrt(np.mean((fit.filled(fallback=True) - table)[scored] ** 2)))
            if len(errors) == 1:
                audited = fit.fit.details["audited_error"]
    return *errors, audited, errors[0] * np.sqrt(known.sum() / (known.sum() - budget))


def new_row(options):
    """Five benchmarks for a new model: the error on its other percentage scores."""
    table = read_table(options.data, "benchpress")
    percent = (np.nanmin(table, axis=0) >= 0) & (np.nanmax(table, axis=0) <= 100)
    generator = np.random.default_rng(options.seed)
    misses = [[] for _ in range(options.trials + 1)]
    for row, values in enumerate(table):
        known, hidden = np.flatnonzero(np.isfinite(values)), table.copy()
        hidden[row] = np.nan
        allowed = [(row, column) for column in known]
        choices = [rf.suggest(hidden, 5, allowed=allowed, target_rows=[row], seed=options.seed)[1]]
        choices += [generator.permutation(known)[:5] for _ in range(options.trials)]
        others = None if options.refit else rf.complete(hidden, warn=False)
        for found, chosen in zip(misses, choices, strict=True):
            hidden[row], scored = np.nan, np.setdiff1d(known[percent[known]], chosen)
            hidden[row, chosen] = values[chosen]
            if options.refit:
                filled = rf.complete(hidden, warn=False).filled(fallback=True)[row]
            else:
                filled = others.extend(hidden[[row]], fallback=True)[0]
            found.extend(np.abs(filled - values)[scored])
    planned, *random = (np.median(found) for found in misses)
    print(f"A new row of benchpress from five cells: median absolute error {planned:.2f}, against")
    print(f"{np.mean(random):.2f} for the mean of {options.trials} random choices", end=" ")
    print(f"({1 - planned / np.mean(random):.0%} lower)")


def speed(options):
    """The time of `suggest` over that of `complete`."""
    print(f"{'96 cells from':48}{'suggest':>9}{'complete':>10}{'ratio':>7}")
    for side, count, noise in (100, 3000, 0), (100, 3000, 1), (1000, 50_000, 0), (1000, 50_000, 1):
        compare(*problem(side, count, noise, options.seed), repeats=3)
    compare(*problem(10_000, 10**6, 0, options.seed), repeats=3)
    for name in ("fertility", "oboe") if options.data else ():
        table = read_table(options.data, name)
        table[np.random.default_rng(options.seed).random(table.shape) > 0.3] = np.nan
        compare(f"30% of {name}", table, repeats=3)


def large(options):
    """The same on a grid of ten billion cells, with the peak memory of the whole process."""
    for noise in 0, 1:
        with fresh_process() as call:
            call(compare_large, noise, options.seed)


def compare_large(noise, seed):
    rf.suggest(problem(100, 3000, noise, seed)[1], 96)  # Loads the compiled code.
    compare(*problem(100_000, 5_000_000, noise, seed), repeats=1)
    print(f"  peak memory: {peak_megabytes() / 1024:.2f} GB", flush=True)


def problem(side, count, noise, seed):
    generator = np.random.default_rng(seed)
    truth = planted((side, side), 10 if side > 100 else 3, generator)
    cells = uniform_pattern(truth.shape, count, generator)
    values = truth.measure(*cells) + noise * generator.standard_normal(count)
    name = f"{side:,} x {side:,}, {count:,} {'noisy' if noise else 'exact'} entries"
    return name, rf.Observations(*cells, values, truth.shape)


def compare(name, data, repeats):
    suggesting = timed(lambda: rf.suggest(data, 96), repeats)[0]
    completing = timed(lambda: rf.complete(data, warn=False), repeats)[0]
    print(
        f"{name:48}{suggesting:8.3f}s{completing:9.3f}s{suggesting / completing:7.2f}", flush=True
    )


def acquired(measure, shape, budget, seed, **options):
    return rf.acquire(measure, shape, budget, seed=seed, warn=False, **options)


def seeds(options):
    return range(options.seed, options.seed + options.trials)


PARTS = {
    "power-law": power_law,
    "spikes": spikes,
    "tables": tables,
    "new-row": new_row,
    "speed": speed,
    "large": large,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, help="the folder that holds tables/")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--table-trials", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--refit", action="store_true", help="new-row: complete afresh for each choice (slow)"
    )
    options = parser.parse_args()
    print(hardware(), end="\n\n")
    for part in options.parts:
        if options.data is None and part in ("tables", "new-row"):
            print(f"{part}: skipped, as it needs the data folder")
        else:
            PARTS[part](options)
        print()


if __name__ == "__main__":
    main()
