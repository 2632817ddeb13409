"""Recovery from few entries: `python -m benchmarks.recovery [--data FOLDER] [NAME ...]`.

A pattern is drawn again until every row and column has more than r entries. Each method runs with
its default settings.
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import rankfill as rf
from benchmarks.harness import show
from rankfill.experiments.planted import Planted, ill_conditioned, planted, uniform_pattern

Trial = Callable[[np.random.Generator], float]
SQUARE = (1000, 1000)


def error(
    draw: Callable[..., Planted],
    count: float,
    generator: np.random.Generator,
    method: str = "least-squares",
    told_the_rank: bool = True,
) -> float:
    """The relative error over the whole matrix."""
    truth = draw(generator=generator)
    rank = truth.left.shape[1]
    table = truth.observe(*uniform_pattern(truth.shape, round(count), generator, rank + 1))
    fit = rf.complete(table, method=method, rank=rank if told_the_rank else None, warn=False)
    return truth.error(fit.left, fit.right)


def over_oracle(method: str, per_row: int, generator: np.random.Generator) -> float:
    """The RMSE over its oracle bound, at n = 600, rank 2, factor variance 20/√n, unit noise."""
    size, rank, count = 600, 2, 600 * per_row
    left, right = generator.normal(0, math.sqrt(20 / math.sqrt(size)), (2, size, rank))
    cells = uniform_pattern((size, size), count, generator, rank + 1)
    values = Planted(left, right).measure(*cells) + generator.standard_normal(count)
    fit = rf.complete(rf.Observations(*cells, values, (size, size)), method=method, rank=rank)
    rmse = np.linalg.norm(fit.left @ fit.right.T - left @ right.T) / size
    return rmse / math.sqrt(rank * (2 * size - rank) / count)


def residual(path: Path, generator: np.random.Generator) -> float:
    """The root mean square residual at rank 4."""
    table, seed = rf.read(path), int(generator.integers(2**31))
    fit = rf.complete(table, method="least-squares", rank=4, seed=seed, warn=False)
    return math.sqrt(table.entries().loss(fit.left, fit.right) / len(table))


def problems(data: Path | None) -> dict[str, tuple[Trial, float]]:
    """Each problem's trial, and the figure below which it counts as a success."""
    flat, steep = partial(planted, SQUARE, 10), partial(ill_conditioned, SQUARE, 5, ratio=1e5)
    found: dict[str, tuple[Trial, float]] = {}
    for per_row in (27, 24):
        found[f"least-squares, {per_row} a row"] = partial(error, flat, 1000 * per_row), 1e-4
    for per_row in (50, 35):
        trial = partial(error, flat, 1000 * per_row, method="optspace")
        found[f"optspace, {per_row} a row"] = trial, 1e-4
    trial = partial(error, flat, 120_000, method="optspace", told_the_rank=False)
    found["optspace, rank estimated, 120 a row"] = trial, 1e-4
    found["condition 1e5, 1.6 dof"] = partial(error, steep, 1.6 * 5 * 1995), 1e-7
    power_law = partial(planted, (500, 500), 5, alpha=0.7)
    found["power law 0.7"] = partial(error, power_law, 5000 * math.log(500)), 1e-4
    for method in ("least-squares", "optspace"):
        for per_row in (80, 200):
            found[f"noisy, {method}, {per_row} a row"] = partial(over_oracle, method, per_row), 1.1
    if data is not None:
        found["dinosaur"] = partial(residual, data / "tables/sfm_dino_trimmed.csv.gz"), 1.0846735
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the problems whose names hold these words")
    parser.add_argument("--data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments, lines = parser.parse_args(), []
    for name, (trial, bound) in problems(arguments.data).items():
        if arguments.names and not any(word in name for word in arguments.names):
            continue
        generator, began = np.random.default_rng(arguments.seed), time.perf_counter()
        figures = np.array([trial(generator) for _ in range(arguments.trials)])
        seconds = (time.perf_counter() - began) / arguments.trials
        wins = f"{(figures < bound).sum()} of {arguments.trials} below {bound:.8g}"
        lines.append([name, wins, f"{np.median(figures):.7g}", seconds])
    show("Recovery", ["problem", "successes", "median", "seconds a trial"], lines)


if __name__ == "__main__":
    main()
