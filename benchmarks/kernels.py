"""Each kernel's distance from the arithmetic floor: `python -m benchmarks.kernels`.

The floor is the time for the multiplications and additions that the pass cannot do without, at
the rate that this core reaches in a large BLAS matrix product of the same precision.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import rankfill as rf
from benchmarks.harness import show, timed
from rankfill.experiments.planted import uniform_pattern
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.threads import using

SIZE, PER_ROW = 2000, 200


def passes(entries: LocalEntries, factor: np.ndarray) -> dict[str, tuple[Callable[[], Any], float]]:
    """Each pass, and its floating-point operations an entry."""
    r = factor.shape[1]
    gram = r * (r + 1) + 2 * r + (r**3 / 3 + 2 * r**2) / PER_ROW
    return {
        "Gram pass and solve": (partial(entries.solve_rows, factor, 1.0), gram),
        "sparse product": (partial(entries.times, factor), 2 * r),
        "residual times factor": (partial(entries.residual_times, factor, factor, factor), 4 * r),
    }


def main() -> None:
    generator = np.random.default_rng(0)
    cells = uniform_pattern((SIZE, SIZE), SIZE * PER_ROW, generator)
    table = rf.Observations(*cells, generator.standard_normal(SIZE * PER_ROW), (SIZE, SIZE))
    entries, lines = LocalEntries(table.pattern, table.values), []
    with using(1):
        for dtype in (np.float32, np.float64):
            square = generator.standard_normal((1000, 1000)).astype(dtype)
            peak = 2 / timed(partial(np.matmul, square, square))[0]  # In GFLOP/s.
            for rank in (10, 32):
                factor = generator.standard_normal((SIZE, rank)).astype(dtype)
                for name, (call, operations) in passes(entries, factor).items():
                    call()
                    cost, floor = 1e9 * timed(call, 9)[0] / entries.count, operations / peak
                    lines.append([name, dtype.__name__, rank, cost, floor, cost / floor])
    header = ["pass", "precision", "rank", "ns an entry", "floor", "ratio"]
    show(f"Kernels on one thread, {PER_ROW} entries a row", header, lines)


if __name__ == "__main__":
    main()
