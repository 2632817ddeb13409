"""The recovery rate against the entries a row, for each method and for any method at all."""

import polars as pl

from rankfill.experiments.experiment import Effort, Experiment, Panels, Record, Task
from rankfill.experiments.plotting import lines, plain_log
from rankfill.experiments.search import transition
from rankfill.experiments.slides.trials import PER_ROW, RECOVERED, drawn, solved
from rankfill.inference.diagnosis.rigidity import determines

_BOUND = "lower bound"
_TRIALS = {_BOUND: 20, "least-squares": 20, "optspace": 10, "fpca": 10, "svt": 10, "admira": 5}
_LADDER = (10, 14, *range(18, 30, 2), *range(30, 60, 5), *range(60, 100, 10), *range(100, 201, 20))


def recovery_rates(method: str, size: int, rank: int, trials: int, seed: int) -> list[Record]:
    """A task: the share of trials recovered, over the counts where it goes from 0 to 1.

    The lower bound is the share of patterns that fix a generic matrix of this rank.
    """

    def succeeds(per_row: int, trial: int) -> bool:
        matrix, entries = drawn(size, rank, per_row, seed, trial)
        if method == _BOUND:
            return determines(entries, rank)
        fit = solved(method, entries, rank)
        return matrix.error(fit.left, fit.right) < RECOVERED

    successes = transition(succeeds, [step for step in _LADDER if step <= size], trials)
    return [{"per_row": step, "rate": count / trials} for step, count in successes.items()]


def _tasks(effort: Effort) -> list[Task]:
    size, rank = effort.choose((1000, 10), (200, 4))
    return [
        Task(recovery_rates, method=method, size=size, rank=rank, **effort.repeats(trials, 3))
        for method, trials in _TRIALS.items()
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    lines(axes, table, "per_row", "rate", "method")
    axes.set(xlabel=PER_ROW, ylabel="share of trials recovered")
    plain_log(axes, "x")


RECOVERY = Experiment("Exact recovery", _tasks, _draw)
