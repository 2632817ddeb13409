"""The plot of a replay: each strategy's error against the cells measured."""

from matplotlib.ticker import LogFormatter, StrMethodFormatter

from rankfill.kernels.arrays import Floats, Integers
from rankfill.report.canvas import ACCENT, MUTED, WARM, Plot, dress

_STYLES = {"adaptive": (ACCENT, "o"), "uniform": (MUTED, "s"), "two-phase": (WARM, "^")}


def replay_plot(
    cells: Integers, means: dict[str, Floats], trials: dict[str, Floats], known: int
) -> Plot:
    """A line for each strategy's mean error, in a band that spans its trials."""
    figure = Plot(6.4, 4.0)
    axes = figure.subplots()
    for name, errors in trials.items():
        colour, marker = _STYLES[name]
        axes.fill_between(
            cells, errors.min(axis=0), errors.max(axis=0), color=colour, alpha=0.13, lw=0
        )
        axes.plot(cells, means[name], color=colour, marker=marker, markersize=4, label=name)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(_PlainMinor(minor_thresholds=(2, 0.5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.legend(frameon=False, fontsize=9)
    dress(
        axes,
        title="Error of the filled table, by how its cells were chosen",
        x=f"cells measured, of {known:,} known",
        y="RMSE over all known cells",
        grid="both",
    )
    return figure


class _PlainMinor(LogFormatter):
    """Labels the same minor ticks as Matplotlib would, as plain numbers."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""
