"""`rankfill.replay`: what the planner would have saved on a table that is known already."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill.api import adaptive
from rankfill.api.complete import complete
from rankfill.api.options import between, check_options, whole
from rankfill.core.errors import InputError, import_extra
from rankfill.core.inputs import as_observations
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.core.settings import Progress
from rankfill.core.symmetry import mirrored, paired
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.products import root_mean_square
from rankfill.kernels.threads import using
from rankfill.sampling import strategies
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.survey import Survey
from rankfill.solvers.rank import estimate_rank

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRATEGIES = ("adaptive", "uniform", "two-phase")
_CLEAR_GAIN = 0.95
_EXACT = 1e-6  # Errors under this share of the values' size are rounding, and count as equal.


@dataclass(frozen=True)
class Replay:
    """`errors[strategy][trial, k]` is the RMSE over all `known` cells after `cells[k]` of them.

    A measured cell has no error, as in the filled table. `size` is the values' root mean square.
    """

    known: int
    size: float
    cells: Integers
    errors: dict[str, Floats]

    def mean_errors(self, strategy: str) -> Floats:
        """The RMSE over all trials, after each round."""
        errors = self.errors[strategy] / self.size
        return self.size * np.sqrt(np.mean(errors**2, axis=0)).clip(min=_EXACT)

    def cells_needed(self, strategy: str, error: float) -> int | None:
        """The cells from which on a strategy stays within this error; None if it never does."""
        above = np.flatnonzero(self.mean_errors(strategy) > error)
        first = above[-1] + 1 if len(above) else 0
        return int(self.cells[first]) if first < len(self.cells) else None

    def summary(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        goal = self.mean_errors("uniform")[-1]
        return {
            "known_cells": self.known,
            "trials": len(self.errors["uniform"]),
            "cells": self.cells.tolist(),
            "errors": {name: self.mean_errors(name).tolist() for name in self.errors},
            "adaptive_over_uniform": float(self.mean_errors("adaptive")[-1] / goal),
            "cells_to_match_uniform": {name: self.cells_needed(name, goal) for name in self.errors},
        }

    def plot(self) -> "Figure":
        """The error against the cells measured, with a band from the best to the worst trial."""
        import_extra("matplotlib", "report")
        from rankfill.report.replay import replay_plot

        means = {name: self.mean_errors(name) for name in self.errors}
        trials = {name: errors.clip(min=_EXACT * self.size) for name, errors in self.errors.items()}
        return replay_plot(self.cells, means, trials, self.known)

    def __str__(self) -> str:
        figures = self.summary()
        finals = ", ".join(f"{name} {errors[-1]:.3g}" for name, errors in figures["errors"].items())
        needed = figures["cells_to_match_uniform"]
        ours, theirs, ratio = (
            needed["adaptive"],
            needed["uniform"],
            figures["adaptive_over_uniform"],
        )
        outcome = "The planner brings no clear gain on this table."
        if ours is not None and ours < theirs:
            outcome = (
                f"The planner reached uniform sampling's final error with {ours:,} cells instead "
                f"of {theirs:,}."
            )
        elif ratio < _CLEAR_GAIN:
            outcome = f"The planner's final error is {1 - ratio:.0%} below uniform sampling's."
        return f"RMSE after {self.cells[-1]:,} of {self.known:,} known cells: {finals}.\n{outcome}"


def replay(
    data: Any,
    share: float = 0.3,
    *,
    rounds: int = 10,
    trials: int = 3,
    rank: int | None = None,
    symmetric: bool = False,
    transform: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    labels: str | Sequence[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Replay:
    """Hide a table, let each strategy measure `share` of its known cells, and score every round.

    The default method fills the table for all three strategies. Two-phase sampling needs a rank;
    if none is given, it is told the whole table's. The other arguments are those of `complete`.
    """
    share, rounds = between("share", share, 0, 1), whole("rounds", rounds, 1)
    trials, table = whole("trials", trials, 1), as_observations(data, labels=labels)
    options: dict[str, Any] = {
        "rank": rank,
        "transform": transform,
        "bounds": bounds,
        "threads": threads,
    }
    checked = check_options(
        table.shape, seed=seed, progress=progress, symmetric=symmetric, **options
    )
    table = mirrored(paired(table)) if symmetric else table
    ValueScale.of(table, transform, checked.get("bounds")).forward(table)
    known = OpenCells.of(table.shape, (table.rows, table.columns), symmetric=symmetric)
    if (budget := math.floor(share * known.count)) < 2:
        raise InputError(
            f"a share of {share:g} of {known.count:,} known cells is too few to replay; give a "
            "larger share, or a table that has been measured"
        )
    rounds = min(rounds, budget // 2)
    cells = budget // rounds * np.arange(1, rounds + 1)
    cells += np.minimum(np.arange(1, rounds + 1), budget % rounds)
    errors: dict[str, Floats] = {name: np.empty((trials, rounds)) for name in STRATEGIES}
    with using(threads):
        run = _Run(table, known, options, rank or max(estimate_rank(table.entries(), seed=seed), 1))
        for trial, generator in enumerate(np.random.default_rng(seed).spawn(trials)):
            for done, (name, at, seen) in enumerate(run.stages(cells, generator), start=1):
                fit = complete(seen, symmetric=symmetric, seed=seed, warn=False, **options)
                misses = fit.predict(table.rows, table.columns, fallback=True) - table.values
                measured = fit.problem.table
                misses[run.places(measured.rows, measured.columns)] = 0
                errors[name][trial, at] = root_mean_square(misses)
                if progress is not None:
                    each = len(STRATEGIES) * rounds
                    progress(Progress("replay", trial * each + done, trials * each))
    return Replay(known.count, table.entries().typical_size, cells, errors)


class _Run:
    """Answers each strategy's questions from the known table."""

    def __init__(
        self, table: Observations, known: OpenCells, options: dict[str, Any], rank: int
    ) -> None:
        self.table, self.known, self.options, self.rank = table, known, options, rank
        self.keys = table.rows * np.int64(table.shape[1]) + table.columns

    def places(self, rows: Integers, columns: Integers) -> Integers:
        """Where these cells stand in the table's own order."""
        return self.keys.searchsorted(rows * np.int64(self.table.shape[1]) + columns)

    def stages(
        self, cells: Integers, generator: np.random.Generator
    ) -> Iterator[tuple[str, int, Observations]]:
        """Each strategy, each round, and the table as measured by then."""
        planned = self._survey(cells[-1], len(cells))
        adaptive.run(planned, generator, **self.options)
        uniform = self._survey(cells[-1], 1)
        strategies.uniform(uniform, generator)
        for at, count in enumerate(cells):
            # Two-phase sampling divides its budget in advance, so it starts afresh for each.
            phased = self._survey(count, 2)
            strategies.two_phase(phased, generator, rank=self.rank)
            for name, survey in zip(STRATEGIES, (planned, uniform, phased), strict=True):
                rows, columns, values = (part[:count] for part in survey.asked())
                yield name, at, self.table.with_cells(rows, columns, values)

    def _survey(self, budget: int, rounds: int) -> Survey:
        def measure(rows: Integers, columns: Integers) -> Floats:
            return self.table.values[self.places(rows, columns)]

        return Survey(measure, self.table.with_cells([], [], []), self.known, int(budget), rounds)
