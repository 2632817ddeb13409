"""How often the rank is estimated exactly, against the entries a row."""

from itertools import product

import polars as pl

from rankfill.experiments.experiment import Effort, Experiment, Panels, Record, Task
from rankfill.experiments.plotting import lines, plain_log
from rankfill.experiments.search import transition
from rankfill.experiments.slides.trials import PER_ROW, drawn
from rankfill.solvers.rank import estimate_rank

_RULES = {"slides": "RankEstimation", "fit": "our default rule"}
_LADDER = (10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100, 120, 150, 200)


def exact_rates(rule: str, size: int, rank: int, trials: int, seed: int) -> list[Record]:
    """A task: the share of exact estimates, over the counts where it goes from 0 to 1."""

    def succeeds(per_row: int, trial: int) -> bool:
        return estimate_rank(drawn(size, rank, per_row, seed, trial)[1], seed, rule) == rank

    successes = transition(succeeds, _LADDER, trials)
    return [{"per_row": step, "rate": count / trials} for step, count in successes.items()]


def _tasks(effort: Effort) -> list[Task]:
    sizes, rank = effort.choose(((500, 1000, 2000), 10), ((200, 400), 6))
    return [
        Task(exact_rates, rule=rule, size=size, rank=rank, **effort.repeats(10, 2))
        for rule, size in product(_RULES, sizes)
    ]


def _draw(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    line = pl.format("{}, n = {}", pl.col("rule").replace(_RULES), "size")
    lines(axes, table.with_columns(line=line), "per_row", "rate", "line")
    axes.set(xlabel=PER_ROW, ylabel="share of trials with the exact rank")
    plain_log(axes, "x")


RANK = Experiment("Estimating the rank", _tasks, _draw)
