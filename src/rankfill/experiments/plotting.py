"""The look that the experiments' pictures share."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from rankfill.core.errors import import_extra
from rankfill.experiments.experiment import Experiment

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BOUND: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555"]
_MARKERS = "os^vDPX"


def lines(axes: "Axes", table: pl.DataFrame, x: str, y: str, by: str, label: str = "{}") -> None:
    """One line of `y` against `x` for each value of `by`, in the order of the table."""
    for place, ((name,), part) in enumerate(table.group_by(by, maintain_order=True)):
        part = part.sort(x)
        axes.plot(
            part[x].to_numpy(),
            part[y].cast(pl.Float64).to_numpy(),
            label=label.format(name),
            color=_COLOURS[place % len(_COLOURS)],
            marker=_MARKERS[place % len(_MARKERS)],
            markersize=5,
            fillstyle="none",  # Lines often coincide.
            linewidth=1.3,
        )


def plain_log(axes: "Axes", side: str) -> None:
    """A logarithmic axis, "x" or "y", marked in plain numbers. Call it after drawing."""
    ticker = import_extra("matplotlib.ticker", "report")
    axes.set(**{f"{side}scale": "log"})
    axis = getattr(axes, f"{side}axis")
    low, high = axis.get_view_interval()
    marks = (1, 2, 5) if high > 30 * low else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(ticker.LogLocator(subs=marks))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())


def save_picture(experiment: Experiment, table: pl.DataFrame, path: Path) -> None:
    """Draw an experiment's table as a small PNG."""
    rows, columns = experiment.panels
    figure = import_extra("matplotlib.figure", "report").Figure(
        figsize=(3.4 + 3.6 * columns, 0.8 + 3.2 * rows), layout="constrained"
    )
    figure.subplots(rows, columns)
    figure.suptitle(experiment.title)
    experiment.draw(table, figure.axes)
    legends = [axes.get_legend_handles_labels() for axes in figure.axes]
    shared = all(labels == legends[0][1] for _, labels in legends)
    if shared:
        figure.legend(*legends[0], fontsize="small", loc="outside right center")
    for axes in figure.axes:
        axes.grid(color="0.9")
        if not shared:
            axes.legend(fontsize="small")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    pillow = import_extra("PIL.Image", "report")
    with pillow.open(buffer) as picture:
        small = picture.convert("RGB").quantize(256, pillow.Quantize.MAXCOVERAGE)
        small.save(path, "PNG", optimize=True)
