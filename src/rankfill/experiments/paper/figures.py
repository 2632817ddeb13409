"""Figures 1 to 4: two-phase sampling of power-law matrices."""

from itertools import product
from typing import Any

import polars as pl

from rankfill.experiments.experiment import Effort, Experiment, Panels, Task
from rankfill.experiments.paper.trials import noisy_error, samples_needed, success_rates, unit
from rankfill.experiments.plotting import BOUND, lines, plain_log

NEEDED = "samples for 95% recovery / n ln n"

_SAMPLES = "samples / n ln n"
_ALPHAS = (0.5, 0.7)
_LINE = pl.format("{}, {}", "strategy", "method").str.strip_suffix(", nuclear").alias("line")


def search(effort: Effort) -> dict[str, Any]:
    """The size, ladder and trials of a search for the samples needed."""
    size, ratio = effort.choose((500, 1.07), (100, 1.25))
    return {"size": size, "ratio": ratio, **effort.repeats(20, 3)}


def _scan(effort: Effort, size: int, alpha: float, beta: float) -> Task:
    setup = {"size": size, "alpha": alpha, "strategy": "two-phase", "beta": beta}
    return Task(success_rates, **setup, ratio=effort.choose(1.2, 1.3), **effort.repeats(20, 3))


def _figure_1_tasks(effort: Effort) -> list[Task]:
    alphas = effort.choose([step / 10 for step in range(11)], [0.0, 0.5, 0.7, 1.0])
    theirs = product(["leveraged", "two-phase", "l1", "l2", "uniform"], ["nuclear"], alphas)
    ours = product(["adaptive"], ["auto"], effort.choose([0.0, 0.3, 0.5, 0.7, 1.0], [0.0, 1.0]))
    return [
        Task(samples_needed, strategy=strategy, method=method, alpha=alpha, **search(effort))
        for strategy, method, alpha in (*theirs, *ours)
    ]


def _draw_figure_1(table: pl.DataFrame, panels: Panels) -> None:
    (axes,) = panels
    lines(axes, table.with_columns(_LINE), "alpha", "samples_per_n_ln_n", "line")
    size = table["size"][0]
    axes.axhline(10, **BOUND, label="10 n ln n")
    axes.axhline(size * size / unit(size), **BOUND, label="every cell").set_linestyle(":")
    axes.set(xlabel="α", ylabel=NEEDED)
    plain_log(axes, "y")


def _figure_2_tasks(effort: Effort) -> list[Task]:
    betas = effort.choose([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 2 / 3, 0.8, 0.9, 1], [0.1, 2 / 3, 0.9, 1])
    shared = search(effort)
    return [
        Task(samples_needed, strategy="two-phase", alpha=alpha, beta=float(beta), **shared)
        for alpha, beta in product(_ALPHAS, betas)
    ] + [_scan(effort, shared["size"], *pair) for pair in product(_ALPHAS, (2 / 3, 0.9, 1.0))]


def _draw_figure_2(table: pl.DataFrame, panels: Panels) -> None:
    needed, *scans = panels
    lines(needed, table.drop_nulls("solves"), "beta", "samples_per_n_ln_n", "alpha", "α = {}")
    needed.axhline(10, **BOUND, label="10 n ln n")
    needed.set(title="(a)", xlabel="β, the share drawn uniformly", ylabel=NEEDED)
    plain_log(needed, "y")
    _draw_rates(table.drop_nulls("rate"), scans, "beta", "β = {:.2g}", "(b) ")


def _figure_3_tasks(effort: Effort) -> list[Task]:
    sizes = effort.choose((250, 500, 1000), (100, 200))
    return [_scan(effort, size, alpha, 2 / 3) for alpha, size in product(_ALPHAS, sizes)]


def _draw_figure_3(table: pl.DataFrame, panels: Panels) -> None:
    _draw_rates(table, panels, "size", "n = {}")


def _draw_rates(table: pl.DataFrame, panels: Panels, by: str, label: str, part: str = "") -> None:
    for axes, alpha in zip(panels, _ALPHAS, strict=True):
        lines(axes, table.filter(alpha=alpha), "samples_per_n_ln_n", "rate", by, label)
        axes.set(title=f"{part}α = {alpha}", xlabel=_SAMPLES, ylabel="share of trials recovered")
        plain_log(axes, "x")


def _figure_4_tasks(effort: Effort) -> list[Task]:
    size, multiples = effort.choose((500, (4, 7, 10, 15, 20, 30)), (100, (4, 12)))
    ways = [(strategy, "nuclear") for strategy in ("leveraged", "two-phase", "uniform")]
    ways += [("uniform", "auto"), ("adaptive", "auto")]
    return [
        Task(
            noisy_error,
            strategy=strategy,
            method=method,
            alpha=alpha,
            noise=noise,
            size=size,
            samples=round(multiple * unit(size)),
            **effort.repeats(10 if method == "nuclear" else 5, 1),
        )
        for (strategy, method), alpha, noise, multiple in product(
            ways, _ALPHAS, (0.1, 0.2), multiples
        )
    ]


def _draw_figure_4(table: pl.DataFrame, panels: Panels) -> None:
    table = table.with_columns(_LINE, multiple=pl.col("samples") / unit(table["size"][0]))
    parts = table.group_by("alpha", "noise", maintain_order=True)
    for axes, ((alpha, noise), part) in zip(panels, parts, strict=True):
        lines(axes, part, "multiple", "error", "line")
        axes.set(title=f"α = {alpha}, σ = {noise}", xlabel=_SAMPLES, ylabel="mean relative error")
        plain_log(axes, "y")


FIGURE_1 = Experiment("Samples needed against coherence", _figure_1_tasks, _draw_figure_1)
FIGURE_2 = Experiment("Two-phase sampling against β", _figure_2_tasks, _draw_figure_2, (1, 3))
FIGURE_3 = Experiment("Two-phase sampling against n", _figure_3_tasks, _draw_figure_3, (1, 2))
FIGURE_4 = Experiment("Error from noisy samples", _figure_4_tasks, _draw_figure_4, (2, 2))
